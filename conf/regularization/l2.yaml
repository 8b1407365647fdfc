# Weight decay: (λ/2m) Σ w², where λ is strength.
name: l2
strength: 1.0
