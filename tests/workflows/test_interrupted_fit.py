import pytest
from driving import call, client_of
from trials import parts_table, saved

import thetalab
from thetalab.tracking.tracker import Tracker


@pytest.mark.slow
def test_a_fit_that_is_stopped_after_its_test_score_can_be_promoted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = Tracker.log

    def stopping_at_the_model(tracker, record):
        if record.model:
            raise KeyboardInterrupt
        log(tracker, record)

    monkeypatch.setattr(Tracker, "log", stopping_at_the_model)
    with pytest.raises(KeyboardInterrupt):
        thetalab.fit(saved(parts_table("binary"), tmp_path), "sold", models=["logistic"], jobs=1)

    printed = call(tmp_path, "thetalab promote --name parts").stdout
    assert "test rows were not scored again" in printed
    champion = client_of(tmp_path).get_model_version_by_alias("parts", "champion")
    assert champion.run_id[:8] in (tmp_path / printed.partition("Report: ")[2].strip()).read_text()
