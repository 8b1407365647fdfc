"""The package as a user installs it, far from this checkout."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest
from driving import ENVIRONMENT, call, commit, copy_of_checkout, runs_in
from outside import CASES, ROOT

from thetalab.base.hashing import file_digest

pytestmark = pytest.mark.slow

(TABLE,) = (CASES / "12_awkward_names").iterdir()
TARGET = "Größe (m²)"


def lend_bytecode(environment):
    """Its libraries are those of this environment, so they need not be compiled again."""
    for cache in Path(sysconfig.get_path("purelib")).rglob("__pycache__"):
        if (copy := environment / cache.relative_to(sys.prefix)).parent.is_dir():
            shutil.copytree(cache, copy, dirs_exist_ok=True)


def test_a_project_from_the_wheel_reproduces_and_is_shared_through_a_remote(tmp_path):
    home = tmp_path / "mes données"
    source, scripts = copy_of_checkout(tmp_path / "source"), home / "env/bin"
    call(source, "uv build --wheel --out-dir", home)
    call(source, "uv export --frozen --no-emit-project --no-hashes -o", tmp_path / "locked.txt")
    call(home, "uv venv --seed env --python", sys.executable)
    (wheel,) = home.glob("*.whl")
    call(tmp_path, "uv pip install -c locked.txt --python", scripts / "python", wheel)
    lend_bytecode(home / "env")
    fresh = {"PATH": os.pathsep.join([str(scripts), ENVIRONMENT["PATH"]]), "PYTHONPATH": ""}

    project, other = home / "projet été", home / "copie"
    call(home, "thetalab init", project, "--data", TABLE, "--target", TARGET, **fresh)
    commit(project)
    call(project, "dvc repro", **fresh)
    assert runs_in(project)[0].data.metrics["val_r2"] > 0.8
    call(project, "dvc remote add --default shared", tmp_path / "remote", **fresh)
    commit(project)
    assert not call(project, "git ls-files -- data/*.csv artifacts mlflow.db").stdout
    call(project, "dvc push", **fresh)

    call(home, "python -m pip install --force-reinstall --no-deps", f"git+{source.as_uri()}", **fresh)
    call(home, "git clone", project, other)
    call(other, "dvc pull", **fresh)
    assert file_digest(other / "data" / TABLE.name) == file_digest(TABLE)
    assert "Running stage 'train'" not in call(other, "dvc repro", **fresh).stdout
    assert runs_in(other)[0].data.metrics["val_r2"] == runs_in(project)[0].data.metrics["val_r2"]
    call(home, "thetalab init empty", **fresh)
    assert (home / "empty/conf/search.yaml").exists()
    shutil.rmtree(home / "env")


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    assert "params.yaml" in call(tmp_path, "thetalab init .", fails=True).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_version_is_that_of_the_changelog(tmp_path):
    version = call(tmp_path, "thetalab --version").stdout.split()[-1]
    assert (ROOT / "CHANGELOG.md").read_text().split("## ")[1].split()[0] == version
