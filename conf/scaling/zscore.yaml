# (x - mean) / standard deviation
name: zscore
ddof: 0  # 1 divides by m - 1, as Octave does
soften: false  # true tames heavy tails with asinh
