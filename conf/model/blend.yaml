# A weighted average of several models. Each member is a set of overrides, and the weights are learned.
# It does best with evaluation.folds=5 and training.bagging=true.
name: blend
members:
  - {model: auto, features: piecewise}
  - {model: network}
seed: 0
