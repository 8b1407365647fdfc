# (x - mean) / standard deviation
name: zscore
ddof: 0  # 1 divides by m - 1, as Octave does
soften: false  # true clips softly beyond 2.5 deviations
