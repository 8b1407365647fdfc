import os
import signal

import pytest
from driving import (
    assert_not_trained_again,
    call,
    client_of,
    family_in,
    finish,
    runs_in,
    start,
    trained,
    wait_for,
    warm_path,
)
from trials import parts_table, saved

pytestmark = pytest.mark.slow

TRIALS = 12
SWEEP = f"thetalab run -m data=wine model=network model.early_stopping=false model.seed=range({TRIALS})"


def interrupt(folder, command, moment, how, **environment):
    """As a terminal or `kill` would. Returns the trials that were finished by then."""
    process = start(folder, command, **environment)
    wait_for(lambda: moment() or process.poll() is not None)
    os.killpg(process.pid, how)
    finish(process, fails=True)
    return trained(folder)


def assert_whole(folder, final_models=0):
    _, children = family_in(folder)
    assert len(runs_in(folder)) == 1 + final_models + len(
        {run.data.tags["thetalab.identity"] for run in children}
    )
    assert {run.info.status for run in runs_in(folder)} == {"FINISHED"}
    assert all("val_f1" in run.data.metrics for run in children)
    assert not list(folder.glob(".thetalab/outbox/**/*.json"))
    return children


def test_a_sweep_killed_again_and_again_is_finished_by_the_same_command(tmp_path):
    kept = interrupt(tmp_path, SWEEP, lambda: len(trained(tmp_path)) >= 2, signal.SIGKILL)
    assert len(kept) < TRIALS
    # With no store and no cached empty one, the next kill meets MLflow making its tables.
    for path in tmp_path.glob("mlflow.db*"):
        path.unlink()
    no_cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    kept |= interrupt(tmp_path, SWEEP, (tmp_path / "mlflow.db").exists, signal.SIGKILL, **no_cache)
    kept |= interrupt(tmp_path, SWEEP, lambda: any(tmp_path.glob("mlartifacts/*")), signal.SIGKILL)
    call(tmp_path, SWEEP)
    assert_not_trained_again(tmp_path, kept)
    assert len(assert_whole(tmp_path)) == TRIALS


def test_ctrl_c_keeps_the_trials_of_a_fit_and_leaves_no_run_running(tmp_path):
    saved(parts_table("binary"), tmp_path)
    command = "thetalab fit table.csv --target sold --models logistic,network"
    kept = interrupt(tmp_path, command, lambda: len(trained(tmp_path)) >= 2, signal.SIGINT)
    parent, children = family_in(tmp_path)
    assert parent.info.status == "KILLED"
    assert {run.info.status for run in children} == {"FINISHED"}
    assert not (tmp_path / "result").exists()

    call(tmp_path, command)
    assert_not_trained_again(tmp_path, kept)
    assert len(assert_whole(tmp_path, final_models=1)) == len(trained(tmp_path)) - 1


def test_a_killed_repro_is_finished_by_the_next(tmp_path):
    saved(parts_table("binary"), tmp_path)
    call(tmp_path, "thetalab init . --data table.csv --target sold")
    interrupt(tmp_path, "dvc repro", (tmp_path / "artifacts/matrices").exists, signal.SIGKILL)
    interrupt(tmp_path, "dvc repro", lambda: any(tmp_path.glob("mlartifacts/*")), signal.SIGKILL)
    assert "Running stage 'train'" not in call(tmp_path, "dvc repro").stdout
    assert [run.info.status for run in runs_in(tmp_path)] == ["FINISHED"]


def test_four_commands_at_once_and_then_a_move(tmp_path):
    old, new = tmp_path / "old", tmp_path / "déplacé ici"
    old.mkdir()
    table = saved(parts_table("binary"), tmp_path)
    command = f"thetalab run --data {table} --target sold regularization.strength="
    for process in [start(old, f"{command}{strength}", PATH=warm_path()) for strength in (1, 1, 2, 3)]:
        finish(process)

    old.rename(new)
    call(new, "thetalab promote --name moved")
    assert call(new, "thetalab predict models:/moved@champion", table).stdout.count("\n") == 241
    runs = runs_in(new)
    assert [run.info.status for run in runs] == ["FINISHED"] * 3
    assert all(len(client_of(new).list_artifacts(run.info.run_id)) == 3 for run in runs)
    assert not old.exists()
