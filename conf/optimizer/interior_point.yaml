# An interior-point method for the linear SVM. It stops when the duality gap is below tol × J.
name: interior_point
max_iter: 200
tol: 1.0e-6
