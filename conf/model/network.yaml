# A feed-forward network. The course's own is activation=sigmoid with output=independent.
name: network
hidden: [64]
activation: relu
output: softmax
early_stopping: true
patience: 10
average: 1
scale_target: true
class_weight: null
check_gradient: false
seed: 0
