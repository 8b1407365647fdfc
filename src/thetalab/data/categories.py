"""Text as categories, with one spelling for each."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from thetalab.data.cells import Distinct
from thetalab.data.names import tidy

_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d+)?")
_POINT_ZERO = re.compile(r"(-?\d+)\.0+")
_TRUTH = {"true": "1.0", "false": "0.0"}


def merged_spellings(distinct: Distinct, *, keep_case: bool) -> list[str]:
    """For each text, the commonest way that the column writes the same thing."""

    def key(text: str) -> str:
        if whole := _POINT_ZERO.fullmatch(text):
            return whole[1]
        # In short codes the case often is the meaning: a and A, Aa and AA.
        is_word = len(text) > 2 or text.lower() == "no"
        return text.casefold() if is_word and not keep_case else text

    texts = [tidy(text) for text in distinct.texts.to_pylist()]
    keys = [key(text) for text in texts]
    if len(set(keys)) == len(keys):
        return texts
    rarest_first = sorted(zip(distinct.counts.tolist(), texts, keys, strict=True))
    commonest = {key: text for _, text, key in rarest_first}
    return [commonest[key] for key in keys]


def known_spellings(texts: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each text as `known` spells it, where only one known spelling can be meant."""

    def key(text: str) -> str:
        # A spreadsheet or a data frame turns 007 into 7, 1 into 1.0, and True into TRUE.
        return str(float(text)) if _NUMBER.fullmatch(text) else _TRUTH.get(text.lower(), text.casefold())

    sharing = Counter(map(key, known))
    spelling = {key(text): text for text in known if sharing[key(text)] == 1}
    return [spelling.get(key(text), text) for text in map(tidy, texts)]


def as_categories(distinct: Distinct, spellings: list[str]) -> "pd.Categorical[str]":
    codes, categories = pd.factorize(pd.Index(spellings, dtype=str), sort=True)
    return pd.Categorical.from_codes(distinct.spread(np.asarray(codes), -1), categories)


def natural_order(texts: Sequence[str]) -> list[str]:
    """Sorted as a person would: -1 before 2 before 10, and 'class 2' before 'class 10'."""
    if all(_NUMBER.fullmatch(text) for text in texts):
        return sorted(texts, key=lambda text: (float(text), text))
    return sorted(
        texts, key=lambda text: (re.sub(r"\d+", lambda run: run[0].zfill(20), text.casefold()), text)
    )
