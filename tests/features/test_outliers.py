import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

import thetalab
from thetalab.data.dataset import load_dataset
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.features.matrices import Fold, fit_preprocessor
from thetalab.features.options import FeatureOptions, Formula, ScalingOptions
from thetalab.features.outliers import ordinary_range

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROWS = 600
QUICK = {"track": False, "jobs": 1, "models": ["linear"]}


def error_of(fitted):
    return root_mean_squared_error(fitted.y_new, Ridge(0.1).fit(fitted.X, fitted.y).predict(fitted.X_new))


@pytest.mark.parametrize("scaling", ["zscore", "mean", "max", "robust", "none"])
@pytest.mark.parametrize(("value", "count"), [(999999, 1), (4500, 3), (-9999, 9), (999, 120), (-200, 30)])
def test_outliers_are_named_and_leave_the_other_rows_as_well_predicted(prepare, rng, scaling, value, count):
    age = rng.integers(18, 80, ROWS).astype(float)
    y = age / 10 + rng.normal(size=ROWS)
    spoiled = np.where(np.arange(ROWS) < count, value, age)
    clean, fitted = (prepare({"age": column}, y, scaling=scaling) for column in (age, spoiled))
    assert error_of(fitted) < 1.03 * error_of(clean)
    assert f"{value} in {count} row" in fitted.notes
    assert fitted.names == ["age", f"age = {value}"][: 1 + (count > 1)]


def test_a_code_in_the_table_that_showed_the_fault(prepare):
    table = pd.read_csv(ROOT / "tests/faults/sentinel_minus9999.csv")
    table = table.sort_values("income", key=lambda income: income > 0, kind="stable")
    fitted = prepare(table.drop(columns="spend"), table.spend)
    assert "-9999 in 9 rows" in fitted.notes
    assert error_of(fitted) < 5.5  # The noise is 5.


def test_codes_and_missing_values_each_keep_their_own_meaning(prepare, rng):
    hours, state = rng.uniform(0, 60, 3000), rng.choice(4, 3000, p=[0.7, 0.1, 0.1, 0.1])
    y = np.choose(state, [hours / 6, -8, 20, 3]) + rng.normal(size=3000)
    assert error_of(prepare({"hours": np.choose(state, [hours, np.nan, 998, 999])}, y)) < 1.05


def test_a_negative_code_among_large_amounts(prepare, rng):
    income = np.append([-999, -999], rng.lognormal(10, 1, 300))
    assert "income = -999" in prepare({"income": income}, rng.normal(size=302)).names


def test_sites_in_alternate_rows_of_a_long_table_are_both_ordinary(prepare, rng):
    level = rng.normal(size=90_000) + np.arange(90_000) % 2 * 1000
    fitted = prepare({"level": level}, rng.normal(size=90_000), scaling="none")
    np.testing.assert_array_equal(fitted.X_new[:, 0], level[60_000:])


@pytest.mark.parametrize("typo", [100, 15_000])
def test_new_values_go_on_and_then_level_off_in_their_own_direction(prepare, rng, typo):
    area = np.append(typo, rng.uniform(50, 200, ROWS - 1))
    preprocessor = prepare({"area": area}, rng.normal(size=ROWS), scaling="none").preprocessor
    values = [-1e300, -9999, -5, 600, 800, 2500, 999999, 1e300]
    read = preprocessor.transform(pd.DataFrame({"area": values}))[:, 0]
    assert read[2:5].tolist() == values[2:5]
    assert (np.diff(read) > 0).all()
    assert np.abs(read).max() < 1100


def test_far_values_that_the_target_follows_stay_as_they_are(prepare, rng):
    seats = rng.integers(1, 20, ROWS).astype(float)
    seats[::100] = rng.integers(5000, 9000, 6)
    fitted = prepare({"seats": seats}, 3 * seats + rng.normal(size=ROWS))
    assert not fitted.notes
    assert error_of(fitted) < 2


@pytest.mark.parametrize("seed", range(20))
def test_the_top_of_a_heavy_tail_is_never_taken_for_a_middling_value(prepare, seed):
    rng = np.random.default_rng(seed)
    size = rng.lognormal(0, 2.5, ROWS)
    read = prepare({"size": size}, np.log(size) + rng.normal(0, 0.3, ROWS), scaling="none").X[:, 0]
    assert read[size[:400].argmax()] >= np.quantile(size[:400], 0.97)


def test_formulas_see_no_typo_unless_it_is_kept(prepare, rng):
    age = np.append(999999, rng.uniform(18, 80, ROWS - 1))
    squared = {"engineered": {"squared": Formula("power", ("age",), 2)}, "drop": ("age",), "scaling": "none"}
    y = np.append(0, rng.normal(size=ROWS - 1))
    assert prepare({"age": age}, y, **squared).X.max() < 80**2
    assert prepare({"age": age}, y, **squared, wild_cells="keep").X.max() == 999999**2


@pytest.mark.parametrize("folder", ["course", "nist"])
def test_no_published_example_has_an_outlier(folder):
    columns = [
        values for path in outside(folder).glob("*.csv") for values in pd.read_csv(path).to_numpy(float).T
    ]
    assert columns
    assert all(ordinary_range(values) == (values.min(), values.max()) for values in columns)


@pytest.mark.slow
def test_only_values_unlike_any_of_training_are_remarked_on(rng, caplog):
    amount = np.where(rng.random(900) < 0.03, rng.uniform(4000, 9000, 900), rng.uniform(5, 200, 900))
    table = pd.DataFrame({"amount": amount, "y": (amount > 1000) + rng.normal(0, 0.1, 900)})
    model = thetalab.fit(table, "y", **QUICK)
    caplog.clear()
    assert model.predict(pd.DataFrame({"amount": [5000.0, 8000, 1e6]})).prediction.between(0.7, 1.3).all()
    (note,) = caplog.messages
    assert "1 value far outside the usual range of 5" in note
    assert ": 1000000." in note


def test_a_held_out_typo_is_read_alike_whatever_its_target(rng):
    area = np.append(rng.uniform(50, 200, ROWS - 1), 999_999)
    for target in (0, 100, 200, 999_999):
        table = pd.DataFrame({"area": area, "y": np.append(area[:-1], target)})
        dataset = load_dataset(
            DataOptions(name="file", target=("y",), kinds={"y": "numeric"}), SplitOptions(), ROOT, table
        )
        train, held_out = np.arange(400), np.arange(400, ROWS)
        preprocessor = fit_preprocessor(
            dataset, train, FeatureOptions(), ScalingOptions("none"), sparse=False
        )
        read = Fold.of(dataset, preprocessor, train, held_out).val.X[:, 0]
        np.testing.assert_array_equal(read, np.append(area[400:-1], np.median(area[:-1])))
