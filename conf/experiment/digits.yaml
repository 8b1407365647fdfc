# @package _global_
# Handwritten digits three ways.
defaults:
  - override /data: digits
  - override /scaling: max

hydra:
  sweeper:
    params:
      model: one_vs_all,softmax,network
