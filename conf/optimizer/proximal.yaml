# Accelerated proximal gradient descent (FISTA), for L1 and elastic net.
name: proximal
max_iter: 5000
tol: 1.0e-6
