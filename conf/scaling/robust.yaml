# (x - median) / interquartile range, then softly clipped at 3
name: robust
