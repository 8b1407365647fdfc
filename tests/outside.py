"""Where the tests find their data."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests/cases"
OUTSIDE = Path(os.environ.get("THETALAB_TEST_DATA", ROOT.parent / "shared/data"))
NO_OUTSIDE_DATA = (
    "the tests on outside data, among them those of published values. Set THETALAB_TEST_DATA to its folder."
)


def outside(name):
    """A public data file that may not be copied here. Without their folder, the calling test skips."""
    if not OUTSIDE.is_dir():
        pytest.skip(NO_OUTSIDE_DATA)
    path = OUTSIDE / name
    if not path.exists():
        pytest.fail(f"{name} is missing from {OUTSIDE}.")
    return path
