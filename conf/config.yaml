defaults:
  - data: breast_cancer
  - split: random
  - features: plain
  - scaling: zscore
  - model: auto
  - optimizer: auto
  - regularization: l2
  - _self_
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

evaluation:
  metric: null  # what ranks runs; null is f1 for classes and rmse for numbers
  threshold: f1  # tuned for F1, or a fixed number such as 0.5
  min_precision: null  # tune the threshold for the best recall at this precision
  min_recall: null
  folds: 0  # 2 or more cross-validates over the training and validation rows
  target_score: null  # the score you hope for, against which bias is judged
  curve_points: 5  # training-set sizes on the learning curve, each half of the next

hydra:
  output_subdir: null
  run:
    dir: .
  help:
    app_name: thetalab run
