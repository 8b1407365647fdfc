import io
import json

import pandas as pd
import pytest
from driving import call, family_in, start
from finished import finished_model
from trials import parts_table, saved

import thetalab

pytestmark = pytest.mark.slow
MARKUP = "=<b>metal</b>"


@pytest.fixture
def folder(tmp_path):
    table = parts_table("regression", 400).rename(columns={"metal": MARKUP})
    finished_model(table, target=["price"]).save(tmp_path / "model.npz")
    new = parts_table("regression", 200, seed=1).rename(columns={"metal": MARKUP}).assign(note="=1+1")
    saved(new, tmp_path, "new.csv")
    saved(new.assign(weight=new.weight * 1000), tmp_path, "grams.csv")
    return tmp_path


def test_explain_and_ranges_from_the_shell(folder):
    model = thetalab.load(folder / "model.npz")
    assert json.loads(call(folder, "thetalab explain model.npz --json").stdout) == model.explain()
    call(folder, "thetalab explain model.npz new.csv -o reasons.csv --keep note")
    reasons = pd.read_csv(folder / "reasons.csv")
    named = pd.read_csv(io.StringIO(call(folder, "thetalab explain model.npz new.csv --top 4").stdout))
    assert f"'{MARKUP}" in named.filter(like="reason_").iloc[0].tolist()
    answers = pd.read_csv(
        io.StringIO(call(folder, "thetalab predict model.npz new.csv --interval 0.9").stdout)
    )
    assert list(answers) == ["prediction", "low", "high"]
    assert set(reasons.pop("note")) == {"'=1+1"}
    assert reasons.sum(axis=1).tolist() == pytest.approx(answers.prediction.tolist())
    assert "overwrite" in call(folder, "thetalab explain model.npz new.csv -o new.csv", fails=True).stderr


def test_drift_has_an_exit_code_of_its_own_and_a_page(folder):
    assert "No drift" in call(folder, "thetalab drift model.npz new.csv").stdout
    process = start(folder, "thetalab drift model.npz grams.csv --json -o drift.html")
    out, err = process.communicate()
    assert (process.returncode, json.loads(out)["drifted"]) == (3, ["weight"])
    assert "far outside the training range" in err
    page = (folder / "drift.html").read_text()
    assert page.count("<img") == 4
    assert "<b>metal" not in page
    assert call(folder, "thetalab drift model.npz new.csv -o grams.csv", fails=True).returncode == 1


def test_every_trial_of_a_sweep_can_be_explained(tmp_path):
    saved(parts_table("regression"), tmp_path)
    call(tmp_path, "thetalab run -m --data table.csv --target price regularization.strength=0.1,300")
    first, second = family_in(tmp_path)[1]
    for run in (first, second):
        assert (
            len(json.loads(call(tmp_path, "thetalab explain --json", run.info.run_id).stdout)["importance"])
            == 4
        )
