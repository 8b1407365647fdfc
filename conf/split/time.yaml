# Train on the earliest rows by `column`, validate on later ones, test on the latest.
name: time
column: null
group: null  # for several series, such as shops by day, the column that tells them apart
val: 0.2
test: 0.2
