"""Logged models, loaded and served by MLflow alone."""

import json
import sys
import textwrap
import urllib.error
import urllib.request
from importlib.metadata import packages_distributions
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from driving import STORED, call, free_port, released_project, serving

import thetalab
from thetalab.base.project import Project
from thetalab.tracking.records import Record
from thetalab.tracking.store.worker import OFFLINE_MLFLOW
from thetalab.tracking.tracker import Tracker

pytestmark = pytest.mark.slow

HEADER = " size ,fence,code,remark"
ROWS = f"{HEADER}\n3,None,007,sunny and quiet\n4,,7,damp walls\n5,Wood,007,\n"


def houses(rows=300):
    """The category `None` is worth more than a gap, and the code 007 more than the code 7."""
    random = np.random.default_rng(0)
    size = random.uniform(1, 9, rows).round(2)
    fence, code = random.choice(["None", "", "Wood"], rows), random.choice(["007", "7", "A1"], rows)
    words = ["sunny", "quiet", "damp", "walls", "and", "near", "the", "old", "park", "with", "large", "rooms"]
    remark = [" ".join(random.choice(words, 9)) for _ in range(rows)]
    price = 10 * size + 30 * (fence == "None") + 20 * (code == "007") + random.normal(0, 1, rows)
    price += [5 * text.count("sunny") for text in remark]
    return pd.DataFrame(
        dict(zip([*HEADER.split(","), "price"], [size, fence, code, remark, price], strict=True))
    )


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with `model.npz`, `rows.csv`, and the same model logged as `logged`."""
    home = tmp_path_factory.mktemp("serving")
    houses().to_csv(home / "houses.csv", index=False)
    (home / "rows.csv").write_text(ROWS)
    options = {"models": ["linear"], "kinds": {"code": "categorical"}, "track": False, "jobs": 1}
    thetalab.fit(home / "houses.csv", "price", **options).save(home / "model.npz")
    with Tracker(Project(home, home)) as tracker:
        tracker.log(Record("key", "houses", model="model.npz"))
    (folder,) = home.glob("mlartifacts/models/*/artifacts")
    folder.rename(home / "logged")
    return home


@pytest.fixture(scope="module")
def ask(home):
    """Post a body to `mlflow models serve`, and return the status and the JSON answer."""
    port = free_port()

    def post(body):
        is_csv = isinstance(body, str)
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations",
            (body if is_csv else json.dumps(body)).encode(),
            {"Content-Type": "text/csv" if is_csv else "application/json"},
        )
        try:
            response = urllib.request.urlopen(request)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, json.load(response)

    with serving(home, f"mlflow models serve -m logged --env-manager local --host 127.0.0.1 -p {port}", port):
        yield post


def records(text=ROWS):
    cells = pd.read_csv(StringIO(text), dtype=str, keep_default_na=False).to_dict("records")
    return [{name: value or None for name, value in row.items()} for row in cells]


def test_csv_and_json_get_the_files_answers(home, ask):
    expected = thetalab.load(home / "model.npz").predict(home / "rows.csv")["prediction"]
    assert expected.tolist() == pytest.approx([85, 40, 70], abs=8)
    tidy = records(ROWS.replace(" size ", "size"))
    split = {"columns": HEADER.split(","), "data": [list(row.values()) for row in records()]}
    by_column = {name: [row[name] for row in tidy] for name in tidy[0]}
    others = [{"inputs": tidy}, {"instances": tidy}, {"inputs": by_column}, {"inputs": split["data"]}]
    for body in (ROWS, {"dataframe_records": records()}, {"dataframe_split": split}, *others):
        status, answer = ask(body)
        assert status == 200, answer
        assert [row["prediction"] for row in answer["predictions"]] == pytest.approx(expected.tolist())


def test_inputs_that_make_no_table_are_refused(ask):
    for inputs in (["sunny", "damp"], {"size": [3, 4], "fence": ["Wood"]}):
        status, answer = ask({"inputs": inputs})
        assert status == 400
        assert "do not make a table" in answer["message"]


def test_the_interval_param_adds_a_range(home, ask):
    expected = thetalab.load(home / "model.npz").predict(home / "rows.csv", interval=0.8)
    _, answer = ask({"dataframe_records": records(), "params": {"interval": 0.8}})
    assert list(expected) == ["prediction", "low", "high"]
    pd.testing.assert_frame_equal(pd.DataFrame(answer["predictions"]), expected)
    assert ask({"dataframe_records": records(), "params": {"interval": 80}})[0] == 400


def test_the_top_param_adds_the_reasons(home, ask):
    model = thetalab.load(home / "model.npz")
    expected = pd.concat([model.predict(home / "rows.csv"), model.explain(home / "rows.csv", top=2)], axis=1)
    _, answer = ask({"dataframe_records": records(), "params": {"top": 2}})
    pd.testing.assert_frame_equal(pd.DataFrame(answer["predictions"]), expected)
    assert "fence" in expected.loc[0, ["reason_1", "reason_2"]].tolist()
    status, answer = ask({"dataframe_records": records(), "params": {"top": 9}})
    assert status == 400
    assert "4 columns" in answer["message"]


def test_a_bad_value_is_named_and_a_far_one_is_logged(home, ask):
    bad = ROWS.replace("\n4,", "\nlarge,")
    for body in (bad, {"dataframe_records": records(bad)}):
        status, answer = ask(body)
        cause = answer["message"].partition("\nError: ")[2]
        assert status == 400
        assert "size" in cause
        assert "large" in cause
    assert ask(ROWS.replace("\n4,", "\n4000000,").replace("Wood", "Glass"))[0] == 200
    log = (home / "server.log").read_text()
    assert "Glass" in log
    assert "4000000" in log


def run_python(folder, code, *arguments):
    return call(folder, sys.executable, "-c", textwrap.dedent(code), *arguments, **OFFLINE_MLFLOW).stdout


def test_loading_leaves_the_host_alone_and_needs_only_the_requirements(home):
    code = """
        import builtins, json, logging, os, sys, mlflow.pyfunc, pandas
        imported, real_import = set(), builtins.__import__

        def noting(name, caller=None, scope=None, fromlist=(), level=0):
            # A library's C code imports in the name of whoever called it, and alone passes a list.
            if (caller or {}).get("__name__", "").startswith("thetalab") and fromlist != []:
                imported.add(name.partition(".")[0])
            return real_import(name, caller, scope, fromlist, level)

        builtins.__import__ = noting
        state = lambda: (dict(os.environ), os.getcwd(), logging.root.handlers[:], logging.root.level)
        before = state()
        model = mlflow.pyfunc.load_model("logged")
        for rows in (model.input_example, open("rows.csv")):
            model.predict(rows)
        assert "reason_1" in model.predict(model.input_example, {"top": 1})
        assert state() == before
        assert "thetalab" not in sys.modules
        print(json.dumps([name for name in imported - sys.stdlib_module_names if "thetalab_" not in name]))
        import thetalab
        print(thetalab.__file__)
    """
    imported, installed = run_python(home, code).splitlines()
    assert installed == thetalab.__file__
    required = {line.partition("==")[0] for line in (home / "logged/requirements.txt").read_text().split()}
    providers = packages_distributions()
    assert "numpy" in json.loads(imported)
    assert [name for name in json.loads(imported) if not required & set(providers[name])] == []


@pytest.mark.parametrize("order", ["old new", "new old", "thetalab old new"])
def test_models_of_two_releases_load_side_by_side(order, home, tmp_path):
    old = released_project(tmp_path) / "mlartifacts/models/m-23a412c948774e8b872f3101076f836d/artifacts"
    code = """
        import json, sys, mlflow.pyfunc, pandas
        order, old, old_rows = sys.argv[1:]
        if "thetalab" in order:
            import thetalab
        folders = {"old": old, "new": "logged"}
        models = {name: mlflow.pyfunc.load_model(folders[name]) for name in order.split() if name in folders}
        assert "thetalab" not in order or not any(entry.startswith(old) for entry in sys.path)
        rows = pandas.read_csv("rows.csv", dtype=str, keep_default_na=False)
        print(models["old"].predict(pandas.read_csv(old_rows))["probability_yes"].tolist())
        print(models["new"].predict(rows)["prediction"].tolist())
    """
    release = STORED / "release_0_1_0"
    by_old, by_new = map(json.loads, run_python(home, code, order, old, release / "rows.csv").splitlines())
    assert by_old == pytest.approx(pd.read_csv(release / "champion.csv")["probability_yes"].tolist())
    expected = thetalab.load(home / "model.npz").predict(home / "rows.csv")
    assert by_new == pytest.approx(expected["prediction"].tolist())
