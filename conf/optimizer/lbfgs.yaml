# L-BFGS. It stops when the scale-free gradient norm is below tol.
name: lbfgs
max_iter: 1000
tol: 1.0e-6
