import sqlite3

import numpy as np
import pytest

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.workflows.outputs import require_harmless, require_page_or_nothing


@pytest.fixture
def folder(tmp_path):
    for name in (
        "params.yaml",
        "conf/config.yaml",
        "pipelines/configure.py",
        "in.csv",
        "kept.csv",
        "kept.csv.dvc",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("a,b\n")
    (tmp_path / "link.csv").symlink_to("in.csv")
    np.savez(tmp_path / "other.npz", a=[1])
    sqlite3.connect(tmp_path / "team.db").execute("CREATE TABLE runs (id)").connection.close()
    return tmp_path


@pytest.mark.parametrize(
    "name",
    [
        "in.csv",
        "link.csv",
        "kept.csv",
        "other.npz",
        "team.db",
        "mlflow.db",
        "mlartifacts/1/x",
        "params.yaml",
        "conf/x",
    ],
)
def test_what_is_precious_is_refused(folder, name):
    with pytest.raises(UserError, match="would overwrite"):
        require_harmless(folder / name, Project(folder, folder), [folder / "in.csv"])


def test_an_earlier_output_is_replaced_but_a_page_replaces_only_a_page(folder):
    out = folder / "out"
    out.write_text("prediction\n1\n")
    require_harmless(out, Project(folder, folder), [folder / "in.csv"])
    with pytest.raises(UserError, match="no web page"):
        require_page_or_nothing(out)
    out.write_text("<!DOCTYPE html>\n")
    require_page_or_nothing(out)
