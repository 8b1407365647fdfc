# What `thetalab fit` tries: one portfolio, with the most useful candidates first. The best point of each is blended.

# The first line that serves the effort, and that the table has fewer rows than, says how many `tiers` of the
# portfolio are tried. Candidates are judged on `folds`, or with 0 on one holdout, and the final model is the
# average over `refit_folds`. `survivors` says how many have their ranges extended in each round after the first.
effort:
  - {up_to: quick, below_rows: 2000, tiers: 1, folds: 3, refit_folds: 3, survivors: [], settings: &brief {evaluation.curve_points: 3}}
  - {up_to: quick, below_rows: 15000, tiers: 1, folds: 0, refit_folds: 3, survivors: [], settings: *brief}
  - {up_to: quick, below_rows: 150000, tiers: 1, folds: 0, survivors: [], settings: *brief}
  - {up_to: quick, below_rows: .inf, tiers: 1, folds: 0, survivors: [], settings: &lean {evaluation.curve_points: 2, features.effects_above: 20}}
  - {up_to: standard, below_rows: 1500, tiers: 4, folds: 5, survivors: [2, 1]}
  - {up_to: standard, below_rows: 2500, tiers: 4, folds: 3, refit_folds: 5, survivors: [1]}
  - {up_to: standard, below_rows: 5000, tiers: 3, folds: 3, refit_folds: 5, survivors: [1]}
  - {up_to: standard, below_rows: 60000, tiers: 3, folds: 0, refit_folds: 5, survivors: [1]}
  - {up_to: standard, below_rows: 150000, tiers: 3, folds: 0, survivors: []}
  - {up_to: standard, below_rows: .inf, tiers: 2, folds: 0, survivors: [], settings: *lean}
  - {below_rows: 1500, tiers: 5, folds: 4, refit_folds: 8, survivors: [2, 1]}
  - {below_rows: 5000, tiers: 5, folds: 3, refit_folds: 7, survivors: [1]}
  - {below_rows: 15000, tiers: 5, folds: 0, refit_folds: 7, survivors: [1]}
  - {below_rows: 60000, tiers: 5, folds: 0, refit_folds: 5, survivors: [1]}
  - {below_rows: 150000, tiers: 5, folds: 0, refit_folds: 4, survivors: [1]}
  - {below_rows: .inf, tiers: 5, folds: 0, survivors: [1], settings: *lean}

# How a range is extended where the best value is at its edge.
steps:
  regularization.strength: {factor: 3.2, limits: [1.0e-6, 1.0e+6]}
  model.sigma_factor: {factor: 1.6, limits: [0.1, 20]}

# A candidate is tried at every combination of its `ranges`. A budget goes on through the later tiers, and then
# tries `choices` at random. `when` gives [from, below] for measures of the table: its rows, features, numeric
# features, text features and outputs; the skew of a target that is never negative; and, as 0 or 1, whether the
# target holds counts or ordered classes, whether the split is by time, and whether the target is then never
# negative (`may_grow`).
candidates:
  # Tier 1. A linear model is first, since it is the quickest to give a model.
  - settings: &linear {model: auto, features.sparse: false}
    ranges: &lambdas {regularization.strength: [0.1, 1, 10, 100]}
  - settings: &trees
      model: boosted_trees
      model.depth: 14
      model.bins: 64
      model.learning_rate: 0.08
      model.rounds: 400
      features.generated: 40
      features.missing_ends: true
    # Trees and feature machines store numbers for every output, so many outputs would make a large file.
    when: &few {outputs: [0, 40]}
    choices:
      model.depth: [3, 5, 7, 14]
      model.bins: [16, 64, 128]
      model.learning_rate: [0.02, 0.04]
      model.rounds: [1500]
      model.column_share: [0.15, 0.3, 0.6]
      regularization.strength: [0.1, 1, 10]
      features.generated: [0, 15, 40, 80]
  - settings: &bent_network
      <<: &piecewise {features: piecewise, features.keep_raw: true, scaling: robust}
      model: tabular_network
      model.waves: 0
      model.learning_rate: 0.007
      model.sparsity: 0.0002
    when: &narrow {numeric: [0, 60], rows: [0, 150000]}
  - settings: &network {model: tabular_network, scaling: robust}
    when: {numeric: [60, .inf], rows: [0, 150000]}
  - settings: {model: additive}
    when: {<<: *few, rows: [0, 150000]}
  # Linear models for some kinds of table. Only linear models carry a trend on past the training rows. Those that
  # end in exp() have long tails softened, which would otherwise be multiplied.
  - settings: {model: auto, features.sparse: true}
    ranges: {regularization.strength: [0.3, 1, 3]}
    when: {text: [1, .inf], rows: [0, 50000]}
  - settings: {<<: *linear, training.log_target: true, scaling.soften: true}
    ranges: {regularization.strength: [0.3, 3, 30]}
    when: {skew: [0.1, .inf], rows: [0, 40000]}
  # Steady growth or decline is a line in the logarithm, which softening would bend.
  - settings: {<<: *linear, training.log_target: true}
    ranges: *lambdas
    when: {may_grow: [1, 2]}
  # Many short pieces follow a level that wanders, and stay at the last one.
  - settings: {<<: *linear, features: piecewise, features.knots: 48}
    ranges: {regularization.strength: [1, 10]}
    tasks: [regression]
    when: {in_time: [1, 2], numeric: [1, 20], rows: [0, 40000]}
  - settings: {<<: *linear, model.loss: poisson, scaling.soften: true}
    ranges: {regularization.strength: [1, 30]}
    when: {counts: [1, 2], rows: [0, 40000]}
  - settings: {<<: *linear, training.ordinal: true}
    ranges: *lambdas
    tasks: [multiclass]
    when: {ordered: [1, 2]}

  - tier: 2
    settings: {<<: *network, model.waves: 4, features.generated: 24}
    choices:
      model.hidden: [[128, 128], [256, 128], [128, 128, 128]]
      model.frequency: [0.3, 1, 3, 8]
      model.dropout: [0, 0.1, 0.3]
      model.sparsity: [0.0001, 0.001, 0.003]
      model.duration: [1, 2, 4]
      model.soap: [false, true]
      features.generated: [0, 12, 24, 48]

  - tier: 3
    settings: &plain_trees
      model: boosted_trees
      model.depth: 12
      model.bins: 64
      model.learning_rate: 0.05
      model.row_share: 0.7
      model.column_share: 0.4
      regularization.strength: 0.3
      features.missing_ends: true
    when: *few
  - tier: 3
    settings: {model: feature_machine, scaling: robust, features.generated: 24, model.rounds: 3, model.max_rows_per_round: 1000}
    when: &kernel_sized {<<: *few, features: [0, 600], rows: [0, 60000]}
  - tier: 3
    settings: {model: forest, model.trees: 30}
    when: &forest_sized {outputs: [0, 10], rows: [0, 60000]}
  - tier: 3
    settings: {<<: *bent_network, training.log_target: true}
    when: {<<: *narrow, skew: [1, .inf]}
  - tier: 3
    settings: {model: boosted_trees, model.depth: 4, model.bins: 128, model.learning_rate: 0.08, training.log_target: true}
    when: {outputs: [0, 3], rows: [0, 8000], skew: [1, .inf], counts: [0, 1]}
  - tier: 3
    settings: {model: boosted_trees, model.loss: poisson}
    when: {counts: [1, 2]}
  - tier: 3
    settings: {model: boosted_trees, training.ordinal: true}
    tasks: [multiclass]
    when: {ordered: [1, 2]}

  - tier: 4
    settings: &fine_network
      <<: *network
      model.soap: true
      model.frequency: 3
      model.dropout: 0.03
      model.sparsity: 0.0003
      model.duration: 0.7
  - tier: 4
    settings: {<<: *linear, features: piecewise, features.knots: 8, features.keep_raw: true}
    ranges: {regularization.strength: [0.3, 3, 30]}
    when: {numeric: [1, 60], outputs: [0, 10], rows: [0, 40000]}
  - tier: 4
    settings: {<<: *linear, regularization: l1}
    ranges: {regularization.strength: [1, 3, 10]}
    when: {features: [150, .inf], outputs: [0, 10], rows: [0, 8000]}

  - tier: 5
    settings:
      <<: *fine_network
      model.hidden: [128, 128, 128]
      model.duration: 1.6
      model.dropout: 0.05
      features.generated: 12
  - tier: 5
    settings: {<<: *plain_trees, model.learning_rate: 0.045, model.rounds: 1200, model.max_columns: 24, features.generated: 70}
    when: *few
  - tier: 5
    settings: {<<: *network, model.frequency: 3, model.dropout: 0.03, model.sparsity: 0.0003, model.learning_rate: 0.025, model.duration: 2}
    when: {features: [0, 600]}
  - tier: 5
    settings: {<<: *bent_network, features.knots: 8, features.generated: 24}
    when: *narrow
  - tier: 5
    settings: {<<: *piecewise, model: feature_machine, features.knots: 12, model.directions: 32}
    when: {<<: *kernel_sized, numeric: [1, 40]}
  - tier: 5
    settings: {model: boosted_trees, model.depth: 3, model.bins: 16, model.learning_rate: 0.08, model.column_share: 0.4, regularization.strength: 3}
    when: *few
  - tier: 5
    settings: {model: forest, model.trees: 20, scaling: robust, features.generated: 24}
    when: *forest_sized

  # These seldom add to the blend. A budget reaches them, and so does --models.
  - tier: 6
    settings: {model: svm_linear}
    ranges: {regularization.strength: [1, 10, 100, 1000]}
    when: &short {rows: [0, 5000]}
  - tier: 6
    settings: {model: kernel_ridge, scaling.soften: true}
    ranges: {regularization.strength: [0.03, 0.3], model.sigma_factor: [1, 2]}
    when: *short
  - tier: 6
    settings: {model: svm_gaussian, scaling.soften: true}
    ranges: {regularization.strength: [0.3, 1], model.sigma_factor: [1]}
    when: *short
  - tier: 6
    settings: {model: network, model.hidden: [128, 64], scaling.soften: true}
    when: *short
