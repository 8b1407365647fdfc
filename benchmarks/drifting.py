"""How often `drift` raises an alarm, in seeded simulation, beside Evidently. Prints a Markdown table.

`drifting:N` takes N pairs of tables for each line. Evidently takes part if EVIDENTLY_PYTHON names the
interpreter of an environment that has it and pandas 2, and then sees the first 20 pairs.
"""

import logging
import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.one_model import one_model

PAIRS_FOR_EVIDENTLY = 20
# The rows of the training table and of the new one, the columns, and the shift of one, in deviations.
CASES = [
    (300, 50, 8, 0),
    (2000, 50, 8, 0),
    (2000, 50, 100, 0),
    (2000, 2000, 100, 0),
    (300, 50_000, 8, 0),
    (10_000, 50_000, 8, 0),
    (10_000, 50_000, 8, 0.05),
    (500, 200, 8, 0.5),
    (2000, 200, 8, 0.5),
    (2000, 200, 100, 0.5),
]
EVIDENTLY = """
import sys, pathlib, pandas as pd
from evidently import Report
from evidently.metrics import DriftedColumnsCount
for old in sorted(pathlib.Path(sys.argv[1]).glob("*.old")):
    before, after = pd.read_csv(old), pd.read_csv(old.with_suffix(".new"))
    if float(sys.argv[2]) >= 0.5:
        before, after = before[["x0"]], after[["x0"]]
    print(int(Report([DriftedColumnsCount()]).run(after, before).dict()["metrics"][0]["value"]["count"] > 0))
"""


def draw(random, rows, columns, shift=0):
    kinds = [
        lambda: random.standard_normal(rows),
        lambda: random.lognormal(0, 1, rows),
        lambda: random.choice(list("abcde"), rows, p=[0.6, 0.25, 0.1, 0.04, 0.01]),
        lambda: np.where(random.random(rows) < 0.1, np.nan, random.uniform(0, 1, rows)),
        lambda: (random.random(rows) < 0.05).astype(float),
        lambda: random.poisson(2, rows).astype(float),
        lambda: np.char.add("town ", random.integers(0, 40, rows).astype(str)),
        lambda: random.standard_t(3, rows),
    ]
    table = pd.DataFrame({f"x{at}": kinds[at % len(kinds)]() for at in range(columns)})
    table["x0"] += shift
    return table.assign(y=table.x0 + np.log(table.x1) + (table.x2 == "a") + random.standard_normal(rows))


def evidently_rate(folder, shift):
    if "EVIDENTLY_PYTHON" not in os.environ:
        return ""
    command = [os.environ["EVIDENTLY_PYTHON"], "-W", "ignore", "-c", EVIDENTLY, folder, str(shift)]
    quiet = {"DO_NOT_TRACK": "1", "EVIDENTLY_DISABLE_TELEMETRY": "1"}
    done = subprocess.run(command, env=os.environ | quiet, capture_output=True, text=True, check=True)
    return f"{np.mean(list(map(int, done.stdout.split()))):.0%}"


def main(pairs="200"):
    """Where a column moved by half a deviation, it must be named. Otherwise any alarm counts."""
    logging.getLogger("thetalab").setLevel(logging.ERROR)
    print("| Training table | New rows | Columns | Shift | thetalab | Evidently |\n|---|---|---|---|---|---|")
    for old_rows, new_rows, columns, shift in CASES:
        alarms = []
        with TemporaryDirectory() as folder:
            for seed in range(int(pairs)):
                random = np.random.default_rng([seed, old_rows, new_rows, columns])
                old, new = draw(random, old_rows, columns), draw(random, new_rows, columns, shift)
                found = one_model(old).drift(new)
                alarms.append("x0" in found["drifted"] if shift >= 0.5 else found["alarm"])
                if seed < PAIRS_FOR_EVIDENTLY and "EVIDENTLY_PYTHON" in os.environ:
                    old.drop(columns="y").to_csv(Path(folder, f"{seed}.old"), index=False)
                    new.drop(columns="y").to_csv(Path(folder, f"{seed}.new"), index=False)
            rates = f"{np.mean(alarms):.1%} | {evidently_rate(folder, shift)}"
        print(f"| {old_rows:,} | {new_rows:,} | {columns} | {shift:g} | {rates} |", flush=True)
