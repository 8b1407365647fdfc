import io
import json
import re
import shutil
from urllib.request import urlopen

import pandas as pd
import pytest
from driving import call, free_port, runs_in, serving, warm_path
from outside import ROOT

pytestmark = pytest.mark.slow


def test_the_tutorial_from_a_csv_to_a_served_model(tmp_path):
    text = (ROOT / "docs/tutorial.md").read_text()
    port = free_port()
    *steps, ui, promote, serve, request = re.findall(
        r"```sh\n(.*?)\n```", re.sub("500[01]", str(port), text), re.S
    )
    shutil.copy(ROOT / "examples/churn.csv", tmp_path)
    project = tmp_path / "churn"

    swept = call(tmp_path, "bash -ec", "\n".join(steps), PATH=warm_path())
    assert len(pd.read_csv(tmp_path / "predictions.csv")) == 1200
    assert len(pd.read_csv(tmp_path / "reasons.csv").filter(like="contribution_").columns) == 6
    assert "less than flagging everyone" in swept.stdout
    assert re.search(r"logistic regression, λ = 1 .* high bias", swept.stdout)
    with serving(project, ui, port), urlopen(f"http://127.0.0.1:{port}/health") as page:
        assert page.status == 200

    with (project / "params.yaml").open("a") as params:
        params.write("# A remark of ours.\n")
    assert not any("test_f1" in run.data.metrics for run in runs_in(project))
    assert "for the first time" in call(project, promote).stdout
    assert "A remark of ours." in (project / "params.yaml").read_text()
    (opened,) = (run for run in runs_in(project) if "test_f1" in run.data.metrics)
    assert (
        json.loads((project / "artifacts/metrics.json").read_text())["val_f1"]
        == opened.data.metrics["val_f1"]
    )

    with serving(project, f"env {serve}", port):
        served = pd.DataFrame(json.loads(call(project, "bash -c", request).stdout)["predictions"])
    rows = pd.DataFrame(json.loads(re.search("-d '(.*)'", request, re.S)[1])["dataframe_records"])
    rows.to_csv(tmp_path / "rows.csv", index=False)
    predicted = call(project, f"thetalab predict {opened.info.run_id}", tmp_path / "rows.csv").stdout
    pd.testing.assert_frame_equal(served, pd.read_csv(io.StringIO(predicted)))
    assert served.prediction.tolist() == ["yes", "no"]
