"""Text features against scikit-learn's, and what text costs a whole `fit`. Prints Markdown tables.

`python -m benchmarks text:2000` runs at that many rows instead of 20,000.
"""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import numpy as np
import pandas as pd
import psutil
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from benchmarks.commands import ENVIRONMENT, SILENT, compare, print_row, write_table
from thetalab.data.columns.formats import ColumnFormat
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.features.preprocessor import Preprocessor

WORDS = 100_000


def made_up_words(random):
    letters = random.choice(list("etaoinshrdlucmfwyp"), (WORDS, 9))
    lengths = random.integers(3, 10, WORDS)
    return np.array(["".join(word[:length]) for word, length in zip(letters, lengths, strict=True)], object)


def messages(rows):
    """Twenty words each, with Zipf frequencies. Every word leans a little towards one class."""
    random = np.random.default_rng(0)
    frequencies = 1 / np.arange(1, WORDS + 1)
    drawn = random.choice(WORDS, (rows, 20), p=frequencies / frequencies.sum())
    leaning = random.normal(size=WORDS)[drawn].sum(axis=1) + random.logistic(size=rows)
    texts = [" ".join(words) for words in made_up_words(random)[drawn]]
    return pd.DataFrame({"message": texts, "y": (leaning > np.median(leaning)).astype(int)})


def tf_idf(table):
    Y = table[["y"]].to_numpy(float)

    def ours():
        frame = table[["message"]].astype("category")  # New categories, so nothing is cached.
        options = FeatureOptions(), ScalingOptions()
        formats = {"message": ColumnFormat("text")}
        Preprocessor.fit(frame, formats, *options, task="binary", Y=Y, sparse=True).transform(frame)

    def theirs():
        words = TfidfVectorizer(ngram_range=(1, 2), min_df=2)
        ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2)
        make_union(words, ngrams).fit_transform(table.message)

    compare(f"TF-IDF of {len(table):,} texts", "scikit-learn", [ours, theirs], rounds=3)


def fit_cost(table, folder):
    """The seconds of a whole `fit`, and the most memory that its processes held together, in GB."""
    work = Path(mkdtemp(dir=folder))
    table.to_csv(work / "table.csv", index=False)
    start, peak = time.perf_counter(), 0
    fit = psutil.Popen(["thetalab", "fit", "table.csv", "--target", "y"], cwd=work, env=ENVIRONMENT, **SILENT)
    while fit.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(
                peak, sum(process.memory_info().rss for process in [fit, *fit.children(recursive=True)])
            )
        time.sleep(0.05)
    if fit.returncode:
        raise subprocess.CalledProcessError(fit.returncode, fit.args)
    return time.perf_counter() - start, peak / 1e9


def idle_text(rows, folder):
    write_table(folder / "numbers.csv", rows)
    table, random = pd.read_csv(folder / "numbers.csv"), np.random.default_rng(0)
    first, last, street = made_up_words(random)[random.integers(3000, size=(3, rows))]
    numbers = random.integers(1, 200, rows).astype(str).astype(object)
    with_text = table.assign(name=first + " " + last, address=numbers + " " + street + " road")
    ours, theirs = (fit_cost(each, folder)[0] for each in (with_text, table))
    print_row(f"`fit` on {rows:,} rows with names and addresses", ours, "without them", theirs)


def main(rows="20000"):
    rows = int(rows)
    print("| Work | Time | Baseline | Its time | Ratio |\n|---|---|---|---|---|")
    tf_idf(messages(rows))
    with TemporaryDirectory() as name:
        idle_text(rows // 4, Path(name))
        (few, few_memory), (many, many_memory) = (
            fit_cost(messages(size), name) for size in (rows, 10 * rows)
        )
    work = f"`fit` on {10 * rows:,} short texts, in {many_memory:.1f} GB"
    print_row(work, many, f"on {rows:,}, in {few_memory:.1f} GB", few)
