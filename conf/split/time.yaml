# Train on the earliest rows by `column`, validate on later ones, test on the latest.
name: time
column: null
val: 0.2
test: 0.2
