# 150 flowers, 4 measurements: one of three species.
name: iris
task: null
positive: null
kinds: {}
