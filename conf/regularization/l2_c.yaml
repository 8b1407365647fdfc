# Weight decay as SVMs state it: λ = 1/C.
name: l2
C: 1.0
