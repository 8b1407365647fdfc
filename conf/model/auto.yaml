# The linear model that suits the task: linear, logistic or softmax.
name: auto
class_weight: null
fit_intercept: true
check_gradient: false
seed: 0
