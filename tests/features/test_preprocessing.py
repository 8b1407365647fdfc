import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import MaxAbsScaler, PolynomialFeatures, RobustScaler, StandardScaler

from thetalab.base.errors import UserError
from thetalab.data.options import ReadOptions
from thetalab.data.reading import read_table
from thetalab.features.options import FeatureOptions, Formula, ScalingOptions
from thetalab.features.preprocessor import Preprocessor

NUMBERS = pd.DataFrame(
    np.random.default_rng(0).normal([5, -300, 0], [1, 50, 0.01], (80, 3)), columns=list("abc")
)


@pytest.fixture
def fitted(tmp_path):
    def fit(frame, scaling="none", **features):
        frame.to_csv(tmp_path / "table.csv", index=False)
        table = read_table(tmp_path / "table.csv", ReadOptions())
        options = scaling if isinstance(scaling, ScalingOptions) else ScalingOptions(scaling)
        Y = np.zeros((len(frame), 1))
        preprocessor = Preprocessor.fit(
            table.frame,
            table.formats,
            FeatureOptions(**features),
            options,
            task="regression",
            Y=Y,
            other_columns=["sold"],
        )
        return preprocessor, preprocessor.transform(table.frame)

    return fit


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("zscore", StandardScaler().fit_transform(NUMBERS)),
        ("max", MaxAbsScaler().fit_transform(NUMBERS)),
        ("mean", (NUMBERS - NUMBERS.mean()) / (NUMBERS.max() - NUMBERS.min())),
        ("none", NUMBERS),
        (ScalingOptions(ddof=1), (NUMBERS - NUMBERS.mean()) / NUMBERS.std()),
    ],
)
def test_scalings(fitted, scaling, expected):
    np.testing.assert_allclose(fitted(NUMBERS, scaling)[1], expected, atol=1e-9)


def test_polynomial_terms_are_made_first_and_scaled_once(fitted):
    terms = PolynomialFeatures(3, include_bias=False).fit_transform(NUMBERS)
    _, X = fitted(NUMBERS, "zscore", name="polynomial", degree=3)
    np.testing.assert_allclose(X, StandardScaler().fit_transform(terms), atol=1e-8)


def test_polynomial_without_interactions(fitted):
    _, X = fitted(NUMBERS, name="polynomial", degree=2, interactions=False)
    np.testing.assert_allclose(X, np.hstack([NUMBERS, NUMBERS**2]))


def test_a_polynomial_blow_up_is_refused_with_its_size(fitted):
    with pytest.raises(UserError, match=r"GB of memory.*features\.degree"):
        fitted(NUMBERS, name="polynomial", degree=5000)


def test_piecewise_features_run_between_the_quantiles_and_add_up_to_the_column(fitted):
    column = pd.DataFrame({"x": np.arange(101.0) ** 2 / 7})
    preprocessor, pieces = fitted(column, name="piecewise", knots=5)
    (knots,) = preprocessor.expansion.knots
    np.testing.assert_allclose(knots, np.quantile(column, [0, 0.25, 0.5, 0.75, 1]))
    np.testing.assert_allclose(pieces @ np.diff(knots), column.x, atol=1e-9)
    assert (preprocessor.transform(pd.DataFrame({"x": [1e4]})) == 1).all()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (Formula("product", ("a", "B", "c")), NUMBERS.prod(axis=1)),
        (Formula("ratio", ("a", "b")), NUMBERS.a / NUMBERS.b),
        (Formula("power", ("b",), 3), NUMBERS.b**3),
        (Formula("sqrt", ("a",)), np.sqrt(NUMBERS.a)),
        (Formula("log", ("a",)), np.log(NUMBERS.a)),
    ],
)
def test_engineered_columns(fitted, formula, expected):
    _, X = fitted(NUMBERS, engineered={"new": formula}, drop=("a", "b", "c"))
    np.testing.assert_allclose(X[:, 0], expected, rtol=1e-9)


def test_an_undefined_engineered_value_is_missing_and_counted(fitted):
    preprocessor, X = fitted(NUMBERS, engineered={"new": Formula("log", ("c",))}, keep=("a",))
    np.testing.assert_array_equal(X[:, -1], NUMBERS.c <= 0)
    assert f"undefined in {(NUMBERS.c <= 0).sum()} training rows" in preprocessor.notes[0]


def test_a_misspelt_column_gets_the_nearest_name(fitted):
    with pytest.raises(UserError, match="'length'"):
        fitted(NUMBERS.rename(columns={"a": "length"}), drop=("lenght",))


def test_a_missing_value_becomes_the_median_and_a_flag(fitted):
    _, X = fitted(pd.DataFrame({"x": [1.5, None, 2.5, 10.5], "y": [0.5, 1, 2, 3]}), keep=("x",))
    np.testing.assert_array_equal(X, [[1.5, 0], [2.5, 1], [2.5, 0], [10.5, 0]])


def test_rare_categories_share_one_flag(fitted):
    _, X = fitted(pd.DataFrame({"metal": ["tin"] * 70 + ["zinc"] * 46 + ["gold", "gold", "lead", "iron"]}))
    np.testing.assert_array_equal(X.sum(axis=0), [70, 46, 4])


def test_dates_become_calendar_features(fitted):
    moments = pd.Series(pd.date_range("2023-12-25", periods=60, freq="7h"))
    preprocessor, X = fitted(pd.DataFrame({"when": moments}))
    names = [feature.name.removeprefix("when: ") for feature in preprocessor.features]
    features = dict(zip(names, X.T, strict=True))
    np.testing.assert_allclose(features["weekday"], moments.dt.day_of_week)
    np.testing.assert_allclose(features["hour"], moments.dt.hour, atol=1e-6)
    np.testing.assert_allclose(features["day of month"], moments.dt.day)


def test_useless_columns_are_left_out_and_named(fitted):
    table = NUMBERS.assign(customer_id=[f"C{number:04}" for number in range(80)], country="NZ")
    preprocessor, X = fitted(table)
    assert X.shape == (80, 3)
    assert preprocessor.notes == ["Left out as identifiers: customer_id.", "Left out as constant: country."]


def test_robust_scaling_is_softly_clipped(fitted):
    scaled = RobustScaler().fit_transform(NUMBERS)
    np.testing.assert_allclose(fitted(NUMBERS, "robust")[1], scaled / np.sqrt(1 + scaled**2 / 9), atol=1e-9)


def test_softening_leaves_the_bulk_as_it_is_and_keeps_the_order_of_a_tail(fitted):
    column = pd.DataFrame({"x": np.exp(np.linspace(0, 30, 300) ** 2 / 100)})
    plain, soft = (fitted(column, ScalingOptions(soften=soften))[1][:, 0] for soften in (False, True))
    np.testing.assert_array_equal(soft[plain < 2.5], plain[plain < 2.5])
    assert (np.diff(soft) > 0).all()
    assert soft.max() < 5.5 < plain.max()


def test_robust_scaling_of_a_column_that_is_mostly_zero(fitted):
    preprocessor, _ = fitted(pd.DataFrame({"claim": [0.0] * 95 + [10.5, 20, 30, 40, 90]}), "robust")
    assert (preprocessor.centre[0], preprocessor.spread[0]) == (0, 30)


def test_raw_columns_beside_their_piecewise_features(fitted):
    parts = [fitted(NUMBERS, "zscore", **options)[1] for options in ({}, {"name": "piecewise"})]
    np.testing.assert_allclose(
        fitted(NUMBERS, "zscore", name="piecewise", keep_raw=True)[1], np.hstack(parts)
    )


MIXED = pd.DataFrame(
    {
        "plan": ["annual", "monthly", "annual", None] * 5,
        "fee": [9.5, None, 20, 12.5] * 5,
        "since": pd.date_range("2024-01-01", periods=20, freq="D"),
        "months": [1.0, 5, 3, 8, 2] * 4,
    }
)


def test_every_feature_has_a_name_and_its_source_columns(fitted):
    total = {"total": Formula("product", ("fee", "months"))}
    preprocessor, X = fitted(MIXED, "zscore", name="polynomial", engineered=total, drop=("since",))
    features = {feature.name: feature.columns for feature in preprocessor.features}
    values = dict(zip(features, (X * preprocessor.spread + preprocessor.centre).T, strict=True))
    fee = MIXED.fee.fillna(12.5)
    expected = {
        "fee²": (("fee",), fee**2),
        "fee × months": (("fee", "months"), fee * MIXED.months),
        "total is missing": (("fee", "months"), MIXED.fee.isna()),
        "plan = annual": (("plan",), MIXED.plan == "annual"),
        "plan is missing": (("plan",), MIXED.plan.isna()),
    }
    for name, (columns, column) in expected.items():
        assert features[name] == columns
        np.testing.assert_allclose(values[name], column.astype(float), atol=1e-9)


def test_features_keep_the_order_of_the_table(fitted):
    sources = [feature.columns[0] for feature in fitted(MIXED)[0].features]
    assert sources == ["fee", *["since"] * 4, "months", *["plan"] * 3, "fee"]


def test_new_rows_may_have_other_columns_in_any_order(fitted):
    preprocessor, X = fitted(NUMBERS)
    np.testing.assert_allclose(preprocessor.transform(NUMBERS[["c", "a", "b"]].assign(note="x")), X)


def test_the_target_may_be_dropped_and_that_changes_nothing(fitted):
    assert fitted(NUMBERS, drop=("Sold",))[1].shape == NUMBERS.shape
