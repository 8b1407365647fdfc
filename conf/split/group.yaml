# Rows that share a value of `column` stay in one part.
name: group
column: null
seed: 0
val: 0.2
test: 0.2
