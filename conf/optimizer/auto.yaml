# The fastest that suits the model and the table. A learning_rate or batch_size picks one that uses it.
name: auto
learning_rate: null
max_iter: null
tol: null
batch_size: null
