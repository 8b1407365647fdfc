# What `dvc repro` runs, and what `thetalab run` starts from.
# Each choice names a file in conf/<group>/.
data: breast_cancer
split: random
features: plain
scaling: zscore
model: auto
optimizer: auto
regularization: l2

# Single settings, such as `regularization.strength: 0.1`.
# For your own table choose `data: file`, and set `data.path` and `data.target` here.
overrides: {}
