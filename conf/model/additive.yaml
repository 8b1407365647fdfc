# A glass box: a curve or table for each column and a few for pairs, which add up to the prediction.
name: additive
rounds: 400
learning_rate: 0.1
bins: 128  # about the most steps in a curve
pairs: null  # the most pairs of columns; null suits the table
loss: null
seed: 0
