# Mean normalization: (x - mean) / (max - min)
name: mean
