"""A tracking server and a Dask cluster, both on this machine."""

import json
import signal
import socket
from contextlib import ExitStack

import pytest
from driving import (
    assert_not_trained_again,
    call,
    client_of,
    end,
    family_in,
    finish,
    free_port,
    runs_in,
    serving,
    start,
    tracking_server,
    trained,
    wait_for,
)
from trials import configure, parts_table, run_trial, saved

pytestmark = pytest.mark.slow

PASSWORD = "s3cret-word"
NETWORKS = "data=wine model=network model.early_stopping=false model.seed="


def test_a_team_works_by_the_tracking_uri_alone_and_outlives_an_outage(tmp_path):
    server, mine, theirs = folders = [tmp_path / name for name in ("server", "mine", "theirs")]
    for folder in folders:
        folder.mkdir()
        saved(parts_table("binary"), folder)
    port = free_port()
    uri = {"MLFLOW_TRACKING_URI": f"http://team:{PASSWORD}@127.0.0.1:{port}"}
    sweep = "thetalab run -m --data table.csv --target sold regularization.strength=range(1,21)"

    with tracking_server(server, port) as process:
        sweeping = start(mine, sweep, **uri)
        wait_for(lambda: any(server.glob("mlartifacts/*/*")))
        end(process)
        outputs = [finish(sweeping)]
    assert "the next run logs them" in outputs[0].stderr
    kept = trained(mine)
    assert len(kept) == 20

    with tracking_server(server, port):
        outputs.append(call(mine, sweep, **uri))
        assert_not_trained_again(mine, kept)
        parent, children = family_in(f"http://127.0.0.1:{port}")
        assert [run.info.status for run in [parent, *children]] == ["FINISHED"] * 21

        for command in ("compare --json", "promote", "predict models:/table-sold@champion table.csv"):
            outputs.append(call(theirs, f"thetalab {command}", **uri))
        assert len(json.loads(outputs[-3].stdout)["runs"]) == 20
        assert outputs[-1].stdout.startswith("prediction,probability_no,probability_yes\n")
        assert sum("test_f1" in run.data.metrics for run in runs_in(f"http://127.0.0.1:{port}")) == 1

    assert not list(tmp_path.rglob("mlflow.db"))
    assert not any(PASSWORD in output.stdout + output.stderr for output in outputs)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_server_that_is_down_loses_nothing_and_what_is_deleted_stays_so(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"http://team:{PASSWORD}@127.0.0.1:{closed.getsockname()[1]}"
        done = call(tmp_path, "thetalab run data=iris", MLFLOW_TRACKING_URI=uri)
    assert done.stderr.count("does not answer") == 1
    assert PASSWORD not in done.stderr
    call(tmp_path, "thetalab compare")
    assert [run.info.run_name for run in runs_in(tmp_path)] == ["iris softmax"]

    client = client_of(tmp_path)
    client.delete_experiment(client.get_experiment_by_name("thetalab").experiment_id)
    call(tmp_path, "thetalab run data=wine")
    assert [run.info.run_name for run in runs_in(tmp_path)] == ["wine softmax"]


def test_a_cluster_gives_the_serial_numbers_though_the_worker_with_the_table_is_killed(tmp_path):
    far, port = tmp_path / "far", free_port()
    far.mkdir()
    address, quiet = (
        f"tcp://127.0.0.1:{port}",
        "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0",
    )
    with ExitStack() as stack:
        stack.enter_context(serving(far, f"dask scheduler --port {port} {quiet}", port))
        command = f"dask worker {address} --nthreads 1 --no-nanny {quiet}"
        only_holder = stack.enter_context(serving(far, command))
        sweeping = start(tmp_path, f"thetalab run -m {NETWORKS}range(10) --cluster {address}")
        wait_for(lambda: len(trained(tmp_path)) >= 2 or sweeping.poll() is not None)
        only_holder.send_signal(signal.SIGKILL)
        assert len(trained(tmp_path)) < 10
        stack.enter_context(serving(far, command))
        finish(sweeping)

    _, children = family_in(tmp_path)
    found = {int(run.data.params["model.seed"]): run.data.metrics["val_cost"] for run in children}
    serial = (run_trial(configure(f"{NETWORKS}{seed} evaluation.curve_points=0")) for seed in range(10))
    assert found == {seed: trial.outcome.val.scores["cost"] for seed, trial in enumerate(serial)}
    assert [path.name for path in far.iterdir()] == ["server.log"]


def test_a_password_in_a_cluster_address_is_not_repeated(tmp_path):
    command = f"thetalab run -m data=iris --cluster tcp://me:{PASSWORD}@127.0.0.1:{free_port()}"
    message = call(tmp_path, command, fails=True).stderr
    assert "tcp://HOST:PORT" in message
    assert PASSWORD not in message
