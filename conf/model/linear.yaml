# Linear regression, with one target or several.
name: linear
fit_intercept: true
check_gradient: false
seed: 0
