# Stages that read the config depend on their own keys of it, so a new model reruns only train and what follows.
stages:
  configure:
    cmd: python pipelines/configure.py
    # It also hashes the data file and the package's source, which DVC cannot be told the paths of.
    always_changed: true
    params:
      - params.yaml:
    outs:
      - artifacts/config.json:
          cache: false

  ingest:
    cmd: python pipelines/ingest.py
    deps: [pipelines/ingest.py]
    params:
      - artifacts/config.json: [data, split, hashes]
    outs: [artifacts/dataset]

  scale:
    cmd: python pipelines/scale.py
    deps: [pipelines/scale.py, artifacts/dataset]
    params:
      - artifacts/config.json: [features, scaling, hashes]
    outs: [artifacts/preprocessing.npz]

  split:
    cmd: python pipelines/split.py
    deps: [pipelines/split.py, artifacts/dataset, artifacts/preprocessing.npz]
    params:
      - artifacts/config.json: [hashes]
    outs: [artifacts/matrices]

  train:
    cmd: python pipelines/train.py
    deps: [pipelines/train.py, artifacts/dataset, artifacts/preprocessing.npz, artifacts/matrices]
    params:
      - artifacts/config.json: [features, scaling, model, members, optimizer, regularization, training, evaluation.folds, hashes]
    outs: [artifacts/fit.npz]

  evaluate:
    cmd: python pipelines/evaluate.py
    deps:
      - pipelines/evaluate.py
      - artifacts/dataset
      - artifacts/preprocessing.npz
      - artifacts/matrices
      - artifacts/fit.npz
    params:
      - artifacts/config.json: [identity]
    outs:
      - artifacts/result
      - artifacts/cost.json
      - artifacts/learning_curve.json
      - artifacts/confusion.json
    metrics: [artifacts/metrics.json]

  track:
    cmd: python pipelines/track.py
    # A stage that DVC skips logs nothing, and the store may be new.
    always_changed: true
    deps: [artifacts/result]

plots:
  - cost:
      x: iteration
      y: {artifacts/cost.json: cost}
      title: Cost by iteration
  - learning_curve:
      x: rows
      y: {artifacts/learning_curve.json: [train, validation]}
      x_label: training rows
      y_label: cost
      title: Learning curve
  - confusion:
      x: predicted
      y: {artifacts/confusion.json: actual}
      template: pipelines/confusion.vega.json
      title: Confusion matrix on validation rows
