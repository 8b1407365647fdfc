# @package _global_
# The course's spam filter from raw messages. With so many features, the model stays linear.
defaults:
  - override /data: spam
  - override /regularization: l2

hydra:
  sweeper:
    params:
      model: logistic,svm_linear
      regularization.strength: 0.1,1,10,100
