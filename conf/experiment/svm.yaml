# @package _global_
# A Gaussian SVM's C and σ, on two features, so that the report can draw its boundary.
defaults:
  - override /data: wine
  - override /model: svm_gaussian
  - override /regularization: l2_c

features:
  keep: [alcohol, flavanoids]

hydra:
  sweeper:
    params:
      regularization.C: 0.03,0.3,3,30
      model.sigma: 0.1,0.3,1,3
