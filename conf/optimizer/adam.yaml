# Adam on mini-batches. max_iter counts epochs; null suits the model and table.
name: adam
learning_rate: null
batch_size: null
max_iter: null
tol: 1.0e-5
