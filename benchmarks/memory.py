"""The peak memory and the time of `predict`, `explain` and `evaluate` on 400,000 and 4,000,000 rows.

Memory is the proportional set size of all of a command's processes together, so that what they share counts
once. Only Linux reports that; elsewhere it is the sum of their resident sizes.
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from benchmarks.one_model import one_model

SIZES = (400_000, 4_000_000)
COMMANDS = {
    "predict, CSV to CSV": "predict model.npz rows.csv -o out.csv --keep id",
    "predict, Parquet to Parquet": "predict model.npz rows.parquet -o out.parquet --keep id",
    "explain, Parquet to Parquet": "explain model.npz rows.parquet -o out.parquet --top 3",
    "evaluate --by, CSV": "evaluate model.npz rows.csv --by region",
}
_ROWS_AT_ONCE = 200_000


def table_of(rows, start=0):
    random = np.random.default_rng(start)
    X, region = random.standard_normal((rows, 10)).round(4), random.integers(0, 4, rows)
    y = X[:, :5].sum(axis=1) + region / 2 + random.logistic(size=rows) > 2
    table = pd.DataFrame(X, columns=[f"x{at}" for at in range(10)])
    names = np.array(["north", "east", "south", "west"])
    return table.assign(id=start + np.arange(rows), region=names[region], y=y.astype(int))


def write_rows(folder, rows):
    schema = pa.table(table_of(1)).schema
    with (
        pyarrow.csv.CSVWriter(folder / "rows.csv", schema) as text,
        pyarrow.parquet.ParquetWriter(folder / "rows.parquet", schema) as parquet,
    ):
        for start in range(1, rows, _ROWS_AT_ONCE):
            part = pa.table(table_of(_ROWS_AT_ONCE, start))
            text.write_table(part)
            parquet.write_table(part)


def megabytes_and_seconds(folder, command):
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "thetalab", *command.split()], cwd=folder, stdout=subprocess.DEVNULL
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [each.memory_full_info() for each in (process, *process.children(recursive=True))]
            peak = max(peak, sum(getattr(each, "pss", each.rss) for each in sizes))
        time.sleep(0.1)
    if process.returncode:
        raise RuntimeError(f"thetalab {command} failed.")
    return peak / 1e6, time.perf_counter() - start


def main():
    with TemporaryDirectory() as name:
        folder, found = Path(name), {title: [] for title in COMMANDS}
        one_model(table_of(2000).drop(columns="id")).save(folder / "model.npz")
        for rows in SIZES:
            write_rows(folder, rows)
            for title, command in COMMANDS.items():
                found[title].append("{:.0f} MB, {:.0f} s".format(*megabytes_and_seconds(folder, command)))
    print(f"| Logistic regression on 11 columns | {' | '.join(f'{rows:,} rows' for rows in SIZES)} |")
    print("|---|---|---|")
    for title, cells in found.items():
        print(f"| {title} | {' | '.join(cells)} |")
