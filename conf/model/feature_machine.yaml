# Kernel ridge that learns which directions matter. It does best with scaling=robust.
name: feature_machine
rounds: 3
max_rows: 4000
directions: 64
diagonal: 0.8
width: 3.0
seed: 0
