import subprocess
import sys

import numpy as np
import pytest

from thetalab.report import plots
from thetalab.report.canvas import house_style
from thetalab.report.content import ValidationCurve

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("file_format", "signature"), [("png", b"\x89PNG"), ("svg", b"<?xml")])
@pytest.mark.parametrize("values", [[1.0], np.geomspace(1e-4, 1e4, 20), range(12), ["a", "日本語" * 9]])
def test_a_validation_curve_is_a_file_of_its_own(values, file_format, signature):
    errors = np.geomspace(1, 1000, len(values)).tolist()
    curve = ValidationCurve("λ", list(values), errors, errors)
    assert plots.validation_curve_image(curve, "rmse", file_format).startswith(signature)


@pytest.mark.parametrize(("metric", "best"), [("rmse", "0"), ("f1", "10")])
def test_the_ring_is_on_the_best_setting(metric, best):
    with house_style():
        axes = plots.validation_curve(ValidationCurve("λ", [10, 0, 0.1], [1, 1, 1], [0.9, 0.2, 0.5]), metric)
    names = [label.get_text() for label in axes.get_xticklabels()]
    assert names == ["0", "0.1", "10"]
    assert names[axes.lines[-1].get_xdata()[0]] == best


def test_filling_a_report_imports_nothing_heavy():
    code = "import sys, thetalab.report.content; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"matplotlib", "jinja2", "pandas", "scipy", "sklearn"} & set(imported.stdout.split())
