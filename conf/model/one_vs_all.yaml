# A logistic regression for each class against the rest.
name: one_vs_all
class_weight: null
fit_intercept: true
check_gradient: false
seed: 0
