# Newton's method by conjugate gradients, for wide or sparse tables. It stops when a step promises less than tol × J.
name: newton_cg
max_iter: 200
tol: 1.0e-6
