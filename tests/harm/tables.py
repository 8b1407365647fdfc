"""Legitimate tables at which some automatic rule of the features could be aimed, and plain peers.

A generator takes a random generator and a count. The first rows train, and the rest are fresh.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn import ensemble, impute, linear_model, metrics, pipeline, preprocessing
from threadpoolctl import threadpool_limits

import thetalab

FRESH = 5000


class Table(NamedTuple):
    make: Callable
    rows: int
    family: str
    """The one family that the quick test tries."""
    peer_sees: Callable
    """Gives the columns that a person would give."""


TABLES = {}


def table(rows, family, peer_sees=lambda frame: frame):
    return lambda make: TABLES.setdefault(make.__name__, Table(make, rows, family, peer_sees))


@threadpool_limits.wrap(limits=1)
def error_beside_peer(name, seed, rows=None, **flags):
    """Our log loss or RMSE on fresh rows, over the better of histogram boosting and a linear model."""
    make, usual_rows, _, peer_sees = TABLES[name]
    rows = rows or usual_rows
    frame = pd.DataFrame(make(np.random.default_rng(seed), rows + FRESH))
    y, X = frame.y, peer_sees(frame).drop(columns="y").astype(float)
    model = thetalab.fit(frame[:rows], target="y", track=False, jobs=1, **flags)
    ours, numeric = model.predict(frame[rows:].drop(columns="y")), y.dtype.kind in "if"
    trees = ensemble.HistGradientBoostingRegressor if numeric else ensemble.HistGradientBoostingClassifier
    linear = linear_model.Ridge() if numeric else linear_model.LogisticRegression()
    scaled = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler(), linear)
    peers = [
        peer.fit(X[:rows], y[:rows])
        for peer in (trees(early_stopping=True, max_iter=500, random_state=0), scaled)
    ]
    if numeric:
        error, ours, theirs = (
            metrics.root_mean_squared_error,
            ours.prediction,
            [p.predict(X[rows:]) for p in peers],
        )
    else:
        error, ours, theirs = (
            metrics.log_loss,
            ours.probability_yes,
            [p.predict_proba(X[rows:]) for p in peers],
        )
    return error(y[rows:], ours) / min(error(y[rows:], each) for each in theirs)


def yes_no(rng, chance):
    return np.where(rng.random(len(chance)) < chance, "yes", "no")


def words(rng, count):
    return np.array(["".join(word) for word in rng.choice(list("bcdfglmnpaeiou"), (count, 6))])


def notes(rng, telling):
    filler = rng.choice(words(rng, 200), (len(telling), 6))
    return [" ".join([word, *rest]) for word, rest in zip(telling, filler, strict=True)]


def flags_of(column):
    return lambda frame: pd.get_dummies(frame, columns=[column])


def holds(column, pattern):
    return lambda frame: frame.assign(**{column: frame[column].str.contains(pattern)})


def start_of(column, length):
    return lambda frame: flags_of(column)(frame.assign(**{column: frame[column].str[:length]}))


# Outliers


@table(3000, "logistic")
def fraud(rng, n):
    """The rare large amounts are the signal, and some cells are empty."""
    large, other = rng.random(n) < 0.015, rng.normal(size=n)
    amount = np.where(large, rng.uniform(4000, 9000, n), rng.uniform(5, 200, n))
    chance = np.where(large, 0.95, expit(other / 2 - 5))
    return {"amount": np.where(rng.random(n) < 0.1, np.nan, amount), "other": other, "y": yes_no(rng, chance)}


@table(3000, "logistic")
def spikes(rng, n):
    """A spike up is a fault, and a spike down is harmless."""
    way = rng.choice([0, 1, -1], n, p=[0.97, 0.015, 0.015])
    volts = rng.normal(size=n) + way * rng.uniform(60, 100, n)
    return {"volts": volts, "other": rng.normal(size=n), "y": yes_no(rng, np.where(way == 1, 0.97, 0.003))}


@table(2000, "boosted_trees")
def dear_item(rng, n):
    """999.99 is a real price."""
    prices = [4.99, 9.99, 19.99, 29.99, 49.99, 79.99, 99.99, 999.99]
    price, count = (
        rng.choice(prices, n, p=[0.2, 0.2, 0.2, 0.15, 0.1, 0.08, 0.05, 0.02]),
        rng.integers(1, 5, n),
    )
    y = price * count * rng.normal(1, 0.05, n)
    return {"price": np.where(rng.random(n) < 0.03, np.nan, price), "count": count, "y": y}


@table(1500, "linear")
def overdrafts(rng, n):
    """Only the rare, deeply negative balances cost a fee, which grows with them."""
    deep, other = rng.random(n) < 0.03, rng.normal(size=n)
    balance = np.where(deep, -rng.uniform(20_000, 90_000, n), rng.uniform(0, 500, n))
    return {
        "balance": balance,
        "other": other,
        "y": -deep.astype(int) * balance / 5000 + other + rng.normal(0, 0.5, n),
    }


@table(500, "linear", lambda frame: frame.assign(age=frame.age.where(frame.age < 100)))
def typos(rng, n):
    """Two training cells are mistyped, in a table with little noise."""
    age, other = rng.uniform(18, 80, n), rng.normal(size=n)
    y = age / 10 + other + rng.normal(0, 0.2, n)
    age[rng.choice(400, 2, replace=False)] = 999_999, 450
    return {"age": age, "other": other, "y": y}


@table(1500, "linear", lambda frame: frame.assign(days=frame.days % 999, never=frame.days == 999))
def never_called(rng, n):
    """999 stands for never, in most rows."""
    never, days = rng.random(n) < 0.8, rng.integers(0, 30, n)
    return {"days": np.where(never, 999, days), "y": np.where(never, 4, days / 3) + rng.normal(0, 0.5, n)}


@table(1500, "linear", lambda frame: frame.assign(grams=frame.grams.where(frame.grams < 900)))
def slipped_units(rng, n):
    """Some weights were written in milligrams."""
    grams = rng.normal(100, 15, n)
    return {"grams": grams * np.where(rng.random(n) < 0.02, 1000, 1), "y": grams / 5 + rng.normal(size=n)}


@table(
    1500,
    "linear",
    lambda frame: frame.assign(until=frame.until.str[:4].astype(int) % 9999, open=frame.until > "9"),
)
def open_ended(rng, n):
    """9999-12-31 stands for no end, beside dates with a trend."""
    days, is_open = rng.integers(0, 3650, n), rng.random(n) < 0.15
    until = np.where(is_open, "9999-12-31", (np.datetime64("2020-01-01") + days).astype(str))
    return {"until": until, "y": np.where(is_open, 2, days / 365) + rng.normal(0, 0.5, n)}


# Codes and categories


@table(2500, "linear", flags_of("merchant"))
def merchants(rng, n):
    """Codes that are written as numbers."""
    codes, effects = rng.choice(np.arange(10_000, 99_999), 300, replace=False), rng.normal(0, 2, 300)
    which, other = rng.integers(300, size=n), rng.normal(size=n)
    return {"merchant": codes[which], "other": other, "y": effects[which] + other + rng.normal(0, 0.5, n)}


@table(2000, "logistic", flags_of("branch"))
def branches(rng, n):
    """A few dozen codes from 1 up, and classes."""
    branch, other = rng.integers(1, 41, n), rng.normal(size=n)
    return {"branch": branch, "other": other, "y": yes_no(rng, expit(rng.normal(0, 1.5, 41)[branch] + other))}


@table(2000, "tabular_network", lambda frame: flags_of("town")(frame.assign(season=np.sin(2 * frame.season))))
def towns_beside_a_wave(rng, n):
    """Many categories, beside a column whose effect is far stronger and not linear."""
    town, season = rng.integers(200, size=n), rng.uniform(-3, 3, n)
    y = rng.normal(size=200)[town] + 6 * np.sin(2 * season) + rng.normal(0, 0.5, n)
    return {"town": words(rng, 200)[town], "season": season, "y": y}


@table(1500, "linear", start_of("title", 6))
def titles(rng, n):
    """Names recur often enough to be categories, but new ones keep coming, and their first word tells."""
    brands, item = words(rng, 12), (3000 * rng.random(n) ** 4).astype(int)
    brand = rng.integers(12, size=3000)
    names = np.char.add(np.char.add(brands[brand], " "), words(rng, 3000))
    return {"title": names[item], "y": rng.normal(0, 2, 12)[brand[item]] + rng.normal(size=n)}


# Text and identifiers


@table(1000, "boosted_trees", holds("note", "refund"))
def ledger(rng, n):
    """The text matters only together with another column."""
    refund, amount = rng.random(n) < 0.5, rng.normal(0, 100, n)
    y = np.where(refund, -amount, amount) + rng.normal(0, 30, n)
    return {"note": notes(rng, np.where(refund, "refund", "charge")), "amount": amount, "y": y}


@table(1500, "boosted_trees", holds("note", "^(?:sell|short|dump|shed)"))
def trades(rng, n):
    """One of eight words says which way a move counts, among idle columns."""
    verbs = np.array(["sell", "short", "dump", "shed", "buy", "long", "grab", "add"])
    verb, x = rng.integers(8, size=n), rng.normal(size=(6, n))
    chance = expit(np.where(verb < 4, -3, 3) * x[3])
    return {"note": notes(rng, verbs[verb]), **dict(zip("abcdef", x, strict=True)), "y": yes_no(rng, chance)}


@table(1000, "boosted_trees", holds("note", "urgent"))
def drowned_word(rng, n):
    """A word's effect is small beside another column's bend, and large beside the noise."""
    urgent, x = rng.random(n) < 0.3, rng.uniform(-3, 3, n)
    y = 10 * np.cos(x) + urgent + rng.normal(0, 0.3, n)
    return {"note": notes(rng, np.where(urgent, "urgent", rng.choice(words(rng, 50), n))), "x": x, "y": y}


@table(1500, "logistic", holds("url", "login"))
def links(rng, n):
    """Every value differs, and its stem still tells."""
    bad, other = rng.random(n) < 0.5, rng.normal(size=n)
    hosts = zip(np.where(bad, "login-verify", "shop"), rng.integers(10**7, size=n), strict=True)
    urls = [f"http://{stem}{k}.example/{k % 97}" for stem, k in hosts]
    return {"url": urls, "other": other, "y": yes_no(rng, expit(4 * bad + other / 2 - 3))}


@table(1200, "linear", start_of("product_id", 2))
def product_codes(rng, n):
    """Two letters before a serial number name the line of products."""
    lines, line, other = (
        np.array(["AB", "AC", "DE", "KX", "KY", "ZT"]),
        rng.integers(6, size=n),
        rng.normal(size=n),
    )
    codes = np.char.add(lines[line], (10_000 + rng.permutation(n)).astype(str))
    return {"product_id": codes, "other": other, "y": rng.normal(0, 3, 6)[line] + other + rng.normal(size=n)}


@table(1500, "linear", start_of("barcode", 4))
def barcodes(rng, n):
    """The stem is of digits."""
    maker, serials = rng.integers(10, size=n), 100_000 + rng.permutation(n)
    codes = [f"{4000 + 37 * own}-{serial}-X" for own, serial in zip(maker, serials, strict=True)]
    return {"barcode": codes, "y": rng.normal(0, 2, 10)[maker] + rng.normal(size=n)}


@table(1000, "linear", lambda frame: frame[["x", "y"]])
def sorted_ledger(rng, n):
    """The training rows are sorted by the target, and three columns count them."""
    x = rng.normal(size=n)
    y = x + rng.normal(size=n)
    order = np.append(np.argsort(y[: n - FRESH]), np.arange(n - FRESH, n))
    spellings = {"ref": "R{}", "label": "Entry {}", "key": "5f3a{:08x}9c0d11e2b7aa"}
    counters = {name: [form.format(row) for row in range(n)] for name, form in spellings.items()}
    return {**counters, "x": x[order], "y": y[order]}
