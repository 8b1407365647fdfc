# 442 patients, 10 measurements in raw units: the disease's progression after a year.
name: diabetes
task: null
positive: null
kinds: {}
