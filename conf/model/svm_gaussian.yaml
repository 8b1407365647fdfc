# An SVM with a Gaussian kernel. A null sigma is taken from the data, times sigma_factor.
name: svm_gaussian
sigma: null
sigma_factor: 1.0
class_weight: null
seed: 0
