# @package _global_
# Gradient descent against the normal equation: the same optimum, in many steps or in one.
defaults:
  - override /data: diabetes
  - override /model: linear

hydra:
  sweeper:
    params:
      optimizer: gradient_descent,normal_equation
