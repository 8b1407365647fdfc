import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from outside import ROOT, outside
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, log_loss

from thetalab.base.archive import load_record, save_record
from thetalab.base.errors import UserError
from thetalab.features.text import vocabulary
from thetalab.features.text.corpus import corpus_and_rows
from thetalab.features.text.ridge import out_of_fold_scores

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MESSAGES = pd.read_csv(ROOT / "examples/messages.csv")
SPAM = MESSAGES.label == "spam"
either_matrix = pytest.mark.parametrize("sparse", [True, False], ids=["sparse", "dense"])


def sentences(rng, count, words=None, length=6, space=" "):
    words = words or ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(200)]
    return [space.join(row) for row in rng.choice(words, (count, length))]


def accuracy_of(fitted):
    return LogisticRegression().fit(fitted.X, fitted.y).score(fitted.X_new, fitted.y_new)


def test_words_and_pairs_are_weighted_as_scikit_learn_weighs_them(prepare, rng):
    texts = sentences(rng, 300, words=[letter * 3 for letter in "abcdefghijklmnopqrst"])
    fitted = prepare({"note": texts}, np.zeros(300), sparse=True)
    theirs = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(texts[:200])
    positions = [fitted.names.index(f'note: "{term}"') for term in theirs.get_feature_names_out()]
    assert len(positions) == sum(name.startswith('note: "') for name in fitted.names)
    ours = fitted.X_new[:, positions].toarray()
    expected = theirs.transform(texts[200:]).toarray()
    np.testing.assert_allclose(ours / np.linalg.norm(ours, axis=1, keepdims=True), expected, atol=1e-6)


def test_what_counts_as_a_term():
    corpus, _ = corpus_and_rows(pd.Series(["ＷIN £50🎉", "好吃"], dtype="category"))
    assert set(corpus.words.terms.to_pylist()) == {"win", "£", "50", "🎉", "好", "吃"}
    assert set(corpus.pairs.terms.to_pylist()) == {"win £", "£ 50", "50 🎉", "好 吃"}
    assert {" w", "wi", "win ", " 00 "} < set(corpus.ngrams.terms.to_pylist())


@either_matrix
def test_the_made_up_messages_are_told_apart(prepare, sparse):
    fitted = prepare(MESSAGES[["message"]], SPAM, "binary", sparse=sparse)
    assert accuracy_of(fitted) > 0.92
    assert hasattr(fitted.X, "nnz") == sparse
    assert fitted.X.shape[1] == len(fitted.names) == fitted.preprocessor.width


@pytest.mark.slow
@either_matrix
def test_the_public_spam_messages(prepare, sparse):
    table = pd.read_csv(outside("arena/sms_spam.csv.gz"))
    held_out = np.random.default_rng(7).permutation(len(table)) % 3 == 0  # as for the peers' scores
    table = pd.concat([table[~held_out], table[held_out]])
    fitted = prepare(table[["message"]], table.label == "spam", "binary", sparse=sparse)
    model = LogisticRegression(C=10, max_iter=300).fit(fitted.X, fitted.y)
    assert log_loss(fitted.y_new, model.predict_proba(fitted.X_new)) <= 0.04
    assert f1_score(fitted.y_new, model.predict(fitted.X_new)) >= 0.95


@either_matrix
@pytest.mark.parametrize(
    ("filler", "good", "bad"),
    [
        ("的一是在了有和人这中大为上个我以", "好吃", "难吃"),
        ("กขคงจฉชซญฐณดตถทธ", "อร่อย", "แย่มาก"),
        ("🌲🚗🏠🎈📦🐟", "😍", "😡"),
    ],
    ids=["Chinese", "Thai", "emoji"],
)
def test_scripts_without_spaces(prepare, rng, sparse, filler, good, bad):
    y = rng.random(300) < 0.5
    around = [sentences(rng, 300, list(filler), space="") for _ in range(2)]
    texts = [start + (good if liked else bad) + end for liked, start, end in zip(y, *around, strict=True)]
    assert (
        accuracy_of(prepare({"review": texts}, y, "binary", sparse=sparse, kinds={"review": "text"})) > 0.97
    )


@either_matrix
def test_odd_new_texts_get_features_after_saving(prepare, tmp_path, sparse):
    fitted = prepare(MESSAGES[["message"]], SPAM, "binary", sparse=sparse)
    save_record(tmp_path / "saved.npz", fitted.preprocessor)
    loaded = load_record(tmp_path / "saved.npz")
    assert abs(loaded.transform(fitted.new) - fitted.X_new).max() == 0
    for texts in [None], ["ξψζ"], ["x" * 50_000 + " free" * 20_000], []:
        X = loaded.transform(pd.DataFrame({"message": pd.Categorical(texts)}))
        assert X.shape == (len(texts), loaded.width)
        assert np.isfinite(X.data if sparse else X).all()


@either_matrix
def test_training_texts_that_share_no_term(prepare, sparse):
    texts = [chr(0x4E00 + row) for row in range(60)]
    fitted = prepare({"note": texts}, np.arange(60.0), sparse=sparse, kinds={"note": "text"})
    assert np.isfinite(fitted.X_new).all()


def test_nothing_is_learned_from_other_rows_of_the_table(prepare):
    changed = MESSAGES.message.where(MESSAGES.index < 2 * len(MESSAGES) // 3, "aaa zebra " + MESSAGES.message)
    first, second = (prepare({"message": texts}, SPAM, "binary") for texts in (MESSAGES.message, changed))
    np.testing.assert_array_equal(first.X, second.X)


def test_no_score_knows_its_own_rows_target(prepare, rng):
    fitted = prepare({"note": sentences(rng, 900)}, rng.normal(size=900))
    assert Ridge().fit(fitted.X, fitted.y).score(fitted.X, fitted.y) < 0.06


def test_the_scores_are_those_of_ridge_on_the_other_folds(prepare):
    X = prepare(MESSAGES[["message"]], SPAM, "binary", sparse=True).X[:, 1:].astype(np.float32)
    places, y = np.arange(X.shape[0]), SPAM.to_numpy(float)[: X.shape[0]]
    y = (y - y.mean()) / y.std()
    held_out = places % 5 == 2
    expected = Ridge(15, fit_intercept=False).fit(X[~held_out], y[~held_out]).predict(X[held_out])
    scores, _ = out_of_fold_scores(X, y[:, None], places % 5, np.ones(len(y)), sharp=False)
    np.testing.assert_allclose(scores[held_out, 0], expected, atol=0.05)  # The solver stops early.


@pytest.mark.parametrize(("task", "classes"), [("regression", 2), ("multiclass", 3), ("multiclass", 12)])
def test_only_text_that_helps_is_used(prepare, rng, task, classes):
    size, mood = rng.normal(size=900), rng.integers(classes, size=900)
    words = [letter * 4 for letter in "opqrstuvwxyz"]
    columns = {
        "size": size,
        "name": sentences(rng, 900, length=2),
        "comment": [f"{text} {words[level]}" for text, level in zip(sentences(rng, 900), mood, strict=True)],
    }
    y = size + mood + rng.normal(size=900) if task == "regression" else mood
    fitted = prepare(columns, y, task)
    assert list(fitted.preprocessor.formats) == ["size", "comment"]
    assert "on the training rows (features.text=always keeps it): name." in fitted.notes


def test_text_that_only_repeats_a_column_is_left_out(prepare, rng):
    plan = rng.choice(["basic", "gold"], 600)
    texts = [f"{text} {word}" for text, word in zip(sentences(rng, 600), plan, strict=True)]
    fitted = prepare({"plan": plan, "note": texts}, (plan == "gold") + rng.normal(0, 0.3, 600))
    assert list(fitted.preprocessor.formats) == ["plan"]


def test_a_persons_name_does_not_help_with_other_people(prepare, rng):
    person = rng.integers(200, size=900)
    columns = {"size": rng.normal(size=900), "name": np.array(sentences(rng, 200, length=2))[person]}
    fitted = prepare(columns, rng.normal(size=200)[person], groups=person, kinds={"name": "text"})
    assert list(fitted.preprocessor.formats) == ["size"]


def test_the_user_overrules(prepare, rng):
    columns, y = {"size": rng.normal(size=300), "name": sentences(rng, 300)}, rng.normal(size=300)
    assert prepare(columns, y, text="always", sparse=True).preprocessor.is_sparse
    with pytest.raises(UserError, match=r"features\.text is never: message"):
        prepare(MESSAGES[["message"]], SPAM, "binary", text="never")


@pytest.mark.slow
def test_common_words_give_no_ngrams_once_there_are_too_many(rng):
    words = sentences(rng, 3000, list("abcdefghijklmnop"), length=20, space="")
    corpus, rows = corpus_and_rows(pd.Series(sentences(rng, 3000, words, length=15), dtype="category"))
    known = vocabulary.Vocabulary.fit(corpus, rows)
    assert 0 < len(known.unspelled) < len(known.words.names)
    assert 500_000 < known.tf_idf(corpus, rows)[:, -len(known.ngrams.names) :].nnz <= 1_500_000


@pytest.mark.parametrize("form", ["R{}", "R{:06}", "Entry {}", "5f3a{:08x}9c0d11e2b7aa", "2024/{}"])
def test_a_row_number_does_not_give_away_a_sorted_target(prepare, rng, form):
    columns = {"ref": [form.format(row) for row in range(1800)], "size": rng.normal(size=1800)}
    fitted = prepare(columns, np.sort(rng.normal(size=1800)))
    assert (fitted.names, fitted.notes) == (["size"], "Left out as identifiers: ref.")


def test_an_identifier_that_comes_twice_is_not_learned_by_heart(prepare, rng):
    person = rng.permutation(1800) // 2
    columns = {"person_id": np.array(sentences(rng, 900, list("abcdefghijklmnop"), 8, ""))[person]}
    assert prepare(columns | {"size": rng.normal(size=1800)}, rng.normal(size=900)[person]).names == ["size"]


def test_stems_are_read_unless_the_user_says_otherwise(prepare, rng):
    dear = rng.random(600) < 0.5
    columns = {"sku": [f"{'TV' if each else 'USB'}{row}" for row, each in enumerate(dear)]}
    assert accuracy_of(prepare(columns, dear, "binary")) == 1
    for setting in ({"kinds": {"sku": "identifier"}}, {"text": "never"}):
        with pytest.raises(UserError, match="Left out as identifiers: sku"):
            prepare(columns, dear, "binary", **setting)


def test_rows_of_little_weight_teach_a_text_little(prepare, rng):
    good, trusted = rng.random((2, 900)) < 0.5
    texts = [
        f"{text} {'good' if each else 'bad'}" for text, each in zip(sentences(rng, 900), good, strict=True)
    ]
    fitted = prepare({"note": texts}, good == trusted, weights=np.where(trusted, 1, 0.01))
    assert np.corrcoef(fitted.X_new[:, fitted.names.index("note: score 1")], good[600:])[0, 1] > 0.8


def test_the_rows_of_a_table_share_one_count():
    texts = MESSAGES.message.astype("category")
    first, second = (corpus_and_rows(rows)[0] for rows in (texts[:10], texts.iloc[[5, 99]]))
    assert first is second


@pytest.mark.slow
def test_features_without_text_import_neither_scipy_nor_scikit_learn():
    code = "import sys, thetalab.features.preprocessor; sys.exit(bool({'scipy', 'sklearn'} & {*sys.modules}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_very_short_text_is_not_stretched_to_the_length_of_a_whole_one():
    corpus, rows = corpus_and_rows(pd.concat([MESSAGES.message, pd.Series(["12"])]).astype("category"))
    X = vocabulary.Vocabulary.fit(corpus, rows[:-1]).tf_idf(corpus, rows)
    lengths = np.sqrt(X.power(2).sum(axis=1))
    assert np.median(lengths) == pytest.approx(4)
    assert 0 < lengths[-1] < 2
