# Newton's method, for linear models. It stops when a step promises less than tol × J.
name: newton
max_iter: 100
tol: 1.0e-7
