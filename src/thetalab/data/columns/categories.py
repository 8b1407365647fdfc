"""Text as categories, with one spelling for each."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thetalab.base.wording import counted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.raw import RawColumn, Typed
from thetalab.data.files.cells import Distinct
from thetalab.data.names import tidy
from thetalab.data.options import option

_MOST_SPELLINGS = 1_000
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]+(e\+[0-9]+)?)?")
_TRUTH = {"true": "1.0", "false": "0.0"}
_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
# In other short codes the case often is the meaning: a and A, Aa and AA.
_SHORT_WORDS = {"no", "ok", "y", "n", "t", "f", "m"}


def read_categories(column: RawColumn, distinct: Distinct) -> Typed:
    texts = [tidy(text) for text in distinct.texts.to_pylist()]
    if column.known:
        return Typed(_categorical(distinct, known_spellings(texts, column.known.spellings)), column.known)
    values = _categorical(distinct, _merged(texts, distinct.counts.tolist(), column.options.keep_case))
    commonest = np.sort(np.argsort(-values.value_counts().to_numpy(), kind="stable")[:_MOST_SPELLINGS])
    found = ColumnFormat("text", column.declared, spellings=tuple(values.categories[commonest]))
    if merged := len(set(texts)) - len(values.categories):
        note = (
            f"Column {column.name!r}: merged {counted(merged, 'spelling')} into others that differ only in "
            f"letter case or punctuation. {option('keep_case')} keeps letter cases apart."
        )
        return Typed(values, found, (note,))
    return Typed(values, found)


def known_spellings(texts: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each text as `known` spells it, where only one known spelling can be meant."""

    def key(text: str) -> str:
        # A spreadsheet or a data frame turns 007 into 7, 1 into 1.0, and True into TRUE.
        text = _unadorned(text).casefold()
        return str(float(text)) if _NUMBER.fullmatch(text) else _TRUTH.get(text, text)

    sharing = Counter(map(key, known))
    spelling = {key(text): text for text in known if sharing[key(text)] == 1}
    return [spelling.get(key(text), text) for text in texts]


def _merged(texts: list[str], counts: list[int], keep_case: bool) -> list[str]:
    """For each text, the commonest way that the column writes the same thing."""
    keys = [_unadorned(text) for text in texts]
    if not keep_case:
        all_words = all(len(key) > 2 or key.lower() in _SHORT_WORDS for key in keys)
        keys = [key.casefold() if all_words or len(key) > 2 else key for key in keys]
    if len(set(keys)) == len(keys):
        return texts
    commonest = {key: text for _, text, key in sorted(zip(counts, texts, keys, strict=True))}
    return [commonest[key] for key in keys]


def _unadorned(text: str) -> str:
    """Without typography, a closing full stop, or the .0 of a whole number."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text).removesuffix(".") if "." in text else text


def _categorical(distinct: Distinct, spellings: list[str]) -> "pd.Categorical[str]":
    codes, categories = pd.factorize(pd.Index(spellings, dtype=str), sort=True)
    return pd.Categorical.from_codes(distinct.spread(np.asarray(codes), -1), categories)


def natural_order(texts: Sequence[str]) -> list[str]:
    """Sorted as a person would: -1 before 2 before 10, and 'class 2' before 'class 10'."""
    if all(_NUMBER.fullmatch(text) for text in texts):
        return sorted(texts, key=lambda text: (float(text), text))
    return sorted(
        texts, key=lambda text: (re.sub(r"\d+", lambda run: run[0].zfill(20), text.casefold()), text)
    )
