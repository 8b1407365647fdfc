"""Totals over an exposure, and the losses for counts and claims, against statsmodels and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from finished import BAGGED, COMPOSER, finished_model, model_and_dataset, normal_table
from sklearn.metrics import mean_tweedie_deviance
from trials import overrides_from

import thetalab
from thetalab.base.errors import UserError
from thetalab.data.options import ReadOptions
from thetalab.evaluation.balance import balances, lift
from thetalab.evaluation.predictions import Predictions
from thetalab.monitor.evaluation import evaluate_table
from thetalab.postprocess.blend_weights import blend_weights
from thetalab.resampling import TRAIN
from thetalab.training import Workbench, ingest, run_trials

LOG = sm.families.links.Log()
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
EXPOSED = "data.exposure=years"


def policies(loss, rows=900, seed=0):
    """The number of claims, their cost, or an amount that is never 0."""
    random = np.random.default_rng(seed)
    age, urban, years = random.normal(size=rows), random.integers(0, 2, rows), random.uniform(0.1, 2, rows)
    expected = years * np.exp(-0.5 + 0.5 * age - 0.4 * urban)
    claims = random.poisson(expected)
    totals = {
        "poisson": claims,
        "tweedie": random.gamma(2 * claims, 700),
        "gamma": random.gamma(1.5, 1000 * expected),
    }
    return pd.DataFrame({"age": age, "urban": urban, "years": years, "y": totals[loss]})


def result_of(table, words):
    config = COMPOSER.compose({"data": "file", "data.target": ["y"]} | overrides_from(words))
    return run_trials([config], Workbench(ingest(config, COMPOSER.project, table)), curves=False)[0].outcome


@pytest.fixture(scope="module")
def premium():
    return finished_model(policies("tweedie", 3000), EXPOSED)


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("loss", "power"), [*POWERS.items(), ("tweedie", 1.2)])
def test_coefficients_and_their_errors_are_those_of_statsmodels_with_an_offset(loss, power, weighted):
    table = policies(loss).assign(w=np.random.default_rng(1).integers(1, 5, 900))
    words = f"{EXPOSED} regularization=none {'data.weight=w' if weighted else 'features.drop=[w]'}"
    model, dataset = model_and_dataset(table, words + " model.power=1.2" * (power == 1.2))
    rows = table.iloc[dataset.rows(TRAIN)]
    family = sm.families.Poisson() if power == 1 else sm.families.Tweedie(LOG, power)
    X, weights = sm.add_constant(rows[["age", "urban"]]), rows.w if weighted else None
    glm = sm.GLM(rows.y, X, family, offset=np.log(rows.years), var_weights=weights)
    theirs = glm.fit(tol=1e-12, cov_type="HC0" if weighted else "nonrobust")
    found = {each["feature"]: each for each in model.explain()["coefficients"]}
    ours = pd.DataFrame([found[name] for name in ("intercept", "age", "urban")])
    assert len(found) == 3
    np.testing.assert_allclose(ours.value, theirs.params, atol=1e-4)
    small_sample = np.sqrt(len(rows) / (len(rows) - 3)) if weighted else 1
    np.testing.assert_allclose(ours.standard_error, theirs.bse * small_sample, rtol=1e-3)
    balance = np.average(rows.y, weights=weights) / np.average(theirs.mu, weights=weights)
    np.testing.assert_allclose(model.predict(rows).prediction, balance * theirs.mu, rtol=1e-3)


def test_the_stated_formula_gives_the_predictions(premium):
    findings, rows = premium.explain(), policies("tweedie", 20, seed=1).clip(upper=2)
    values = {each["feature"]: each["value"] for each in findings["coefficients"]}
    column, factor = findings["score"].removeprefix("log(prediction / ").removesuffix(")").split(" / ")
    score = values["intercept"] + values["age"] * rows.age + values["urban"] * rows.urban
    expected = rows[column] * float(factor) * np.exp(score)
    np.testing.assert_allclose(premium.predict(rows).prediction, expected, rtol=1e-4)


def test_without_balance_the_predictions_are_the_fits_own():
    table = policies("gamma")
    model, dataset = model_and_dataset(table, f"{EXPOSED} regularization=none training.balance=false")
    rows = table.iloc[dataset.rows(TRAIN)]
    glm = sm.GLM(rows.y, sm.add_constant(rows[["age", "urban"]]), sm.families.Gamma(LOG), exposure=rows.years)
    np.testing.assert_allclose(model.predict(rows).prediction, glm.fit().mu, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loss", "words"),
    [
        ("poisson", "model=boosted_trees model.rounds=30"),
        ("gamma", "model=boosted_trees model.rounds=30"),
        ("tweedie", "model=tabular_network model.steps=60 model.hidden=[16]"),
        ("tweedie", "model=kernel_ridge regularization.strength=10"),
        ("tweedie", "training.log_target=true"),
    ],
)
def test_totals_balance_and_are_in_proportion_to_an_exposure_of_any_unit(loss, words):
    table, fresh = policies(loss), policies(loss, 2000, seed=1)
    model, dataset = model_and_dataset(table, f"{EXPOSED} {words}")
    rows, predicted = table.iloc[dataset.rows(TRAIN)], model.predict(fresh).prediction
    assert model.predict(rows).prediction.sum() == pytest.approx(rows.y.sum(), rel=1e-4)
    np.testing.assert_allclose(model.predict(fresh.assign(years=50 * fresh.years)).prediction, 50 * predicted)
    at_one_rate = fresh.years * rows.y.sum() / rows.years.sum()
    ours, constant = (
        mean_tweedie_deviance(fresh.y, each, power=POWERS[loss]) for each in (predicted, at_one_rate)
    )
    assert ours < 0.95 * constant
    # A power of 2 changes no digit, so that no tie in a tree falls another way.
    in_other_units = finished_model(table.assign(years=256 * table.years), f"{EXPOSED} {words}")
    again = in_other_units.predict(fresh.assign(years=256 * fresh.years)).prediction
    np.testing.assert_allclose(again, predicted, rtol=1e-3)


@pytest.mark.parametrize("loss", POWERS)
def test_tiny_rates_converge_to_the_same_fit_and_cost(loss):
    table, words = policies(loss), f"{EXPOSED} regularization=none"
    usual, tiny = (result_of(table.assign(years=unit * table.years), words) for unit in (1, 1e4))
    np.testing.assert_allclose(tiny.val.predictions.outputs, usual.val.predictions.outputs, rtol=1e-4)
    assert tiny.evidence.cost_history[-1] == pytest.approx(usual.train["cost"], rel=1e-3)


def test_a_split_by_time_gives_ranges_and_a_baseline_of_totals():
    table, fresh = (policies("poisson", 600, seed).assign(day=600 * seed + np.arange(600)) for seed in (0, 1))
    model = finished_model(table, f"{EXPOSED} split=time split.column=day")
    ranges, card = model.predict(fresh, interval=0.9), model.scores["validation"]
    assert ((ranges.low <= fresh.y) & (fresh.y <= ranges.high)).mean() > 0.88
    assert card["score"] < card["baseline"] < 1.5 * card["score"]


def test_a_penalty_means_the_same_in_any_unit_of_exposure():
    table, words = policies("tweedie"), f"{EXPOSED} regularization.strength=5000"
    in_days = table.assign(years=365 * table.years)
    ours, theirs = (finished_model(each, words).predict(each).prediction for each in (table, in_days))
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_a_log_target_balances_without_an_exposure():
    table = policies("gamma")
    model, dataset = model_and_dataset(table, "training.log_target=true")
    rows = table.iloc[dataset.rows(TRAIN)]
    assert model.predict(rows).prediction.sum() == pytest.approx(rows.y.sum(), rel=1e-6)


@pytest.mark.slow
def test_a_log_target_is_not_balanced_on_rows_that_its_model_has_memorised():
    random = np.random.default_rng(0)
    table, fresh = (normal_table(random, rows, 3) for rows in (3000, 5000))
    model = finished_model(
        table.assign(y=random.lognormal(table.x0 / 2)), "model=forest training.log_target=true"
    )
    assert model.predict(fresh).prediction.mean() == pytest.approx(np.exp(1 / 8 + 1 / 2), rel=0.15)


@pytest.mark.slow
def test_a_blend_balances_on_fresh_rows():
    members = "[{model:linear},{model:boosted_trees,model.rounds:30}]"
    table, fresh = policies("tweedie", 2000), policies("tweedie", 20_000, seed=1)
    model = finished_model(table, f"{EXPOSED} {BAGGED} split.test=0 model=blend model.members={members}")
    assert model.predict(table).prediction.sum() == pytest.approx(table.y.sum(), rel=0.01)
    assert model.predict(fresh).prediction.sum() == pytest.approx(fresh.y.sum(), rel=0.08)


def test_blend_weights_follow_the_deviance():
    # The first member is exact on the large amount, and the second on the small ones.
    Y = np.array([[1.0], [1.0], [1000.0]])
    outputs = [np.array([[5.0], [5.0], [1000.0]]), np.array([[1.0], [1.0], [900.0]])]
    assert blend_weights("regression", Y, outputs, np.ones(3)).tolist() == [1, 0]
    assert blend_weights("regression", Y, outputs, np.ones(3), "gamma_deviance").tolist() == [0, 1]


@pytest.mark.parametrize(
    ("loss", "words", "metric"),
    [
        ("poisson", EXPOSED, "poisson_deviance"),
        ("gamma", EXPOSED, "gamma_deviance"),
        ("tweedie", EXPOSED, "tweedie_deviance"),
        ("gamma", "model.loss=poisson", "poisson_deviance"),
        ("gamma", "evaluation.metric=gamma_deviance", "gamma_deviance"),
        ("tweedie", f"{EXPOSED} evaluation.metric=rmse", "rmse"),
        ("gamma", "", "rmse"),
    ],
)
def test_what_judges_a_run(loss, words, metric):
    result = result_of(policies(loss, 300), words)
    assert result.metric == result.cost_metric == metric
    found, power = result.val.predictions, POWERS.get(metric.removesuffix("_deviance"), 0)
    expected = mean_tweedie_deviance(found.Y[:, 0], found.outputs[:, 0], power=power)
    assert result.score == pytest.approx(expected if power else expected**0.5)


def test_whole_amounts_are_not_counts_and_large_counts_are():
    amounts, counts = policies("tweedie", 300).round({"y": 0}), policies("poisson", 300)
    counts["y"] = np.random.default_rng(0).poisson(400 * counts.years * np.exp(counts.age / 2))
    assert result_of(amounts, EXPOSED).metric == "tweedie_deviance"
    assert result_of(counts, EXPOSED).metric == "poisson_deviance"
    assert result_of(counts.assign(y=(counts.y > 400).astype(int)), EXPOSED).metric == "poisson_deviance"
    assert result_of(amounts.assign(y=amounts.y - 500), EXPOSED).metric == "rmse"


def test_new_rows_are_scored_by_the_models_own_loss_against_one_rate(premium, tmp_path):
    fresh = policies("tweedie", 500, seed=1)
    fresh.loc[fresh.index[fresh.y == 0][:3], "years"] = 0
    fresh.to_csv(path := tmp_path / "new.csv", index=False)
    premium.save(tmp_path / "model.npz")
    predictor, fresh = thetalab.load(tmp_path).predictor, fresh[fresh.years > 0]
    found = evaluate_table(predictor, path, ReadOptions())
    card, notes = found.card, found.notes
    predicted, at_one_rate = (
        premium.predict(fresh).prediction,
        fresh.years * fresh.y.sum() / fresh.years.sum(),
    )
    deviance = mean_tweedie_deviance(fresh.y, predicted, power=1.5)
    assert "Left out 3 rows with no exposure." in notes
    assert (card.scores["tweedie_deviance"], card.scores["cost"]) == pytest.approx((deviance, deviance / 2))
    assert card.baseline == pytest.approx(mean_tweedie_deviance(fresh.y, at_one_rate, power=1.5))
    assert card.summary("tweedie_deviance")["balance"][0]["ratio"] == pytest.approx(
        predicted.sum() / fresh.y.sum()
    )


def test_the_balances_interval_holds_the_truth():
    random, held = np.random.default_rng(0), []
    for _ in range(400):
        Y = random.gamma(0.7 * random.poisson(0.1, (600, 1)), 1)
        outputs = np.full_like(Y, 0.07)
        ((low, high),) = (
            each.interval for each in balances(Predictions("regression", Y, Y, outputs, outputs))
        )
        held.append(low < 1 < high)
    assert 0.92 < np.mean(held) < 0.99


def test_lift_gives_the_rates_in_bands_of_equal_exposure():
    exposure, rates = np.array([[1.0], [3], [2], [2]]), np.array([[5.0], [9], [1], [2]])
    Y, outputs = np.array([[0.0], [40], [4], [0]]), exposure * rates
    found = Predictions("regression", np.arange(4), Y, outputs, outputs, exposure=exposure)
    np.testing.assert_allclose(lift(found, 0, bands=2), [[1.5, 8], [1, 10]])


def test_reasons_and_ranges_are_of_totals(premium):
    fresh = policies("tweedie", 4000, seed=1)
    few = fresh[:20].assign(years=np.linspace(0, 30, 20))
    reasons = premium.explain(few).filter(regex="^(baseline|contribution_)")
    assert list(reasons) == ["baseline", "contribution_age", "contribution_urban"]
    np.testing.assert_allclose(reasons.sum(axis=1), premium.predict(few).prediction, atol=1e-6)
    assert [each["column"] for each in premium.explain()["importance"]] == ["age", "urban"]
    ranges = premium.predict(fresh, interval=0.9)
    assert ((ranges.low <= fresh.y) & (fresh.y <= ranges.high)).mean() == pytest.approx(0.9, abs=0.035)
    assert ranges.low.min() == 0
    assert premium.predict(few[:1], interval=0.9).to_numpy().tolist() == [[0, 0, 0]]


def test_an_exposure_in_another_unit_is_drift(premium):
    fresh = policies("tweedie", 1000, seed=1).drop(columns="y")
    assert not premium.drift(fresh)["alarm"]
    assert "years" in str(premium.drift(fresh.assign(years=365 * fresh.years))["drifted"])


@pytest.mark.parametrize(("value", "fault"), [(np.nan, "no number"), (-1, "a negative number")])
def test_an_impossible_exposure_is_refused(premium, value, fault):
    table = policies("poisson", 100)
    table.loc[7, "years"] = value
    for use in (premium.predict, lambda rows: result_of(rows, EXPOSED)):
        with pytest.raises(UserError, match=f"'years'.* has {fault} in 1 row"):
            use(table)


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        ({"years": lambda t: t.years * (t.y != 2)}, EXPOSED, "0 beside a target that is not 0"),
        ({}, f"{EXPOSED} model.loss=gamma", "some are 0. Use model.loss=tweedie"),
        ({}, f"{EXPOSED} model.loss=tweedie model.power=2.5", "between 1 and 2"),
        ({}, f"{EXPOSED} model.power=1.5", "poisson loss takes no power"),
        ({}, f"{EXPOSED} data.task=multiclass", "is for counts and amounts"),
        ({}, "data.exposure=y", "cannot be both the target"),
    ],
)
def test_what_cannot_work_is_refused(change, words, message):
    with pytest.raises(UserError, match=message):
        result_of(policies("poisson", 200).assign(**change), words)


@pytest.mark.slow
def test_fit_searches_by_the_deviance():
    table = policies("gamma", 400)
    settings = {"model.loss": "tweedie", "model.power": 1.7}
    model = thetalab.fit(table, "y", exposure="years", models=["linear"], set=settings, track=False, jobs=1)
    assert model.scores["test"]["metric"] == "tweedie_deviance"
    assert {each.model.output.loss for each in model.predictor.members} == {"tweedie:1.7"}
    assert model.predict(table).prediction.sum() == pytest.approx(table.y.sum(), rel=1e-4)
