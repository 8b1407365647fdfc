"""Queries on real DuckDB, SQLite and PostgreSQL, against `predict` on fresh rows."""

from functools import partial

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlalchemy
import sqlglot
from driving import postgresql
from exports import (
    assert_predicts_alike,
    by_duckdb,
    by_onnx,
    by_sqlite,
    encoders_of,
    fresh,
    parts,
    parts_model,
    shops,
    trained,
)

from thetalab.export import DIALECTS
from thetalab.features.generated.arithmetic import Arithmetic
from thetalab.features.generated.combinations import CombinationEncoder


@pytest.fixture(scope="module")
def server():
    with postgresql("secret") as port:
        engine = sqlalchemy.create_engine(f"postgresql+psycopg2://team:secret@127.0.0.1:{port}/postgres")
        yield engine
        engine.dispose()


def by_postgres(engine, query, rows, table="parts"):
    rows.to_sql(table, engine, index=False, if_exists="replace")
    with engine.connect() as connection, connection.connection.cursor() as cursor:
        cursor.execute(query)
        return pd.DataFrame(cursor.fetchall(), columns=[each.name for each in cursor.description])


@pytest.fixture(params=["duckdb", "sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def scored(request, tmp_path):
    """Gives the query's own columns, once the table's have been seen to come first."""
    dialect = request.param

    def run(model, rows, table="parts"):
        model.export(tmp_path / "model.sql", table=table, dialect=dialect)
        query, rows = (tmp_path / "model.sql").read_text(), rows.assign(row=range(len(rows)))
        if dialect == "postgres":
            found = by_postgres(request.getfixturevalue("server"), query, rows, table)
        else:
            found = {"duckdb": by_duckdb, "sqlite": by_sqlite}[dialect](query, rows, table)
        assert list(found)[: rows.shape[1]] == list(rows)
        return found.sort_values("row").iloc[:, rows.shape[1] :]

    return run


def assert_agrees(scored, model, rows, table="parts"):
    found, expected = scored(model, rows, table), model.predict(rows)
    assert list(found) == list(expected)
    assert_predicts_alike(found, expected, 1e-7)


CASES = [
    ("binary", "logistic", "evaluation.folds=3 evaluation.calibrate=true features=piecewise"),
    ("regression", "linear", "features=polynomial training.log_target=true features.effects_above=4"),
    ("regression", "linear", "training.floor=90 data.kinds={length:categorical}"),
    ("several targets", "linear", "scaling=robust features.missing_ends=true"),
    ("multiclass", "one_vs_all", ""),
    ("binary", "svm_linear", ""),
    ("multiclass", "additive", "evaluation.folds=3 evaluation.calibrate=true evaluation.favour_rare=true"),
    ("regression", "additive", "model.loss=poisson training.monotone={length:up}"),
    ("multilabel", "boosted_trees", "evaluation.folds=2 training.bagging=true"),
    ("multiclass", "boosted_trees", ""),
    ("binary", "forest", ""),
]


@pytest.fixture(
    scope="module",
    params=[CASES[0], *(pytest.param(case, marks=pytest.mark.slow) for case in CASES[1:])],
    ids=lambda case: " ".join(case[:2]),
)
def task_and_model(request):
    return request.param[0], parts_model(*request.param)


def test_each_kind_of_model_agrees(task_and_model, scored):
    task, model = task_and_model
    assert_agrees(scored, model, fresh(parts(task, seed=1)))


@pytest.mark.slow
def test_generated_features_agree(scored, model_of_shops):
    assert_agrees(scored, model_of_shops, fresh(shops(2, 600)))


@pytest.fixture(scope="module")
def model_of_shops():
    model = trained(shops(1), ["y"], "model=boosted_trees model.rounds=10 features.generated=12")
    assert {Arithmetic, CombinationEncoder} <= encoders_of(model)
    return model


@pytest.mark.slow
def test_sparse_flags_agree(scored, tmp_path):
    shop, size = np.arange(3000) % 120, np.random.default_rng(0).normal(size=3000)
    table = pd.DataFrame({"shop": [f"s{at}" for at in shop], "size": size, "y": np.sin(shop) + size**3})
    model, rows = trained(table, ["y"], "model=linear features.effects_above=1000"), fresh(table[:300])
    assert model.predictor.members[0].preprocessor.encoding.sparse_width == 120
    assert_agrees(scored, model, rows)
    model.export(tmp_path / "model.onnx")
    assert_predicts_alike(by_onnx(tmp_path / "model.onnx", rows), model.predict(rows), 1e-7)


@pytest.mark.slow
def test_a_wide_model_is_worked_out_a_few_columns_at_a_time(scored, monkeypatch):
    """At once, each of its 90 columns would take five or more."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(200, 90))).add_prefix("x").mask(random.random((200, 90)) < 0.05)
    model = trained(table.assign(y=random.choice(list("abc"), 200)), ["y"], "model=softmax")
    monkeypatch.setattr("thetalab.export.sql.query.MOST_COLUMNS", 350)
    assert_agrees(scored, model, fresh(table[:20]))


def awkward_table():
    random = np.random.default_rng(0)
    kinds = ["O'Brien", 'say "when"', "back\\slash\\", "'; DROP TABLE parts; --", "50% {x} :y ?", "café `é`"]
    kind, amount = random.integers(0, len(kinds), 200), random.normal(size=200)
    sold = np.where(amount + kind % 2 * 2 > 1, 'it\'s "sold"', "kept\\' --")
    return pd.DataFrame({'the "kind" it\'s': np.array(kinds)[kind], "select; -- [a]`": amount, "y": sold})


def test_names_and_categories_stay_text(scored):
    table = awkward_table()
    assert_agrees(scored, trained(table, ["y"], "model=logistic"), table, "my \"parts'; --")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_is_one_select_that_holds_the_texts_whole(dialect, tmp_path):
    table = awkward_table()
    trained(table, ["y"], "model=logistic").export(tmp_path / "a.sql", table="shop.parts", dialect=dialect)
    (select,) = sqlglot.parse((tmp_path / "a.sql").read_text(), dialect)
    assert isinstance(select, sqlglot.exp.Select)
    assert {*table.iloc[:, 0], *table["y"]} <= {each.this for each in select.find_all(sqlglot.exp.Literal)}
    assert ("shop", "parts") in {(each.db, each.name) for each in select.find_all(sqlglot.exp.Table)}


def untidy_table():
    """Each town is written in several ways, and the dates have their day first."""
    random = np.random.default_rng(0)
    towns = [
        ["New York", "new  york", "NeW York\t", " New York "],
        ["O'Fallon", "O’Fallon", "O'Fallon."],
        ["Rome"],
    ]
    town, days = random.integers(0, 3, 300), random.integers(0, 700, 300)
    moments = pd.Timestamp("2023-01-01") + pd.to_timedelta(days, "D")
    return pd.DataFrame(
        {
            "town": [random.choice(towns[at]) for at in town],
            "day": [f"{each.day}/{each.month}/{each.year}" for each in moments],
            "at": [f"{day % 24:02}:{day % 60:02}:30" for day in days],
            "y": town * 3 + days / 100 + moments.day_of_week + random.normal(size=300),
        }
    )


@pytest.mark.slow
def test_cells_are_read_as_the_training_table_wrote_them(scored, tmp_path):
    table = untidy_table()
    model = trained(table, ["y"], "model=linear")
    days = ["2024-02-29", "03.04.2024", "", "2024-03", "20240131", "20240131.0", "202405", "2024/01/31 18:30"]
    rows = pd.concat([table, table[:8].assign(town=["ROME", "n/a", "", "rome"] * 2, day=days)])
    assert_agrees(scored, model, rows)
    model.export(tmp_path / "model.onnx")
    assert_predicts_alike(by_onnx(tmp_path / "model.onnx", rows), model.predict(rows), 1e-7)


def test_letter_case_counts_only_where_it_does_for_predict(scored, tmp_path):
    towns, grades, at = ["New York", "McLean", "Évry"], ["aa", "Aa", "AA", "b"], np.arange(240)
    table = pd.DataFrame({"town": np.array(towns)[at % 3], "grade": np.array(grades)[at % 4]})
    model = trained(table.assign(y=at % 3 * 10 + at % 4 + np.sin(at) / 9), ["y"], "model=linear")
    rows = pd.DataFrame({"town": ["nEW yORK", "mCLean", "ÉvRy", "Newark"], "grade": ["aA", "B", "Aa", "AA"]})
    assert model.predict(rows)["prediction"][1:3].round().tolist() == [13, 21]
    assert_agrees(scored, model, rows)
    model.export(tmp_path / "model.onnx")
    assert_predicts_alike(by_onnx(tmp_path / "model.onnx", rows), model.predict(rows), 1e-7)


@pytest.mark.slow
def test_a_row_that_predict_would_refuse_gets_null(scored):
    table = untidy_table().assign(years=np.linspace(0.5, 2, 300), y=lambda own: own["y"].abs())
    model = trained(table, ["y"], "model=linear model.loss=poisson data.exposure=years")
    days = ["1/2/2024", "30/2/2024", "soon", "2024Q1", "20x4-01-31", "1/2/2024"]
    rows = table[:6].assign(day=days, years=[1] * 5 + [-1])
    assert scored(model, rows)["prediction"].isna().tolist() == [False] + [True] * 5


@pytest.mark.slow
def test_a_file_may_be_loaded_with_the_types_that_duckdb_guesses(tmp_path):
    random, words = (
        np.random.default_rng(0),
        ["yes no", "No Yes", "T F", "TRUE FALSE", "Y N", "007 8", "1.50 2"],
    )
    picks = random.integers(0, 2, (len(words), 200))
    table = pd.DataFrame({own: np.array(own.split())[at] for own, at in zip(words, picks, strict=True)})
    table.assign(y=picks.sum(axis=0) + random.normal(size=200)).to_csv(tmp_path / "a.csv", index=False)
    model = trained(pd.read_csv(tmp_path / "a.csv", dtype=dict.fromkeys(words, str)), ["y"], "model=linear")
    model.export(tmp_path / "a.sql", table="parts", dialect="duckdb")
    loaded = duckdb.read_csv(tmp_path / "a.csv").df()
    assert loaded["yes no"].dtype == bool
    expected = model.predict(table)
    assert_predicts_alike(by_duckdb((tmp_path / "a.sql").read_text(), loaded)[["prediction"]], expected, 1e-9)
    assert_predicts_alike(model.predict(loaded), expected, 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
@pytest.mark.parametrize("written", ["Europe/Paris", "Z", "-03:30", "+01:00 +02:00"])
def test_a_zoned_timestamp_is_read_on_the_training_tables_clock(dialect, written, request, tmp_path):
    """Whatever the session's zone. Several offsets cannot be had again, and then there is no prediction."""
    clock = pd.Series(pd.date_range("2024-04-01", periods=120, freq="31h"))
    texts = clock.dt.strftime("%Y-%m-%dT%H:%M:%S") + np.resize(written.split(), 120)
    table = pd.DataFrame({"at": clock.dt.tz_localize(written) if "/" in written else texts})
    model = trained(table.assign(y=np.sin(clock.dt.hour / 4)), ["y"], "model=linear")
    model.export(tmp_path / "a.sql", table="parts", dialect=dialect)
    rows, query = table.copy(), (tmp_path / "a.sql").read_text()
    rows.loc[0, "at"] = None
    typed, query = rows.apply(pd.to_datetime, utc=True), f"SET TIME ZONE 'Asia/Tokyo'; {query}"
    run = by_duckdb if dialect == "duckdb" else partial(by_postgres, request.getfixturevalue("server"))
    expected = model.predict(rows)["prediction"]
    np.testing.assert_allclose(run(query, rows.astype(str).where(rows.notna()))["prediction"], expected, 1e-7)
    lost = (rows.index > 0) & (" " in written)
    np.testing.assert_allclose(run(query, typed)["prediction"].astype(float), expected.mask(lost), 1e-7)


@pytest.mark.slow
def test_sqlite_does_not_take_a_word_among_numbers_for_zero(tmp_path):
    model, rows = parts_model("regression", "linear"), parts("regression")[:3]
    model.export(tmp_path / "model.sql", table="parts", dialect="sqlite")
    found = by_sqlite((tmp_path / "model.sql").read_text(), rows.assign(weight=["4.5", "NA", "heavy"]))
    expected = model.predict(rows.assign(weight=[4.5, np.nan, 0]))["prediction"]
    np.testing.assert_allclose(found["prediction"], [*expected[:2], np.nan])


@pytest.mark.slow
def test_postgresql_is_not_led_to_compile_the_trees(server, tmp_path):
    """It compiles by the plan's cost, which therefore must not grow with the model."""
    costs = []
    for rounds in (2, 40):
        words = f"model=boosted_trees model.rounds={rounds} model.holdout=0"
        trained(parts("regression"), ["price"], words).export(
            tmp_path / "a.sql", table="parts", dialect="postgres"
        )
        plan = by_postgres(
            server, f"EXPLAIN (FORMAT JSON) {(tmp_path / 'a.sql').read_text()}", parts("regression")
        )
        costs.append(plan.iloc[0, 0][0]["Plan"]["Total Cost"])
    assert costs[1] < 1.2 * costs[0]
