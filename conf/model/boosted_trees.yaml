# Gradient-boosted trees. Held-out rows choose how many of the rounds are kept.
name: boosted_trees
rounds: null  # the most trees; null suits the table
learning_rate: 0.06
depth: 6
leaves: null  # the most leaves of a tree; null suits the depth
bins: 32  # places to split a column: 16, 32, 64, 128 or 256
row_share: 0.5  # with max_rows, the rows that choose a tree's splits
max_rows: null
column_share: 0.6  # with max_columns, the columns of a tree
max_columns: 16
holdout: 0.15  # the share of rows for early stopping; 0 keeps every round
loss: null
seed: 0
