# Logistic regression, for two classes or several 0/1 labels.
name: logistic
class_weight: null
fit_intercept: true
check_gradient: false
seed: 0
