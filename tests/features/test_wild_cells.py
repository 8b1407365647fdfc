import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from thetalab.features.options import Formula
from thetalab.features.wild_cells import Fences

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 600


def error_of(fitted):
    return root_mean_squared_error(fitted.y_new, Ridge(0.1).fit(fitted.X, fitted.y).predict(fitted.X_new))


def wild_in(values):
    column = np.asarray(values, dtype=float).reshape(len(values), -1)
    return Fences.fit(column, None).find(column)


@pytest.mark.parametrize("scaling", ["zscore", "mean", "max", "robust", "none"])
@pytest.mark.parametrize(("value", "count"), [(999999, 1), (4500, 3), (-9999, 9), (999, 120), (-200, 30)])
def test_wild_cells_are_named_and_leave_the_other_rows_as_well_predicted(prepare, rng, scaling, value, count):
    age = rng.integers(18, 80, ROWS).astype(float)
    y = age / 10 + rng.normal(size=ROWS)
    spoiled = np.where(np.arange(ROWS) < count, value, age)
    clean, fitted = (prepare({"age": column}, y, scaling=scaling) for column in (age, spoiled))
    assert error_of(fitted) < 1.03 * error_of(clean)
    assert (
        f"'age' has values far from all its ordinary ones, read as gaps: {value} in {count} row"
        in fitted.notes
    )


def test_a_sentinel_in_the_table_that_showed_the_fault(prepare):
    table = pd.read_csv(ROOT / "tests/faults/sentinel_minus9999.csv")
    table = table.sort_values("income", key=lambda income: income > 0, kind="stable")
    fitted = prepare(table.drop(columns="spend"), table.spend)
    assert "-9999 in 9 rows" in fitted.notes
    assert error_of(fitted) < 5.5  # The noise is 5.


def test_new_rows_may_move_on_but_not_be_wild(prepare, rng):
    area = rng.uniform(50, 200, ROWS)
    preprocessor = prepare({"area": area}, area, scaling="none").preprocessor
    new = pd.DataFrame({"area": [600, 2500, -5, 999999, -999, 3e7]})
    median = np.median(area[:400])
    np.testing.assert_array_equal(preprocessor.transform(new)[:, 0], [600, 2500, -5, median, median, median])
    [note] = preprocessor.unseen_notes(new)
    assert "-999 in 1 row, 999999 in 1 row, 30000000 in 1 row" in note


def test_a_wild_cell_in_training_leaves_room_for_a_larger_house(prepare, rng):
    area = np.append(1500, rng.uniform(50, 200, ROWS - 1))
    preprocessor = prepare({"area": area}, rng.normal(size=ROWS), scaling="none").preprocessor
    X = preprocessor.transform(pd.DataFrame({"area": [800.0, 1500.0]}))
    assert X[0].tolist() == [800, 0]
    assert X[1, 1] == 1


def test_a_negative_sentinel_among_large_amounts(rng):
    income = np.append(rng.lognormal(10, 1, 300), [-999, -999])
    assert np.flatnonzero(wild_in(income)).tolist() == [300, 301]


@pytest.mark.parametrize("rows", [40, 1000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: rng.normal(size=size),
        lambda rng, size: rng.lognormal(0, 2.5, size),
        lambda rng, size: rng.pareto(1, size),
        lambda rng, size: rng.standard_cauchy(size),
        lambda rng, size: rng.zipf(2, size),
        lambda rng, size: rng.lognormal(7, 1.5, size) * (rng.random(size) < 0.05),
        lambda rng, size: rng.normal(2000, 10, size) * (rng.random(size) < 0.7),
    ],
    ids=["normal", "lognormal", "pareto", "cauchy", "zipf", "mostly zero", "partly zero"],
)
def test_honest_columns_are_left_alone(rng, draw, rows):
    assert wild_in(draw(rng, (rows, 300))).any(axis=0).mean() <= 0.01


def test_far_values_that_the_target_follows_are_real(prepare, rng):
    seats = rng.integers(1, 20, ROWS).astype(float)
    seats[::100] = rng.integers(5000, 9000, 6)
    fitted = prepare({"seats": seats}, 3 * seats + rng.normal(size=ROWS))
    assert not fitted.notes
    assert error_of(fitted) < 2


def test_formulas_see_the_gap_and_keeping_sees_the_value(prepare, rng):
    age = np.append(999999, rng.uniform(18, 80, ROWS - 1))
    squared = {"engineered": {"squared": Formula("power", ("age",), 2)}, "drop": ("age",), "scaling": "none"}
    y = rng.normal(size=ROWS)
    assert prepare({"age": age}, y, **squared).X.max() < 80**2
    assert prepare({"age": age}, y, **squared, wild_cells="keep").X.max() == 999999**2


@pytest.mark.parametrize("folder", ["course", "nist"])
def test_no_published_example_has_a_wild_cell(folder):
    tables = [pd.read_csv(path) for path in outside(folder).glob("*.csv")]
    assert tables
    assert not any(wild_in(table).any() for table in tables)
