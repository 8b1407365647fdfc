# 178 wines, 13 measurements: one of three cultivars.
name: wine
task: null
positive: null
kinds: {}
