"""The real commands, in processes of their own, and what they leave in MLflow."""

import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import psutil
import pytest
import warm
from outside import ROOT

from thetalab.tracking.store.worker import OFFLINE_MLFLOW

STORED = ROOT / "tests/stored"
PATIENCE = 240
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("MLFLOW_", "DVC_", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE"))
} | {
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    "OPENBLAS_NUM_THREADS": "1",
    "DVC_NO_ANALYTICS": "1",
    **{f"GIT_{role}_NAME": "thetalab tests" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "tests@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


def start(folder, command, *more, **environment):
    """`command` is split at spaces; `more` is passed as it is."""
    return subprocess.Popen(
        [*command.split(), *map(str, more)],
        cwd=folder,
        env=ENVIRONMENT | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def finish(process, fails=False):
    try:
        out, err = process.communicate(timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        end(process)
        raise
    assert bool(process.returncode) == fails, out + err
    assert "Traceback" not in err, err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


@cache
def warm_path():
    """A PATH on which `thetalab` and `dvc` start warm."""
    return os.pathsep.join([str(warm.start_programs(ENVIRONMENT | OFFLINE_MLFLOW)), ENVIRONMENT["PATH"]])


def call(folder, command, *more, fails=False, **environment):
    """`thetalab` and `dvc` start warm, unless they get a variable that a library might read as it loads."""
    if str(command).startswith(("thetalab", "dvc")) and environment.keys() <= {"MLFLOW_TRACKING_URI"}:
        environment["PATH"] = warm_path()
    return finish(start(folder, command, *more, **environment), fails)


def end(process):
    """Kill a process that a test started, with all that it started in turn."""
    with suppress(psutil.NoSuchProcess):
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(folder, command, port=None, **environment):
    with (folder / "server.log").open("a") as log:
        process = subprocess.Popen(
            command.split(),
            cwd=folder,
            env=ENVIRONMENT | OFFLINE_MLFLOW | environment,
            stdout=log,
            stderr=log,
        )

    def listening():
        assert process.poll() is None, (folder / "server.log").read_text()
        with socket.socket() as client:
            return port is None or client.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_for(listening)
        yield process
    finally:
        end(process)


def client_of(store):
    """`store` is a project's folder or a tracking URI."""
    from mlflow import MlflowClient

    return MlflowClient(store if isinstance(store, str) else f"sqlite:///{quote(str(store))}/mlflow.db")


def runs_in(store):
    """Newest first."""
    client = client_of(store)
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def family_in(store):
    """The store's one sweep, and its children."""
    runs = runs_in(store)
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    (parent_id,) = {child.data.tags["mlflow.parentRunId"] for child in children}
    return next(run for run in runs if run.info.run_id == parent_id), children


def trained(folder):
    """When each finished trial was written."""
    return {
        path.parent.name: path.stat().st_mtime_ns for path in folder.glob(".thetalab/results/*/result.npz")
    }


def assert_not_trained_again(folder, kept):
    """`kept` is what `trained` gave earlier. Only the winner is written again, with its explanation."""
    assert len(kept.items() - trained(folder).items()) <= 1


def copy_of_checkout(folder):
    """A new repository with this one's files as they are now, committed or not."""
    folder.mkdir(exist_ok=True)
    call(folder, "git init --quiet")
    # Through the new repository, since the checkout may be a download with none of its own.
    listed = call(
        ROOT, "git --work-tree . --git-dir", folder / ".git", "ls-files", "-zo", "--exclude-standard"
    )
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file() and name != "dvc.lock":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    commit(folder)
    return folder


def commit(folder):
    for command in ("git init --quiet", "git add --all", "git commit --quiet --no-gpg-sign --message Start"):
        call(folder, command)


def released_project(folder, release="0_1_0"):
    """Unpack the project that a release made, with its store, and return its root."""
    with tarfile.open(STORED / f"release_{release}/project.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "churn"


@contextmanager
def postgresql(password):
    """A new PostgreSQL server on 127.0.0.1, for the user `team`. Yields its port."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian[-1] if debian else None)
    if not initdb:
        pytest.skip("the test on PostgreSQL, which is not installed. Debian's package is `postgresql`.")
    programs, port = Path(initdb).resolve().parent, free_port()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with TemporaryDirectory() as folder:
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=team", "--pwfile=password", "--auth=scram-sha-256", "-EUTF8", "--no-sync")
        run("pg_ctl", "start", "--log=log", f"--options=-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield port
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def tracking_server(folder, port, backend="sqlite:///team.db"):
    settings = {"MLFLOW_BACKEND_STORE_URI": backend, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return serving(folder, f"mlflow server --host 127.0.0.1 --port {port} --workers 1", port, **settings)
