"""Whole commands, each against a baseline in the same run."""

import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
import psutil

from benchmarks.measure import median_seconds

ENVIRONMENT = os.environ | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DVC_NO_ANALYTICS": "1",
}
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
NUMPY = "python -c __import__('numpy')"
STAGES = ("configure", "ingest", "scale", "split", "train", "evaluate", "track")


def command(text, folder, *, fresh=False, **environment):
    """A call that runs it in `folder`, or each time in a new folder there."""
    return lambda: subprocess.run(
        text.split(),
        cwd=mkdtemp(dir=folder) if fresh else folder,
        env=ENVIRONMENT | environment,
        check=True,
        **SILENT,
    )


def compare(work, baseline, calls, rounds):
    ours, theirs = median_seconds(calls, rounds)
    print_row(work, ours, baseline, theirs)


def print_row(work, ours, baseline, theirs):
    print(f"| {work} | {ours:.2f} s | {baseline} | {theirs:.2f} s | {ours / theirs:.2f} |", flush=True)


def write_table(path, rows):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 26)).round(4)).add_prefix("x")
    table["y"] = (table.sum(axis=1) + random.normal(size=rows) > 1).astype(int)
    for name in ("colour", "region", "plan"):
        table[name] = random.choice([f"{name} {letter}" for letter in "abcde"], rows)
    table.to_csv(path, index=False)


def start_up(folder):
    write_table(folder / "small.csv", 200)
    command("thetalab init . --data small.csv --target y", folder)()
    command("dvc repro", folder)()
    for text in ("thetalab --help", "thetalab predict artifacts/result/model.npz small.csv -o out.csv"):
        calls = [command(text, folder), command(NUMPY, folder)]
        compare(f"`{' '.join(text.split()[:2])}`", "`import numpy`", calls, rounds=15)

    echo = folder / "echo"
    echo.mkdir()
    for text in ("git init", "dvc init"):
        command(text, echo)()
    stages = (
        f"  {name}: {{cmd: echo {name} > {name}, deps: [{before}], outs: [{name}]}}\n"
        for before, name in zip(("input", *STAGES), STAGES, strict=False)
    )
    (echo / "input").touch()
    (echo / "dvc.yaml").write_text("stages:\n" + "".join(stages))
    command("dvc repro", echo)()
    calls = [command("dvc repro", folder), command("dvc repro", echo)]
    compare("`dvc repro` with nothing to do", "the same for seven `echo` stages", calls, rounds=7)


def sweep(folder):
    strengths = ",".join(f"{value:.4g}" for value in np.geomspace(0.01, 100, 100))
    plain = f"python {Path(__file__).with_name('plain_hydra.py')} -m strength={strengths}"
    calls = [
        command(f"thetalab run -m regularization.strength={strengths}", folder, fresh=True),
        command(plain, folder, fresh=True, MLFLOW_TRACKING_URI="sqlite:///mlflow.db"),
    ]
    compare("100 values of λ, into a new store", "plain Hydra, scikit-learn and MLflow", calls, rounds=3)


def parallel(folder):
    networks = "model=network model.hidden=[128,64] model.early_stopping=false model.seed=range(72)"
    serial = f"thetalab run -m data=digits {networks}"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0"
    worker = f"dask worker {address} --nthreads 1 --no-nanny {local}"
    with ExitStack() as servers:
        for text in (f"dask scheduler --port {port} {local}", worker, worker):
            environment = ENVIRONMENT | {"OPENBLAS_NUM_THREADS": "1"}
            servers.callback(subprocess.Popen(text.split(), cwd=folder, env=environment, **SILENT).kill)
        time.sleep(5)
        calls = [
            command(f"{serial} {how}", folder, fresh=True) for how in ("", "--jobs 2", f"--cluster {address}")
        ]
        alone, *together = median_seconds(calls, rounds=1)
    for how, seconds in zip(("`--jobs 2`", "two Dask workers"), together, strict=True):
        print_row(f"72 networks, {how}", seconds, "one process", alone)


def large_table(folder):
    for rows in (100_000, 1_000_000):
        write_table(folder / f"{rows}.csv", rows)
    text = f"thetalab run --target y --data {folder}/{{}}.csv"
    calls = [command(text.format(rows), folder, fresh=True) for rows in (1_000_000, 100_000)]
    compare("`thetalab run` on 1,000,000 × 30", "on 100,000 × 30", calls, rounds=1)
    process, peak = psutil.Popen(text.format(1_000_000).split(), cwd=folder, env=ENVIRONMENT, **SILENT), 0
    while process.poll() is None:
        peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.02)
    print(f"Peak memory of all its processes on 1,000,000 × 30: {peak / 1e9:.2f} GB")


def main(*chosen):
    print("| Work | Time | Baseline | Its time | Ratio |\n|---|---|---|---|---|")
    for benchmark in (start_up, sweep, parallel, large_table):
        if not chosen or benchmark.__name__ in chosen:
            with TemporaryDirectory() as folder:
                benchmark(Path(folder))
