# Least squares in one step, for linear regression and kernel ridge.
name: normal_equation
