# @package _global_
# From high bias to high variance as the degree grows, with no penalty.
defaults:
  - override /data: diabetes
  - override /features: polynomial
  - override /model: linear
  - override /regularization: none

features:
  keep: [bmi, s5]

hydra:
  sweeper:
    params:
      features.degree: 1,2,3,4,6,8
