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

training:
  bagging: false  # with evaluation.folds, keep each fold's model and average them
  log_target: false  # learn the logarithm of a skewed target
  floor: auto  # the least prediction of a number; auto needs evidence, such as counts; null has none
  balance: true  # scale a model of counts or claims to the total of its training rows
  ordinal: false  # learn ordered classes by regression on their ranks
  monotone: {}  # such as {income: down}: the prediction never moves the other way as that column grows

evaluation:
  metric: null  # what ranks runs; null is f1 for classes and rmse for numbers
  threshold: f1  # tuned for F1, or a fixed number such as 0.5
  min_precision: null  # take the threshold with the best F1 among those with this precision
  min_recall: null
  cost_fp: null  # with cost_fn, take the threshold that costs least
  cost_fn: null
  favour_rare: false  # with many classes, lean to the rare ones as far as that raises macro F1
  calibrate: false  # correct the probabilities by the validation rows
  folds: 0  # 2 or more cross-validates over the training and validation rows
  target_score: null  # the score you hope for, against which bias is judged
  curve_points: 5  # training-set sizes on the learning curve, each half of the next
  by: []  # columns by whose groups the report gives the scores

hydra:
  output_subdir: null
  run:
    dir: .
  help:
    app_name: thetalab run
