"""Generated features: what the search finds, and that no row's features know its own target."""

import numpy as np
import pandas as pd
import pytest
from finished import COMPOSER, finished_model, normal_table
from trials import overrides_from

from thetalab.features.matrices import Fold, fit_preprocessor
from thetalab.resampling import TRAIN, VAL, Split
from thetalab.training import Workbench, ingest

TREES = "model=boosted_trees model.rounds=60 model.learning_rate=0.2"


def fold_of(table, words="features.generated=6"):
    config = COMPOSER.compose({"data": "file", "data.target": ["y"]} | overrides_from(words))
    dataset = ingest(config, COMPOSER.project, table)
    return Workbench(dataset).fold(config, Split(dataset.rows(TRAIN), dataset.rows(VAL))), config, dataset


def shops(rows, seed):
    """The target depends on the pair of town and product, and on neither alone."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(12, 12))
    town, product, other = rng.integers(0, 12, (3, rows))
    names = {"town": town, "product": product, "other": other}
    table = pd.DataFrame({name: [f"{name} {each}" for each in own] for name, own in names.items()})
    return table.assign(y=effects[town, product] + rng.normal(0, 0.3, rows))


def loans(rows, seed):
    rng = np.random.default_rng(seed)
    table = np.exp(normal_table(rng, rows, 8))
    return table.assign(y=np.tanh(4 * np.log(table.x2 / table.x5)) + rng.normal(0, 0.05, rows))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "name", "columns"),
    [(loans, "x2 / x5", {"x2", "x5"}), (shops, "town & product: mean target", {"town", "product"})],
)
def test_what_drives_the_target_is_found_and_helps_on_fresh_rows(table, name, columns):
    features = {each.name: set(each.columns) for each in fold_of(table(1500, 0))[0].preprocessor.features}
    assert features[name] == columns
    fresh = table(1000, 1)
    plain, generated = (finished_model(table(1500, 0), f"{TREES} features.generated={n}") for n in (0, 6))
    errors = [np.std(model.predict(fresh).prediction - fresh.y) for model in (plain, generated)]
    assert errors[1] < 0.8 * errors[0]
    assert {f"contribution_{each}" for each in columns} < set(generated.explain(fresh[:2]))


def test_within_a_combination_a_training_rows_encoding_says_nothing_of_its_own_noise():
    table = shops(6000, 0)
    fold = fold_of(table)[0]
    at = [each.name for each in fold.preprocessor.features].index("town & product: mean target")
    rows = table.iloc[fold.train.rows].assign(encoding=fold.train.X[:, at])
    truth = np.random.default_rng(9).normal(size=(12, 12))
    noise = rows.y - truth[rows.town.str[5:].astype(int), rows["product"].str[8:].astype(int)]
    within = rows.encoding - rows.groupby(["town", "product"]).encoding.transform("mean")
    assert abs(np.corrcoef(within, noise)[0, 1]) < 0.06


def test_a_groups_own_target_does_not_reach_its_rows_through_values_that_only_it_has():
    rng = np.random.default_rng(0)
    group = np.arange(1200) // 6
    table = pd.DataFrame(
        {"patient": group, "height": rng.normal(size=200)[group], "x": rng.normal(size=1200)}
    )
    table["y"] = rng.normal(size=200)[group]
    fold = fold_of(table, "features.generated=20 split=group split.column=patient")[0]
    varying = fold.train.X[:, np.ptp(fold.train.X, axis=0) > 0]
    assert np.abs(np.corrcoef(varying.T, fold.train.Y[:, 0])[-1, :-1]).max() < 0.35


def test_the_pipelines_stages_give_the_bits_that_a_search_does():
    table = shops(600, 0).assign(**loans(600, 0).drop(columns="y").mask(lambda each: each > 6))
    fold, config, dataset = fold_of(table, "features.generated=10 features.missing_ends=true")
    preprocessor = fit_preprocessor(
        dataset, dataset.rows(TRAIN), config.features, config.scaling, sparse=True
    )
    staged = Fold.of(dataset, preprocessor, dataset.rows(TRAIN), dataset.rows(VAL))
    np.testing.assert_array_equal(staged.train.X, fold.train.X)


def test_zeros_far_values_and_unseen_categories_give_ordinary_predictions():
    table = shops(600, 0).assign(**loans(600, 0).drop(columns="y"))
    model = finished_model(table, "features.generated=30")
    odd = table[:3].assign(town="new", x2=[0, np.nan, 5], x5=[0, 0, np.nan])
    assert model.predict(odd).prediction.between(table.y.min(), table.y.max()).all()


@pytest.mark.parametrize("side", [-1, 1])
def test_one_split_sends_missing_values_the_way_of_their_targets(side):
    x = np.random.default_rng(0).normal(size=600).round(1) + 0.05
    table = pd.DataFrame({"x": np.where(np.arange(600) % 5, x, np.nan)})
    table["y"] = np.sign(table.x).fillna(side) * 10.5
    stump = "model=boosted_trees model.rounds=1 model.depth=1 model.learning_rate=1"
    stump += " model.holdout=0 model.bins=256"
    model = finished_model(
        table, f"{stump} model.row_share=1 data.task=regression features.missing_ends=true"
    )
    found = model.predict(pd.DataFrame({"x": [np.nan, -1, 1, -99, 99]})).prediction
    np.testing.assert_allclose(found, 10.5 * np.array([side, -1, 1, -1, 1]), rtol=0.1)
