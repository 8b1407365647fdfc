# What `thetalab fit` tries.

# The first line that the table has fewer rows than applies. `survivors` says how many candidates are
# refined in each round after the first. One that scores below the leader's interval is dropped anyway.
effort:
  - {below_rows: 1500, folds: 5, survivors: [3, 2, 1, 1, 1]}
  - {below_rows: 8000, folds: 3, survivors: [2, 1, 1]}
  - {below_rows: .inf, folds: 0, survivors: [1, 1]}

# How a range is extended where the best value is at its edge.
steps:
  regularization.strength: {factor: 3.2, limits: [1.0e-6, 1.0e+6]}
  model.sigma_factor: {factor: 1.6, limits: [0.1, 20]}

# A candidate is tried at every combination of its `ranges`, and if it survives, once more with its `finish`.
# `when` gives [from, below] for the table's rows (m), its features (n), how many of those are numeric,
# and its imbalance: the rows of the largest class for each row of the smallest.
candidates:
  # A linear model always, and first, since it is the quickest to give an answer.
  - settings: {model: auto}
    ranges: &lambdas {regularization.strength: [0.1, 1, 10, 100]}
  - settings: {model: auto, model.class_weight: balanced}
    ranges: *lambdas
    tasks: [multiclass]
    when: {imbalance: [2, .inf]}

  # n large: stay linear.
  - settings: {model: svm_linear}
    ranges: {regularization.strength: [10, 100, 1000]}
    when: {features: [500, .inf], rows: [0, 20000]}
  - settings: {model: auto, regularization: l1}
    ranges: {regularization.strength: [1, 3, 10]}
    when: {features: [150, .inf], rows: [0, 8000]}

  # n small: more features for the linear model, and the more rows, the more features.
  - settings: {model: auto, features: piecewise, features.knots: 8}
    ranges: &few_lambdas {regularization.strength: [0.3, 3, 30]}
    when: {numeric: [1, 100], rows: [0, 8000]}
  - settings: {model: auto, features: piecewise, features.knots: 32}
    ranges: *few_lambdas
    tasks: [regression, binary]
    when: {numeric: [1, 40], rows: [8000, 300000]}
  - settings: {model: auto, features: piecewise, features.knots: 6}
    ranges: *few_lambdas
    when: {numeric: [1, 50], rows: [300000, .inf]}

  # n small and m moderate: a Gaussian kernel.
  - settings: {model: kernel_ridge, scaling.soften: true}
    ranges: {regularization.strength: [0.01, 0.1, 1], model.sigma_factor: [1, 2]}
    when: {features: [0, 1000], rows: [0, 1500]}
  - settings: {model: kernel_ridge, scaling.soften: true}
    ranges: {regularization.strength: [0.03, 0.3], model.sigma_factor: [1]}
    when: {features: [0, 1000], rows: [1500, 5000]}
  - settings: {model: svm_gaussian, scaling.soften: true}
    ranges: {regularization.strength: [0.3, 1], model.sigma_factor: [1]}
    finish: {model.class_weight: balanced}
    when: {features: [0, 1000], rows: [0, 8000]}
  - settings: {model: svm_gaussian, model.sigma_factor: 0.7, regularization.strength: 0.1}
    when: {features: [0, 1000], rows: [8000, 20000]}

  # Networks throughout. An average of several is nearly always better, but on many rows it is dear.
  - settings: {<<: &network {model: network, model.hidden: [128, 64]}, scaling.soften: true, model.average: 3}
    when: {rows: [0, 1500]}
  - settings: {<<: *network, features: piecewise, features.knots: 8, model.average: 3, regularization.strength: 3}
    when: {numeric: [1, 100], rows: [0, 1500]}
  - settings: {<<: *network, scaling.soften: true, regularization.strength: 3}
    finish: &averaged {model.average: 3}
    when: {rows: [1500, 8000]}
  - settings: {<<: *network, scaling.soften: true}
    finish: *averaged
    when: {rows: [8000, .inf]}
  - settings: {<<: *network, scaling.soften: true, model.class_weight: balanced}
    finish: *averaged
    tasks: [multiclass]
    when: {rows: [1500, .inf], imbalance: [2, .inf]}
  - settings: {<<: *network, features: piecewise, features.knots: 16, regularization.strength: 5}
    finish: *averaged
    when: {numeric: [1, 50], rows: [1500, 8000]}
  - settings: {<<: *network, features: piecewise, features.knots: 32}
    finish: *averaged
    when: {numeric: [1, 50], rows: [8000, 300000]}
