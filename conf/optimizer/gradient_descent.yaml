# Batch gradient descent. It stops when J falls by less than tol × J; tol 0 runs every iteration.
name: gradient_descent
learning_rate: auto
max_iter: 10000
tol: 1.0e-10
