# What `thetalab fit` tries.

# The first line that the table has fewer rows than applies. `survivors` says how many candidates are
# refined in each round after the first; one whose interval lies below the leader's is dropped anyway.
effort:
  - {below_rows: 1500, folds: 5, survivors: [3, 2, 1, 1, 1]}
  - {below_rows: 8000, folds: 3, survivors: [2, 1, 1]}
  - {below_rows: .inf, folds: 0, survivors: [1, 1]}

# How a range is extended where the best value is at its edge.
steps:
  regularization.strength: {factor: 3.2, limits: [1.0e-6, 1.0e+6]}
  model.sigma_factor: {factor: 1.6, limits: [0.1, 20]}

# A candidate is tried on tables within its `tasks`, `rows` (m) and `features` (n), at every combination of
# its `ranges`. The best one that has a `finish` is tried once more with that.
candidates:
  # Always, and first, since it is the quickest to give an answer.
  - settings: {model: auto}
    ranges: {regularization.strength: [0.1, 1, 10, 100]}
