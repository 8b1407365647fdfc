# What `thetalab fit` tries. It then blends the best point of each candidate.

# The first line that the table has fewer rows than applies. Candidates are judged on `folds`, or with 0 on
# one holdout, and the final model is the average over `refit_folds`. `survivors` says how many candidates
# have their ranges extended in each round after the first.
effort:
  - {below_rows: 1500, folds: 5, survivors: [2, 1, 1]}
  - {below_rows: 40000, folds: 3, refit_folds: 5, survivors: [1]}
  - {below_rows: .inf, folds: 0, survivors: [1]}

# How a range is extended where the best value is at its edge.
steps:
  regularization.strength: {factor: 3.2, limits: [1.0e-6, 1.0e+6]}
  model.sigma_factor: {factor: 1.6, limits: [0.1, 20]}

# A candidate is tried at every combination of its `ranges`. `when` gives [from, below] for measures of the
# table: its rows, features, numeric features, text features and outputs; the skew of a target that is never
# negative; and, as 0 or 1, whether the target holds counts or ordered classes, whether the split is by time, and
# whether the target is then never negative (`may_grow`).
candidates:
  # A linear model always, and first, since it is the quickest to give a model.
  - settings: {model: auto, features.sparse: false}
    ranges: &lambdas {regularization.strength: [0.1, 1, 10, 100]}

  # The strong families, the slowest first. A piecewise-linear encoding lets them follow sharp bends.
  - settings: &bent_network
      <<: &piecewise {features: piecewise, features.keep_raw: true, scaling: robust}
      model: tabular_network
      model.waves: 0
      model.learning_rate: 0.007
      model.sparsity: 0.0002
    when: {<<: &narrow {numeric: [1, 60], rows: [0, 60000]}, skew: [-.inf, 1]}
  - settings: {<<: *bent_network, training.log_target: true}
    when: {<<: *narrow, skew: [1, .inf]}
  # A feature machine and trees store numbers for every output, so many outputs would make a large file.
  - settings: {<<: *piecewise, model: feature_machine, features.knots: 12}
    when: {numeric: [0, 40], features: [0, 600], outputs: &few [0, 40], rows: [0, 40000]}
  - settings: {model: feature_machine, scaling: robust}
    when: {numeric: [40, .inf], features: [0, 1000], outputs: *few, rows: [0, 40000]}
  - settings: {model: tabular_network, scaling: robust}
    when: {rows: [0, 150000]}
  - settings: {model: tabular_network, scaling: robust, model.hidden: [128, 64], model.waves: 4}
    when: {rows: [150000, .inf]}
  - settings: {model: boosted_trees, model.rounds: 1200, model.learning_rate: 0.08, model.max_rows: 12000}
    when: {outputs: [0, 10], rows: [40000, .inf]}
  - settings: {model: boosted_trees}
    when: {outputs: [10, 40], rows: [40000, .inf]}
  - settings: {model: boosted_trees}
    when: {outputs: *few, rows: [0, 40000]}
  # Shallow trees that place each split exactly, for sharp rules.
  - settings: &exact_trees {model: boosted_trees, model.depth: 4, model.bins: 128, model.learning_rate: 0.08}
    when: {outputs: [0, 3], rows: [0, 8000], skew: [-.inf, 1], counts: [0, 1]}
  - settings: {<<: *exact_trees, training.log_target: true}
    when: {outputs: [0, 3], rows: [0, 8000], skew: [1, .inf], counts: [0, 1]}
  - settings: {model: boosted_trees, model.loss: poisson}
    when: {counts: [1, 2]}

  # Linear models that suit some tables better than the plain one. Only linear models carry a trend on past
  # the training rows. Those that end in exp() have long tails softened, which would otherwise be multiplied.
  - settings: {model: auto, features.sparse: true}
    ranges: {regularization.strength: [0.3, 1, 3]}
    when: {text: [1, .inf], rows: [0, 50000]}
  - settings: {model: auto, features.sparse: false, features: piecewise, features.knots: 8, features.keep_raw: true}
    ranges: {regularization.strength: [0.3, 3, 30]}
    when: {numeric: [1, 60], outputs: [0, 10], rows: [0, 40000]}
  - settings: {model: auto, features.sparse: false, regularization: l1}
    ranges: {regularization.strength: [1, 3, 10]}
    when: {features: [150, .inf], outputs: [0, 10], rows: [0, 8000]}
  - settings: {model: auto, features.sparse: false, training.log_target: true, scaling.soften: true}
    ranges: *lambdas
    when: {skew: [0.1, .inf], rows: [0, 40000]}
  # Steady growth or decline is a line in the logarithm, which softening would bend.
  - settings: {model: auto, features.sparse: false, training.log_target: true}
    ranges: *lambdas
    when: {may_grow: [1, 2]}
  # Many short pieces follow a level that wanders, and stay at the last one.
  - settings: {model: auto, features.sparse: false, features: piecewise, features.knots: 48}
    ranges: {regularization.strength: [1, 10]}
    tasks: [regression]
    when: {in_time: [1, 2], numeric: [1, 20], rows: [0, 40000]}
  - settings: {model: auto, features.sparse: false, model.loss: poisson, scaling.soften: true}
    ranges: {regularization.strength: [1, 30]}
    when: {counts: [1, 2], rows: [0, 40000]}
  - settings: {model: auto, features.sparse: false, training.ordinal: true}
    ranges: *lambdas
    tasks: [multiclass]
    when: {ordered: [1, 2]}
  - settings: {model: boosted_trees, training.ordinal: true}
    tasks: [multiclass]
    when: {ordered: [1, 2]}

  # These seldom add to the blend, so they are tried only when --models names them.
  - settings: {model: svm_linear}
    ranges: {regularization.strength: [1, 10, 100, 1000]}
    when: &only_if_named {rows: [0, 0]}
  - settings: {model: kernel_ridge, scaling.soften: true}
    ranges: {regularization.strength: [0.03, 0.3], model.sigma_factor: [1, 2]}
    when: *only_if_named
  - settings: {model: svm_gaussian, scaling.soften: true}
    ranges: {regularization.strength: [0.3, 1], model.sigma_factor: [1]}
    when: *only_if_named
  - settings: {model: network, model.hidden: [128, 64], scaling.soften: true}
    when: *only_if_named
