# Kernel ridge that learns which directions matter. It does best with scaling=robust.
name: feature_machine
rounds: 4
max_rows: 25000
cell_rows: 2500
directions: 64
diagonal: 0.9
width: 3.0
seed: 0
