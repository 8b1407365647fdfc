# Regression with a Gaussian kernel. A null sigma is taken from the data, times sigma_factor.
name: kernel_ridge
sigma: null
sigma_factor: 1.0
fit_intercept: true
