"""A blend does what its members have in common once, and goes through long tables in blocks."""

import tracemalloc
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from trials import configure, parts_table, run_trial, saved

from thetalab.base.codec import decode, encode
from thetalab.data.files.sources import table_source
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import CategoryEncoder
from thetalab.features.numbers import NumberEncoder
from thetalab.features.scaling import Scaler
from thetalab.features.shared_frame import MOST_SHARED_ROWS, first_equal

FOLDS = 2
# The first two have the same matrix, and the third has the same encoders but scales in its own way.
MEMBERS = ["model=auto", "model=boosted_trees model.rounds=5", "model=auto scaling=robust"]


@pytest.fixture(scope="module")
def blend(tmp_path_factory):
    """As from a file, in which each member has a copy of its own."""
    path = saved(parts_table("regression"), tmp_path_factory.mktemp("parts"))
    words = f"evaluation.curve_points=0 evaluation.folds={FOLDS} training.bagging=true"
    parts = [run_trial(configure(f"{own} {words}", path, "price")).predictor for own in MEMBERS]
    whole = parts[0].only([decode(encode(member)) for part in parts for member in part.members])
    assert len(whole.members) == FOLDS * len(MEMBERS)
    return whole


def typed_rows(blend, rows):
    table = parts_table("regression", rows, seed=1).astype({"made": str})
    table.loc[::7, "metal"] = "gold"
    return read_like(table_source(table), blend.formats, blend.layout, ReadOptions()).frame


@pytest.mark.parametrize(("rows", "blocks"), [(1, 1), (300, 1), (MOST_SHARED_ROWS + 1, 2)])
def test_equal_encoders_and_matrices_are_worked_out_once_for_each_fold(blend, monkeypatch, rows, blocks):
    frame, calls = typed_rows(blend, rows), Counter()

    def count(kind, name):
        method = getattr(kind, name)
        monkeypatch.setattr(kind, name, lambda *given: (calls.update([kind]), method(*given))[1])

    encoders = NumberEncoder, CategoryEncoder, DateEncoder
    for kind in encoders:
        count(kind, "encode")
    count(Scaler, "apply")
    blend.outputs(frame)
    assert calls == dict.fromkeys(encoders, FOLDS * blocks) | {Scaler: 2 * FOLDS * blocks}


def test_a_row_gets_the_average_of_the_members_alone_whatever_rows_come_with_it(blend):
    frame = typed_rows(blend, 2 * MOST_SHARED_ROWS + 5)
    expected = sum(
        each.weight * each.model.predict(each.preprocessor.transform(frame)) for each in blend.members
    )
    for rows in (slice(None), slice(7, 8), slice(None, None, -90)):
        np.testing.assert_allclose(blend.outputs(frame[rows]), expected[rows], rtol=1e-12)


def test_more_rows_take_no_more_memory_than_their_outputs(blend):
    short = typed_rows(blend, 2 * MOST_SHARED_ROWS)
    long, peaks = pd.concat([short] * 8), []
    blend.outputs(short)
    for frame in (short, long):
        tracemalloc.start()
        outputs = blend.outputs(frame)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 3 * outputs.nbytes


def test_encoders_that_differ_in_one_figure_or_in_an_order_are_not_shared(blend):
    encoders = {type(each): each for each in blend.members[0].preprocessor.encoding.encoders}
    numbers, dates = encoders[NumberEncoder], encoders[DateEncoder]
    others = [
        replace(numbers, medians=np.nextafter(numbers.medians, np.inf)),
        replace(dates, medians=dict(reversed(dates.medians.items()))),
    ]
    assert all(first_equal(each, [numbers, dates]) is each for each in others)
    assert first_equal(decode(encode(dates)), [numbers, dates]) is dates
