# Rows drawn at random, with each class in the same proportion in every part.
name: random
seed: 0
val: 0.2
test: 0.2
