import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from trials import configure, run_trial, saved

from thetalab.report import terminal


def test_a_run_shows_theta_the_final_cost_and_its_gradient_check(tmp_path, capsys):
    area = np.arange(50.0)
    path = saved(pd.DataFrame({"area": area, "price": 7.5 + 2.25 * area}), tmp_path)
    trial = run_trial(configure("regularization=none model.check_gradient=true", path, ["price"]))
    terminal.print_trial(trial)
    printed = capsys.readouterr().out
    assert "intercept 7.5, area 2.25" in printed
    assert float(re.search(r"final cost J is (\S+)\.\n", printed)[1]) == pytest.approx(0, abs=1e-9)
    assert "The gradient check passed" in printed


def test_a_run_with_costs_shows_its_threshold_and_what_it_saves(capsys):
    trial = run_trial(configure("evaluation.cost_fp=20 evaluation.cost_fn=180 evaluation.curve_points=0"))
    terminal.print_trial(trial)
    printed = capsys.readouterr().out
    assert f"from a probability of {trial.predictor.thresholds[0]:.3f}" in printed
    assert "less than flagging everyone" in printed
    assert "gradient check" not in printed


@pytest.mark.slow
def test_printing_imports_nothing_heavy():
    code = "import sys, thetalab.report.terminal; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {"hydra", "pydantic", "matplotlib", "jinja2", "scipy", "sklearn", "thetalab.training.result"}
    assert not heavy & set(imported.stdout.split())
