# @package _global_
# The course's ladder of learning rates, with 100 steps each. Compare the cost curves.
defaults:
  - override /data: diabetes
  - override /model: linear
  - override /optimizer: gradient_descent

features:
  keep: [bmi]
optimizer:
  max_iter: 100

hydra:
  sweeper:
    params:
      optimizer.learning_rate: 0.001,0.003,0.01,0.03,0.1,0.3,1
