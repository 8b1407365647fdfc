import json

import pytest
from driving import call, commit
from trials import parts_table, saved

pytestmark = pytest.mark.slow


def test_experiments_run_right_after_init_and_a_setting_can_be_set_twice(tmp_path):
    saved(parts_table("binary"), tmp_path)
    call(tmp_path, "thetalab init project --data table.csv --target sold")
    project = tmp_path / "project"
    for strength in (10, 20):
        call(project, f"dvc exp run -S ++overrides.regularization.strength={strength} configure")
        assert (
            json.loads((project / "artifacts/config.json").read_text())["regularization"]["strength"]
            == strength
        )


@pytest.mark.parametrize("outer_dvc", [False, True])
def test_a_project_works_as_a_folder_of_a_larger_repository(tmp_path, outer_dvc):
    saved(parts_table("binary"), tmp_path)
    commit(tmp_path)
    call(tmp_path, "thetalab init models/sales --data table.csv --target sold")
    project = tmp_path / "models/sales"
    assert not (project / ".git").exists()
    if outer_dvc:
        (project / ".dvc").rename(tmp_path / ".dvc")
    commit(tmp_path)
    assert "models/sales/dvc.yaml" in call(tmp_path, "git ls-files").stdout
    call(project, "dvc exp run --temp" if outer_dvc else "dvc repro")
    assert len(json.loads(call(project, "thetalab compare --json").stdout)["runs"]) == 1
    assert not (tmp_path / "mlflow.db").exists()
