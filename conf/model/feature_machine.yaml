# Kernel ridge that learns which directions matter. It does best with scaling=robust.
name: feature_machine
rounds: 4  # how often the distance is learned anew
max_rows: 25000  # a longer table is sampled
cell_rows: 2500  # more are cut into cells, at whose borders a prediction can step
max_rows_per_round: 1500  # the rows that the distance is learned from
directions: 64  # the most in which distance is measured
diagonal: 0.9  # 1 only weighs columns, and 0 mixes them freely
width: 3.0  # of the kernel, in typical distances between two rows
seed: 0
