import pytest
from trials import parts_table, saved

import thetalab


@pytest.mark.slow
def test_an_earlier_fit_in_the_folder_does_not_change_the_model(tmp_path, monkeypatch):
    """The earlier one leaves its trials in the cache, but not the predictions that a blend needs."""
    table, files = saved(parts_table("binary", 4500), tmp_path), []
    few = {"evaluation.curve_points": 0}
    for folder, searches in (("used", [["logistic"]]), ("new", [])):
        (tmp_path / folder).mkdir()
        monkeypatch.chdir(tmp_path / folder)
        for models in (*searches, ["logistic", "boosted_trees"]):
            model = thetalab.fit(table, "sold", models=models, effort="quick", jobs=1, set=few)
        model.save("model.npz")
        files.append((tmp_path / folder / "model.npz").read_bytes())
    assert "blend" in set(model.leaderboard["model"])
    assert files[0] == files[1]
