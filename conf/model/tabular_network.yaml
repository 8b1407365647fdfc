# A network made for tables. It does best with scaling=robust.
name: tabular_network
hidden: [128, 128]
waves: 8  # sines in each number's periodic embedding
frequency: 1.0  # higher ones follow finer detail
soap: false  # true takes dearer steps, which go further where there is little noise
duration: 1.0  # multiplies the usual number of steps
learning_rate: 0.015
weight_decay: 0.05
sparsity: 0.001  # the L1 pull that fades idle columns
dropout: 0.1
steps: null
holdout: 0.1  # the share of rows for early stopping
loss: null
seed: 0
