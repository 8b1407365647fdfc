"""Long tables through the real commands, with their worker processes, and the manual's way on Dask."""

import json
import os
import pty
import re
import signal
import subprocess
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from driving import ENVIRONMENT, call, start, wait_for
from finished import finished_model
from outside import ROOT
from sklearn.metrics import f1_score, roc_auc_score
from trials import parts_table, saved

import thetalab

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    finished_model(parts_table("binary"), target=["sold"]).save(folder / "model.npz")
    table = parts_table("binary", 110_000, seed=1).assign(id=[f"{at:07}" for at in range(110_000)])
    table.loc[[5, 109_000], "metal"] = "gold"
    saved(table, folder, "long.csv")
    return folder


def test_any_number_of_jobs_gives_the_same_bytes_and_notes(folder):
    one, three = (call(folder, f"thetalab predict model.npz long.csv --keep id --jobs {n}") for n in (1, 3))
    assert (one.stdout, one.stderr) == (three.stdout, three.stderr)
    assert "'gold' in 2 rows" in one.stderr
    assert one.stdout.splitlines()[-1].startswith("0109999,")


def test_evaluate_agrees_with_scikit_learn(folder):
    table = pd.read_csv(folder / "long.csv")
    table = table.join(thetalab.load(folder / "model.npz").predict(table))
    found = json.loads(call(folder, "thetalab evaluate model.npz long.csv --by metal --json").stdout)
    assert found["rows"] == len(table)
    assert found["scores"]["roc_auc"] == pytest.approx(roc_auc_score(table.sold, table.probability_yes), 1e-9)
    for group in found["by"]["metal"][:3]:
        own = table[table.metal == group["value"]]
        assert group["scores"]["f1"] == pytest.approx(f1_score(own.sold, own.prediction, pos_label="yes"))


def test_a_terminal_gets_a_bar(folder):
    ours, theirs = pty.openpty()
    command = ["thetalab", "predict", "model.npz", "long.csv", "-o", "shown.parquet"]
    with subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | {"TERM": "xterm"}, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
            while more := terminal.read(4096):
                shown += more
    assert process.returncode == 0
    assert re.search("Predicting.*100%", shown.decode())


def test_a_stopped_command_leaves_the_earlier_output(folder):
    (out := folder / "stopped").mkdir()
    (out / "out.csv").write_text("earlier")
    process = start(folder, "thetalab explain model.npz long.csv -o stopped/out.csv")
    wait_for(lambda: process.poll() is not None or any(each.stat().st_size for each in out.glob(".*")))
    process.terminate()
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert {each.name: each.read_text() for each in out.iterdir()} == {"out.csv": "earlier"}


def test_the_manual_scores_partitions_on_dask(folder, monkeypatch):
    from distributed import Client, LocalCluster

    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/scoring.md").read_text(), re.DOTALL)
    table = parts_table("binary", 600, seed=2).assign(
        id=np.arange(600), made=lambda own: pd.to_datetime(own.made)
    )
    (folder / "rows").mkdir()
    for at, part in enumerate([table[:0], table[:1], table[1:300], table[300:]]):
        part.to_parquet(folder / f"rows/{at}.parquet")
    monkeypatch.chdir(folder)
    with (
        LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        exec(snippet, {})
    found = pd.read_parquet(folder / "predictions").sort_values("id", ignore_index=True)
    expected = thetalab.load("model.npz").predict(table, keep=["id"])
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)
