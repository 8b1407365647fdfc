# @package _global_
# Gradient descent with and without feature scaling, each at the largest rate that it can take.
defaults:
  - override /data: breast_cancer
  - override /model: logistic
  - override /optimizer: gradient_descent

optimizer:
  learning_rate: auto

hydra:
  sweeper:
    params:
      scaling: none,max,mean,zscore
