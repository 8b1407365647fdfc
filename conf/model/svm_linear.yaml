# A linear support vector machine, with C = 1/λ.
name: svm_linear
class_weight: null
seed: 0
