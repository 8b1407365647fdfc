# Gradient-boosted trees. Held-out rows choose how many of the rounds are kept.
name: boosted_trees
rounds: null
learning_rate: 0.06
depth: 6
leaves: null
row_share: 0.5
column_share: 0.6
holdout: 0.15
loss: null
seed: 0
