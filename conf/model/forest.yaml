# A forest of extremely randomized trees.
name: forest
trees: 100
min_rows: 1  # of a leaf
column_share: 0.5  # with max_columns, the columns that a node draws
max_columns: 16
max_rows: 30000  # of one tree
seed: 0
