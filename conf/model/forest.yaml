# A forest of extremely randomized trees.
name: forest
trees: 100
min_rows: 1
column_share: 0.5
seed: 0
