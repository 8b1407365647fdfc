"""Where the tests find their data."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CASES = ROOT / "tests/cases"
OUTSIDE = Path(os.environ.get("THETALAB_TEST_DATA", ROOT.parent / "shared/data"))


def outside(name):
    """A public data file that may not be copied here. The calling test skips without it."""
    path = OUTSIDE / name
    if not path.exists():
        pytest.skip(f"{name} is not in {OUTSIDE}; set THETALAB_TEST_DATA")
    return path
