"""Text as categories, with one spelling for each."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.wording import counted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.raw_column import MARKS_AMONG_VALUES, USUAL_MARKS, RawColumn, Typed
from thetalab.data.columns.values import ColumnValues
from thetalab.data.files.cells import Distinct, as_written
from thetalab.data.names import tidy
from thetalab.data.options import option

_MOST_SPELLINGS = 1_000
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}(\.[0-9]+(e\+[0-9]+)?)?")
_TRUTH = {"true": "1.0", "false": "0.0"}
_TRUTH_OF_WORD = dict.fromkeys(["yes", "y", "t", "on"], "true") | dict.fromkeys(
    ["no", "n", "f", "off"], "false"
)
_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
# In other short codes the case often is the meaning: a and A, Aa and AA.
_SHORT_WORDS = {"no", "ok", "y", "n", "t", "f", "m"}


def read_categories(column: RawColumn) -> Typed:
    distinct = column.words()
    texts = [tidy(text) for text in distinct.texts.to_pylist()]
    if column.known:
        return _read_known(column, distinct, texts, column.known)
    values = _categorical(
        distinct, merged_spellings(texts, distinct.counts.tolist(), column.options.keep_case)
    )
    commonest = np.sort(np.argsort(-values.value_counts().to_numpy(), kind="stable")[:_MOST_SPELLINGS])
    spellings = tuple(values.categories[commonest])
    lost = (USUAL_MARKS | {"None"}).intersection(spellings) - {"?"}
    missing_category = min(lost) if len(lost) == 1 and (distinct.codes >= 0).all() else None
    found = ColumnFormat("text", column.declared, spellings=spellings, missing_category=missing_category)
    found = replace(found, other_spellings=_other_spellings(column, values.categories))
    if merged := len(set(texts)) - len(values.categories):
        column.note(
            f"merged {counted(merged, 'spelling')} into others that differ only in letter case or "
            f"punctuation. {option('keep_case')} keeps letter cases apart."
        )
    return Typed(values, found)


def _other_spellings(column: RawColumn, categories: "pd.Index[str]") -> tuple[str, ...]:
    """The commonest of the cells that are not written just as a category is."""
    texts, counts = pc.value_counts(pc.utf8_trim(as_written(column.content), " ")).flatten()
    is_other = pc.invert(pc.is_in(texts, pa.array([*categories, ""], pa.string())))
    commonest = np.argsort(-counts.filter(is_other).to_numpy(), kind="stable")[:_MOST_SPELLINGS]
    return tuple(texts.filter(is_other).take(commonest).to_pylist())


def _read_known(column: RawColumn, distinct: Distinct, texts: list[str], known: ColumnFormat) -> Typed:
    spellings, missing = known_spellings(texts, known.spellings), distinct.codes < 0
    if known.missing_category and missing.any():
        distinct = replace(distinct, codes=np.where(missing, len(spellings), distinct.codes))
        spellings.append(known.missing_category)
        column.note_count(
            "read ",
            int(missing.sum()),
            "missing value",
            f" as {known.missing_category!r}. The training table had that category and no missing values, "
            "and pandas reads it as missing.",
        )
    return Typed(_categorical(distinct, spellings), known)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def spelling_key(text: str) -> str:
    """What is left of a category once a spreadsheet has made 7 of 007, 1 of 1.0, or TRUE of True."""
    text = _without_zero_decimals(_unadorned(tidy(text))).casefold()
    return str(float(text)) if is_number(text) else _TRUTH.get(text, text)


def known_spellings(texts: Sequence[str], known: Sequence[str]) -> list[str]:
    """Each text as `known` spells it, where only one known spelling can be meant."""
    if set(texts) <= set(known):
        return list(texts)
    keys = list(map(spelling_key, known))
    sharing = Counter(keys)
    spelling = {key: text for key, text in zip(keys, known, strict=True) if sharing[key] == 1}
    # A database makes truths of yes and no. It is not as sure what 1 and 0 stand for.
    meant = Counter(_TRUTH_OF_WORD.get(key) for key in keys)
    truths = {
        truth: spelling[word]
        for word, truth in _TRUTH_OF_WORD.items()
        if word in spelling and meant[truth] == 1 and _TRUTH[truth] not in sharing
    }
    return [truths.get(text.casefold()) or spelling.get(spelling_key(text), text) for text in texts]


def merged_spellings(texts: list[str], counts: list[int], keep_case: bool) -> list[str]:
    """For each text, the commonest way that the column writes the same thing."""
    keys = [_unadorned(text) for text in texts]
    if not any(re.fullmatch(r"\d+\.0*[1-9]\d*", key) for key in keys):
        keys = list(map(_without_zero_decimals, keys))  # Beside 250.1, the code 250.0 is not 250.00.
    if not keep_case and not _case_has_meaning(keys):
        all_words = all(len(key) > 2 or key.lower() in _SHORT_WORDS for key in keys)
        keys = [key.casefold() if all_words or len(key) > 2 else key for key in keys]
    if len(set(keys)) == len(keys):
        return texts
    commonest = {key: text for _, text, key in sorted(zip(counts, texts, keys, strict=True))}
    return [commonest[key] for key in keys]


def _case_has_meaning(texts: list[str]) -> bool:
    """People write a word in capitals, in small letters or as a title. AaBb beside aaBb is no such slip."""
    odd = {
        text for text in texts if text not in (text.lower(), text.upper(), text.title(), text.capitalize())
    }
    return len({text.lower() for text in odd}) < len(odd)


def without_missing_marks(read: ColumnValues, classes: Sequence[str], kept: Sequence[str]) -> ColumnValues:
    """Among numbered classes, as among amounts, a mark such as None or a dash is a missing value."""
    words = [text for text in read.cat.categories if not is_number(text) and text not in kept]
    are_marks = any(map(is_number, classes)) and MARKS_AMONG_VALUES.issuperset(map(str.lower, words))
    return read.cat.remove_categories(words) if are_marks else read


def _unadorned(text: str) -> str:
    """Without typography or a closing full stop."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
    return text.removesuffix(".")


def _without_zero_decimals(text: str) -> str:
    return re.sub(r"^(-?\d+)\.0+$", r"\1", text) if "." in text else text


def _categorical(distinct: Distinct, spellings: list[str]) -> "pd.Categorical[str]":
    codes, categories = pd.factorize(pd.Index(spellings, dtype=str), sort=True)
    return pd.Categorical.from_codes(distinct.spread(np.asarray(codes), -1), categories)


def natural_order(texts: Sequence[str]) -> list[str]:
    """Sorted as a person would: -1 before 2 before 10, and 'class 2' before 'class 10'."""
    if all(map(is_number, texts)):
        return sorted(texts, key=lambda text: (float(text), text))
    return sorted(
        texts, key=lambda text: (re.sub(r"\d+", lambda run: run[0].zfill(20), text.casefold()), text)
    )
