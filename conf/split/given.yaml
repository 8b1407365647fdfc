# Ready-made parts: a `column` of train, val and test, or files. `seed` and `val` draw a missing validation part.
name: given
column: null
val_path: null
test_path: null
seed: 0
val: 0.2
