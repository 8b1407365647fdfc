# @package _global_
# From high variance to high bias as λ grows, on far too many features.
defaults:
  - override /data: diabetes
  - override /features: polynomial
  - override /model: linear
  - override /regularization: l2

features:
  degree: 3

hydra:
  sweeper:
    params:
      regularization.strength: 0.0001,0.001,0.01,0.1,1,10,100,1000,10000
