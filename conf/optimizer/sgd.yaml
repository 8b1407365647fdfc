# Mini-batch gradient descent with momentum. max_iter counts epochs; null suits the model and table.
name: sgd
learning_rate: auto
momentum: 0.9
batch_size: null
max_iter: null
tol: 1.0e-5
