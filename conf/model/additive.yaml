# A glass box: a curve or table for each column and a few for pairs, which add up to the prediction.
name: additive
rounds: 400
learning_rate: 0.1
bins: 128
pairs: null
loss: null
seed: 0
