# Softmax (multinomial logistic) regression.
name: softmax
class_weight: null
fit_intercept: true
check_gradient: false
seed: 0
