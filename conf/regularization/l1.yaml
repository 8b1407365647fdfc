# The lasso: (λ/m) Σ |w|. It makes weights exactly zero.
name: l1
strength: 1.0
