"""Counting the words, word pairs and character n-grams of texts, in bulk and once for each column."""

import hashlib
import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Ints

T = TypeVar("T")

# Each mark, emoji or Chinese character is a word. Other scripts without spaces rely on the n-grams.
_SINGLE_CHARACTER_WORD = r"[^\pL\pN\pM\s]|\p{Han}"
_LONGEST_WORD = 30
_NGRAM_SIZES = (2, 3, 4)


@dataclass(frozen=True, eq=False)
class Counts:
    """How often each term occurs in each of some texts or words."""

    terms: pa.Array
    matrix: csr_array

    @classmethod
    def of(cls, occurrences: pa.Array, owners: Ints, rows: int) -> Self:
        encoded = occurrences.dictionary_encode()
        places = owners.astype(np.int32), encoded.indices.to_numpy()
        ones = np.ones(len(owners), dtype=np.float32)
        return cls(encoded.dictionary, csr_array((ones, places), shape=(rows, len(encoded.dictionary))))


@dataclass(frozen=True, eq=False)
class Corpus:
    """The distinct texts of a column, and last an empty one for missing values. Nothing here is learned."""

    texts: pa.Array
    _results: dict[Hashable, Any] = field(default_factory=dict)

    @cached_property
    def _occurrences(self) -> tuple[pa.Array, Ints]:
        split = split_words(self.texts)
        words, owners = split.flatten(), split.value_parent_indices().to_numpy()
        is_word = pc.not_equal(words, "")
        return words.filter(is_word), owners[is_word.to_numpy(zero_copy_only=False)]

    @cached_property
    def words(self) -> Counts:
        return Counts.of(*self._occurrences, len(self.texts) + 1)

    @cached_property
    def pairs(self) -> Counts:
        words, owners = self._occurrences
        pairs = pc.binary_join_element_wise(words[:-1], words[1:], pa.scalar(" ", words.type))
        in_one_text = owners[:-1] == owners[1:]
        return Counts.of(pairs.filter(in_one_text), owners[1:][in_one_text], len(self.texts) + 1)

    @cached_property
    def ngrams(self) -> Counts:
        """By word, which is far smaller than by text."""
        return _count_ngrams(self.words.terms)

    def cached(self, name: Hashable, inputs: Sequence[Floats | Ints], compute: Callable[[], T]) -> T:
        """A result about some of these texts, which every candidate of a search would ask for again."""
        key = name, hashlib.sha256(b"".join(array.tobytes() for array in inputs)).digest()
        if key not in self._results:
            self._results[key] = compute()
        result: T = self._results[key]
        return result


_corpora: dict[int, Corpus] = {}


def corpus_and_rows(column: pd.Series) -> tuple[Corpus, Ints]:
    """The corpus behind a categorical column, and each cell's row in it.

    The folds of a table share its categories, and so share one corpus for as long as the table lives.
    """
    values = pd.Categorical(column.array, copy=False)
    texts = values.categories
    if id(texts) not in _corpora:
        _corpora[id(texts)] = Corpus(pa.array(texts.to_numpy(dtype=object), pa.large_string()))
        weakref.finalize(texts, _corpora.pop, id(texts), None)
    return _corpora[id(texts)], np.where(values.codes < 0, len(texts), values.codes.astype(int))


def split_words(texts: pa.Array) -> pa.Array:
    """A list of lower-case words for each text. Some of them may be empty."""
    texts = pc.utf8_lower(pc.utf8_normalize(texts, "NFKC"))
    texts = pc.replace_substring_regex(texts, _SINGLE_CHARACTER_WORD, r" \0 ")
    return pc.utf8_split_whitespace(pc.replace_substring_regex(texts, rf"\S{{{_LONGEST_WORD}}}", r"\0 "))


def _count_ngrams(words: pa.Array) -> Counts:
    """A space marks each end of a word. Digits all read as 0, so that numbers of one shape are alike."""
    padded = pc.replace_substring_regex(pc.replace_substring_regex(words, r"\pN", "0"), r"^.*$", r" \0 ")
    lengths = pc.utf8_length(padded).to_numpy()
    ngrams, owners = [padded[:0]], [np.arange(0)]
    for size in _NGRAM_SIZES:
        for start in range(lengths.max(initial=0) - size + 1):
            owners.append(np.flatnonzero(lengths >= start + size))
            ngrams.append(pc.utf8_slice_codeunits(padded.take(owners[-1]), start, start + size))
    return Counts.of(pa.concat_arrays(ngrams), np.concatenate(owners), len(words))
