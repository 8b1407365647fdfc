# Sequential minimal optimization, for SVMs. It stops when the duality gap is below tol × J.
name: smo
max_iter: 1000
tol: 1.0e-4
