# A feed-forward network. The course's own is activation=sigmoid with output=independent.
name: network
hidden: [64]  # the size of each hidden layer
activation: relu  # or tanh, or sigmoid
output: softmax  # independent gives each class a sigmoid
early_stopping: true
patience: 10  # iterations without a gain before it stops early
average: 1  # this many networks, from consecutive seeds
scale_target: true  # trains on standardized targets
class_weight: null
check_gradient: false
seed: 0
