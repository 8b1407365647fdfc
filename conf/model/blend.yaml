# A weighted average of several models. Each member is a set of overrides, and the weights are learned.
# It does best with evaluation.folds=5 and training.bagging=true.
name: blend
members:
  - {model: auto}
  - {model: boosted_trees}
  - {model: tabular_network, scaling: robust}
  - {model: feature_machine, scaling: robust, features: piecewise, features.keep_raw: true}
seed: 0
