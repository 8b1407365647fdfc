import json
import sys

import nbformat
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from driving import call, runs_in
from nbclient import NotebookClient
from trials import parts_table, saved

import thetalab
from thetalab.base.errors import UserError

QUICK = {"models": ["logistic"], "track": False, "jobs": 1}


@pytest.fixture(scope="module")
def model():
    return thetalab.fit(parts_table("binary"), "sold", **QUICK)


def test_it_returns_what_load_does(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded, rows = thetalab.load(tmp_path / "model.npz"), parts_table("binary", seed=1)
    assert type(loaded) is type(model)
    assert loaded.scores == model.scores
    assert loaded.scores["test"]["score"] > 0.8
    assert loaded.leaderboard.val_log_loss.is_monotonic_increasing
    assert loaded.predict_proba(rows).columns.tolist() == ["no", "yes"]
    pd.testing.assert_frame_equal(loaded.predict(rows), model.predict(rows))
    assert len(repr(loaded).splitlines()) < 8


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas, saved])
def test_polars_arrow_and_a_path_give_the_same_model(model, convert, tmp_path):
    def converted(table):
        return saved(table, tmp_path) if convert is saved else convert(table)

    other, rows = (
        thetalab.fit(converted(parts_table("binary")), "sold", **QUICK),
        parts_table("binary", seed=1),
    )
    pd.testing.assert_frame_equal(other.predict(converted(rows)), model.predict(rows))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"modles": ["linear"]}, "Did you mean 'models'"),
        ({"cost_fp": 20}, "Give both"),
        ({"choose": "worst"}, "best, single, simplest"),
        ({"models": "forest"}, "no model=forest"),
    ],
)
def test_a_mistaken_keyword_is_named(keywords, message):
    with pytest.raises(UserError, match=message):
        thetalab.fit(parts_table("binary"), "sold", **QUICK | keywords)


@pytest.mark.slow
def test_it_logs_and_leaves_its_host_as_it_was(tmp_path):
    saved(parts_table("binary"), tmp_path)
    (tmp_path / "script.py").write_text(
        "import logging, os, pandas, sys, thetalab\n"
        "def state():\n"
        "    loggers = [logging.root, logging.getLogger('thetalab')]\n"
        "    return dict(os.environ), os.getcwd(), [(each.level, each.handlers[:]) for each in loggers]\n"
        "before = state()\n"
        "thetalab.fit(pandas.read_csv(sys.argv[1]), 'sold', models=['logistic'], jobs=int(sys.argv[2]))\n"
        "assert state() == before\n"
    )
    call(tmp_path, "python script.py table.csv 2")
    assert sum("test_f1" in run.data.metrics for run in runs_in(tmp_path)) == 1
    assert "models:/table-sold@champion" in call(tmp_path, "thetalab promote").stdout

    saved(parts_table("binary", seed=1), tmp_path, "other.csv")
    call(tmp_path, "python script.py other.csv 1")
    assert "Registered version 1 as models:/table-sold-" in call(tmp_path, "thetalab promote").stdout


@pytest.mark.slow
def test_a_jupyter_kernel_shows_a_summary_in_which_names_stay_text(tmp_path, monkeypatch):
    saved(parts_table("binary").rename(columns={"metal": "<b>metal"}), tmp_path)
    kernel = tmp_path / "jupyter/kernels/ours/kernel.json"
    kernel.parent.mkdir(parents=True)
    command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel.write_text(json.dumps({"argv": command, "display_name": "ours", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    cell = "import pandas, thetalab\nthetalab.fit(pandas.read_csv('table.csv'), 'sold', models=['logistic'])"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    NotebookClient(notebook, kernel_name="ours", resources={"metadata": {"path": tmp_path}}).execute()
    shown = notebook.cells[0].outputs[-1].data["text/html"]
    assert "F1" in shown
    assert "&lt;b&gt;metal" in shown
