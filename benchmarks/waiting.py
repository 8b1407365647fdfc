"""What users wait for: a small run, a store that has grown, and `fit` on tables of awkward shapes."""

import shutil
import statistics
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from benchmarks.commands import ENVIRONMENT, SILENT, command, compare, print_row, write_table

MLFLOW = "python -c __import__('mlflow.store.tracking.sqlalchemy_store')"


def small_run(folder):
    write_table(folder / "small.csv", 500)
    run = "thetalab run --data small.csv --target y regularization.strength="
    command(f"{run}100", folder)()
    timings = []
    for strength in range(1, 8):
        start = time.perf_counter()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with subprocess.Popen(f"{run}{strength}".split(), cwd=folder, env=ENVIRONMENT, **pipes) as process:
            (shown,) = (time.perf_counter() for line in process.stdout if line.startswith("Validation"))
        done = time.perf_counter()
        command(MLFLOW, folder)()
        timings.append((shown - start, done - start, time.perf_counter() - done))
    shown, done, baseline = map(statistics.median, zip(*timings, strict=True))
    print_row("`thetalab run`, until the scores show", shown, "importing MLflow's store", baseline)
    print_row("The same, until it is done", done, "the same", baseline)


def grown_store(folder):
    def store(runs):
        strengths = ",".join(f"{value:.5g}" for value in np.geomspace(0.01, 100, runs))
        (folder / str(runs)).mkdir()
        sweep = f"thetalab run -m evaluation.curve_points=0 regularization.strength={strengths}"
        command(sweep, folder / str(runs))()
        return folder / str(runs)

    stores = store(1000), store(2)
    for name in ("compare", "promote"):
        calls = [command(f"thetalab {name}", each) for each in stores]
        compare(f"`{name}` with 1,000 runs", "with 2 runs", calls, rounds=5)


def measured_fit(folder, table, targets, more=""):
    """Its wall time, the CPU time and peak memory of all its processes, and the bytes that it leaves."""
    work = folder / "work"
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()
    table.to_csv(folder / "table.csv", index=False)
    text = f"thetalab fit ../table.csv {' '.join(f'--target {name}' for name in targets)} {more}"
    start, cpu, peak = time.perf_counter(), {}, 0
    process = psutil.Popen(text.split(), cwd=work, env=ENVIRONMENT, **SILENT)
    while process.poll() is None:
        memory = 0
        for each in [process, *process.children(recursive=True)]:
            try:
                cpu[each.pid] = sum(each.cpu_times()[:2])
                memory += each.memory_info().rss
            except psutil.Error:
                continue
        peak = max(peak, memory)
        time.sleep(0.1)
    assert process.returncode == 0
    seconds = time.perf_counter() - start
    return (
        seconds,
        sum(cpu.values()),
        peak,
        sum(path.stat().st_size for path in work.rglob("*") if path.is_file()),
    )


def print_fit(work, measured, baseline, baseline_seconds):
    seconds, cpu, peak, disk = measured
    detail = f"{cpu:.0f} s of CPU, {peak / 1e9:.1f} GB of memory, {disk / 1e6:.0f} MB on disk"
    print_row(f"`fit` on {work}: {detail}", seconds, baseline, baseline_seconds)


def bent(rows, columns, outputs):
    """A table of numbers, and noisy scores that bend with some of them."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, columns)).round(4)
    hidden = np.tanh(X[:, :10] @ random.normal(size=(10, 16)) / 2)
    scores = hidden @ random.normal(size=(16, outputs)) + random.gumbel(size=(rows, outputs))
    return pd.DataFrame(X).add_prefix("x"), scores


def binary(rows):
    table, scores = bent(rows, 30, 1)
    return table.assign(y=(scores[:, 0] > 1).astype(int))


def many_outputs(folder):
    plain = measured_fit(folder, binary(1800), ["y"])[0]
    table, scores = bent(1800, 103, 14)
    labels = pd.DataFrame((scores > 2).astype(int)).add_prefix("label")
    measured = measured_fit(folder, table.join(labels), labels.columns)
    print_fit("1,800 × 103 with 14 labels", measured, "1,800 × 30 with one", plain)
    table, scores = bent(6000, 12, 120)
    measured = measured_fit(folder, table.assign(y=[f"class {at}" for at in scores.argmax(axis=1)]), ["y"])
    print_fit("6,000 × 12 with 120 classes", measured, "the same", plain)


def long_table(folder, longest=False):
    table = binary(500_000)
    half_million = measured_fit(folder, table, ["y"])
    print_fit("500,000 × 30", half_million, "50,000 × 30", measured_fit(folder, binary(50_000), ["y"])[0])
    print_fit(
        "the same, with `--budget 10`", measured_fit(folder, table, ["y"], "--budget 10"), "the budget", 10
    )
    if longest:
        print_fit(
            "5,000,000 × 30", measured_fit(folder, binary(5_000_000), ["y"]), "500,000 × 30", half_million[0]
        )


def longest_table(folder):
    long_table(folder, longest=True)


def main(*chosen):
    print("| Work | Time | Baseline | Its time | Ratio |\n|---|---|---|---|---|")
    every = (small_run, grown_store, many_outputs, longest_table)
    for benchmark in [each for each in (*every, long_table) if each.__name__ in chosen] or every:
        with TemporaryDirectory() as folder:
            benchmark(Path(folder))
