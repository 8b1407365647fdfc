# 569 tumours, 30 measurements: malignant or benign.
name: breast_cancer
task: null
positive: null
kinds: {}
