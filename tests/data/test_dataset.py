"""Targets, parts and folds."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from outside import CASES
from sklearn import datasets

from thetalab.base.archive import load_record, save_record
from thetalab.base.codec import decode, encode
from thetalab.base.errors import UserError
from thetalab.data.dataset import load_dataset
from thetalab.data.options import DataOptions, SplitOptions
from thetalab.resampling import TEST, TRAIN, VAL


def table(rows=100, seed=0, **columns):
    rng = np.random.default_rng(seed)
    cycled = {name: np.resize(values, rows) for name, values in columns.items()}
    return pd.DataFrame({"x": rng.normal(size=rows), "y": rng.normal(size=rows)} | cycled)


@pytest.mark.parametrize("name", ["breast_cancer", "digits", "diabetes", "wine", "iris"])
def test_bundled_data_are_scikit_learns(name):
    dataset = load_dataset(DataOptions(name=name), SplitOptions(), Path())
    theirs = getattr(datasets, f"load_{name}")(**({"scaled": False} if name == "diabetes" else {}))
    assert dataset.frame.columns.tolist() == list(theirs.feature_names)
    np.testing.assert_array_equal(dataset.frame, theirs.data)
    expected = theirs.target if name == "diabetes" else theirs.target_names[theirs.target]
    np.testing.assert_array_equal(*dataset.target.decode(dataset.Y).values(), expected)


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        (["no", "no", "yes"], "binary", ("no", "yes")),
        ([1, 1, -1], "binary", ("-1", "1")),
        ([0.0, 1.0], "binary", ("0.0", "1.0")),
        ([10, 2, -1], "multiclass", ("-1", "2", "10")),
        (["c10", "c2", "c1"], "multiclass", ("c1", "c2", "c10")),
        (["<5%", ">5%", "5%"], "multiclass", ("5%", "<5%", ">5%")),
        ([0.5, 1.5, 2.5], "regression", ()),
        (range(30), "regression", ()),
    ],
)
def test_task_is_inferred_and_predictions_keep_their_spelling(load, values, task, classes):
    frame = table(y=values)
    dataset = load(frame, " Y")
    assert (dataset.target.task, dataset.target.classes) == (task, classes)
    assert any(task in note and "--task" in note for note in dataset.notes)
    target = decode(json.loads(json.dumps(encode(dataset.target))))
    assert target == dataset.target
    assert pd.Series(target.decode(dataset.Y)["y"]).astype(frame["y"].dtype).tolist() == frame["y"].tolist()


def test_task_and_positive_class_can_be_set(load):
    assert load(table(y=[1, 2, 3]), "y", task="regression").Y[:3, 0].tolist() == [1, 2, 3]
    assert load(table(y=range(20)), "y", task="multiclass").Y.shape == (100, 20)
    assert load(table(y=["no", "no", "yes"]), "y", positive="No").target.labels == ("no",)


def test_labels_are_positive_when_present_even_if_common(load):
    dataset = load(table(a=[1, 1, 0], b=["no", "yes"]), "a", "b")
    assert (dataset.target.task, dataset.target.labels) == ("multilabel", ("a", "b"))
    assert dataset.Y[:3].tolist() == [[1, 0], [1, 1], [0, 0]]
    assert dataset.target.decode(dataset.Y)["b"][:2].tolist() == ["no", "yes"]


@pytest.mark.parametrize(
    ("frame", "target", "options", "message"),
    [
        (table(price=[1.5, 2]), ["prize"], {}, "Did you mean 'price'"),
        (table(), [], {}, "--target"),
        (table(y=[1]), ["y"], {}, "same value"),
        (table(y=[np.nan]), ["y"], {}, "No row has a value"),
        (table(y=[f"k{n}" for n in range(100)]), ["y"], {}, "identifier"),
        (table(y=["a", "b", "c"]), ["y"], {"task": "binary"}, "needs two values"),
        (table(y=["a", "b", "c"]), ["y"], {"task": "regression"}, "holds categories"),
        (table(), ["y"], {"task": "multiclass"}, "--task regression"),
        (table(3003, y=range(1001)), ["y"], {"task": "multiclass"}, "limit of 1,000"),
        (table(y=["a", "b"]), ["y"], {"positive": "c"}, "no class 'c'"),
        (table(y=["EU", "AS", "NA"]), ["y"], {}, "--not-missing NA"),
        (table(), ["x", "y"], {}, "no column to predict from"),
        (table(5), ["y"], {}, "only 5 usable rows"),
        (table(), ["y"], {"split": {"name": "group"}}, "needs split.column"),
        (table(g=[1, 2]), ["y"], {"split": {"name": "group", "column": "g"}}, "only 2 different"),
        (table(t=["a", "b"]), ["y"], {"split": {"name": "time", "column": "t"}}, "dates or numbers"),
        (table(p=["train", "tset"]), ["y"], {"split": {"name": "given", "column": "p"}}, "'tset' in row 3"),
        (table(), ["y"], {"split": {"val": 0.5, "test": 0.5}}, "together below 1"),
    ],
)
def test_mistakes_are_explained(load, frame, target, options, message):
    with pytest.raises(UserError, match=message):
        load(frame, *target, **options)


def test_class_with_one_row_is_trained_on_and_named(load):
    path = CASES / "01_single_member_class.csv"
    lone = pd.read_csv(path)["grade"].value_counts().idxmin()
    for seed in range(5):
        dataset = load(path, "grade", split={"seed": seed})
        assert dataset.parts[dataset.Y[:, dataset.target.classes.index(lone)] == 1].tolist() == [TRAIN]
    assert any("single row" in note and repr(lone) in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("02_class_absent_from_split.csv", "grade"),
        ("06_boolean_labels.csv", "passed"),
        ("10_class_names_mlflow.csv", "band"),
    ],
)
def test_classes_are_all_there_as_written(load, file, target):
    dataset = load(CASES / file, target)
    written = pd.read_csv(CASES / file, dtype=str)[target].tolist()
    assert dataset.target.decode(dataset.Y)[target].astype(str).tolist() == written


@pytest.mark.parametrize(("file", "target"), [("classes", "grade"), ("regression", "price")])
def test_rows_without_a_target_are_left_out_and_counted(load, file, target):
    path = CASES / f"07_bad_target_{file}.csv"
    lacking = pd.read_csv(path)[target].replace([np.inf, -np.inf], np.nan).isna().sum()
    dataset = load(path, target)
    assert len(dataset.frame) == len(dataset.Y) == 60 - lacking < 60
    assert any(f"Left out {lacking} rows" in note for note in dataset.notes)


def test_awkward_names(load):
    dataset = load(CASES / "12_awkward_names/year=2031 parts (v2), final.csv", "Größe (m²)")
    assert (dataset.frame.columns.tolist(), dataset.target.columns) == (["length", "weight"], ("Größe (m²)",))


def test_random_split_is_stratified_seeded_and_blind_to_features(load):
    classes = ["a"] * 7 + ["b"] * 2 + ["c"]
    dataset = load(table(y=classes), "y")
    per_class = [dataset.Y[dataset.rows(part)].sum(axis=0).tolist() for part in (TRAIN, VAL, TEST)]
    assert per_class == [[42, 12, 6], [14, 4, 2], [14, 4, 2]]
    assert (load(table(seed=1, y=classes), "y").parts == dataset.parts).all()
    assert (load(table(y=classes), "y", split={"seed": 1}).parts != dataset.parts).any()


def test_tiny_table_and_no_test_part(load):
    assert np.bincount(load(table(10), "y").parts).tolist() == [6, 2, 2]
    assert np.bincount(load(table(), "y", split={"test": 0}).parts).tolist() == [80, 20]


def test_folds_hold_each_non_test_row_out_once(load):
    dataset = load(table(y=["a"] * 3 + ["b"]), "y")
    folds = dataset.folds(5, seed=0)
    assert sorted(np.concatenate([held for _, held in folds])) == dataset.rows(TRAIN, VAL).tolist()
    for train, held in folds:
        assert sorted([*train, *held]) == dataset.rows(TRAIN, VAL).tolist()
        assert (len(held), dataset.Y[held].sum()) == (16, 4)


def test_groups_stay_whole(load):
    # These numbers are all the same float.
    frame = table(patient=10**18 + np.arange(20))
    dataset = load(frame, "y", split={"name": "group", "column": "Patient"})
    assert dataset.frame.columns.tolist() == ["x"]
    assert frame.groupby(dataset.parts)["patient"].nunique().tolist() == [12, 4, 4]
    for train, held in dataset.folds(4, seed=0):
        assert not set(frame["patient"][train]) & set(frame["patient"][held])
    with pytest.raises(UserError, match="17 folds need 17 groups"):
        dataset.folds(17, seed=0)


def test_time_split_trains_on_the_past(load):
    days = pd.date_range("2024-01-01", periods=23).strftime("%d/%m/%Y")
    dataset = load(
        table(day=np.random.default_rng(0).permutation(days)), "y", split={"name": "time", "column": "day"}
    )
    day = dataset.frame["day"].to_numpy()
    pairs = [(dataset.rows(TRAIN), dataset.rows(VAL)), (dataset.rows(VAL), dataset.rows(TEST))]
    for earlier, later in pairs + dataset.folds(3, seed=0):
        assert day[earlier].max() < day[later].min()


def test_given_parts_from_a_column(load):
    dataset = load(
        table(part=["train", "Validation", "TEST", "train"]), "y", split={"name": "given", "column": "part"}
    )
    assert dataset.parts[:4].tolist() == [TRAIN, VAL, TEST, TRAIN]
    assert "part" not in dataset.frame


def test_given_parts_from_files(load, saved):
    held = table(10, seed=1, kind=["new"])
    saved(held[["kind", "y", "x"]], "held.csv")
    training = table(20, kind=["a", "b"])
    dataset = load(training, "y", split={"name": "given", "val_path": "held.csv"})
    assert dataset.parts.tolist() == [TRAIN] * 20 + [VAL] * 10
    assert dataset.frame["x"][20:].tolist() == held["x"].tolist()
    drawn = load(training, "y", split={"name": "given", "test_path": "held.csv"})
    assert np.bincount(drawn.parts).tolist() == [16, 4, 10]
    saved("x,y,kind\n1,2,a\nsoon,3,a\n", "held.csv")
    with pytest.raises(UserError, match=r"row 3 of held\.csv"):
        load(training, "y", split={"name": "given", "val_path": "held.csv"})


def test_saving_is_exact_and_repeatable(load, tmp_path):
    frame = table(y=["a", "b"], city=["Köln", "", "Rome"], day=["2024-01-31", ""], g=range(10))
    dataset = load(frame, "y", split={"name": "group", "column": "g"})
    save_record(tmp_path / "first/dataset.npz", dataset)
    loaded = pickle.loads(pickle.dumps(load_record(tmp_path / "first/dataset.npz")))
    pd.testing.assert_frame_equal(loaded.frame, dataset.frame, check_exact=True)
    for name in ("formats", "layout", "target", "notes", "times"):
        assert getattr(loaded, name) == getattr(dataset, name)
    for name in ("Y", "parts", "groups"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(dataset, name), strict=True)
    save_record(tmp_path / "second/dataset.npz", loaded)
    assert (tmp_path / "first/dataset.npz").read_bytes() == (tmp_path / "second/dataset.npz").read_bytes()


def test_folds_can_cover_every_part(load):
    folds = load(table(), "y").folds(5, seed=0, parts=(TRAIN, VAL, TEST))
    assert sorted(np.concatenate([held for _, held in folds])) == list(range(100))


def test_weights_are_no_feature_and_follow_their_rows(load, tmp_path):
    dataset = load(table(w=[0, 1, 2.5, 4], y=[np.nan, 1.5, 2.5, 3.5, 4.5]), "y", weight="W")
    assert dataset.frame.columns.tolist() == ["x"]
    assert dataset.weights[:5].tolist() == [1, 2.5, 4, 2.5, 4]
    save_record(tmp_path / "dataset.npz", dataset)
    np.testing.assert_array_equal(load_record(tmp_path / "dataset.npz").weights, dataset.weights)
    assert load(table(), "y").weights is None


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative number in 50 rows, first in row 3"),
        ([1, 1, 1, np.nan], "no number in 25 rows, first in row 5"),
        ([0], "0 in every row"),
        ([1] * 5 + [0] * 95, "only 5 usable rows"),
    ],
)
def test_bad_weights_are_refused(load, weights, message):
    with pytest.raises(UserError, match=message):
        load(table(w=weights), "y", weight="w")
