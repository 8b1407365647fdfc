# A network made for tables. It does best with scaling=robust.
name: tabular_network
hidden: [128, 128]
waves: 8
frequency: 1.0
soap: false
duration: 1.0
learning_rate: 0.015
weight_decay: 0.05
sparsity: 0.001
dropout: 0.1
steps: null
holdout: 0.1
loss: null
seed: 0
