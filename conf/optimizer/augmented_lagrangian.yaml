# For the linear SVM on wide or sparse tables. It stops when the duality gap is below tol × J.
name: augmented_lagrangian
max_iter: 1000
tol: 1.0e-5
