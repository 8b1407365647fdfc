"""The terms that the training texts share, and TF-IDF over them."""

import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored, stored_as
from thetalab.features.text.corpus import Corpus
from thetalab.resampling import sample

_FEWEST_TEXTS, _FEWEST_WITH_A_STEM = 2, 5
_MOST_TERMS = 40_000
_MOST_NGRAM_ENTRIES = 1_500_000
# A word has many n-grams, which at full weight would drown it.
_NGRAM_WEIGHT = 0.4
# At this length, rather than 1, text wants about the same λ as scaled numbers do.
_LENGTH = 4
# Stretched to full length, a text of one number would say more than any whole message could.
_SHARE_OF_SHORT_TEXTS, _MOST_TEXTS_MEASURED = 0.05, 1000


@stored
@dataclass(frozen=True, eq=False)
class Terms:
    """The words, the pairs or the n-grams that are kept, with their inverse document frequencies."""

    names: pa.Array
    idf: Floats

    @classmethod
    def fit(cls, terms: pa.Array, counts: csr_array, fewest: int) -> Self:
        texts_with = np.bincount(counts.indices, minlength=len(terms))
        shared = np.flatnonzero(texts_with >= fewest)
        kept = shared[_commonest_first(terms.take(shared), texts_with[shared])[:_MOST_TERMS]]
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + texts_with[kept]))
        return cls(terms.take(kept), idf.astype(np.float32))

    def selection(self, terms: pa.Array) -> csr_array:
        """The matrix that turns counts of a corpus's terms into counts of these."""
        found = pc.index_in(self.names, value_set=terms).fill_null(-1).to_numpy()
        own = np.flatnonzero(found >= 0).astype(np.int32)
        return csr_array((np.ones(len(own), np.float32), (found[own], own)), shape=(len(terms), len(found)))


@stored
@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Terms
    pairs: Terms
    ngrams: Terms
    unspelled: pa.Array
    """Words that give no n-grams. Among many texts the common words need none, and would give the most."""
    least_length: float = 0.0
    """A text that is shorter than this before it is scaled stays short in proportion."""

    @classmethod
    def fit(cls, corpus: Corpus, rows: Ints, *, stems: bool = False) -> Self:
        """`stems` keeps what several different values share, and no part of a serial number or a hash."""
        rows, fewest = (np.unique(rows), _FEWEST_WITH_A_STEM) if stems else (rows, _FEWEST_TEXTS)
        words = corpus.words.matrix[rows]
        unspelled = _words_past_the_ngram_limit(corpus, words)
        spelling = _spelling(corpus, unspelled)
        if stems:  # Their digits could tell a row's place in a table that is sorted by the target.
            of_words = _without(corpus.words.terms, r"^[a-f]*\d[a-f\d]*[a-f][a-f\d]*$|^[a-f\d]{12,}$")
            spelling = of_words @ spelling @ _without(corpus.ngrams.terms, "0")
        vocabulary = cls(
            Terms.fit(corpus.words.terms, words, fewest),
            Terms.fit(corpus.pairs.terms, corpus.pairs.matrix[rows], fewest),
            Terms.fit(corpus.ngrams.terms, words @ spelling, fewest),
            unspelled,
        )
        lengths = _lengths(vocabulary._weighted(corpus, rows[sample(len(rows), _MOST_TEXTS_MEASURED)]))
        least = np.quantile(lengths[lengths > 0], _SHARE_OF_SHORT_TEXTS) if lengths.any() else 0
        return replace(vocabulary, least_length=float(least))

    @property
    def width(self) -> int:
        return len(self.words.idf) + len(self.pairs.idf) + len(self.ngrams.idf)

    def labels(self) -> list[str]:
        """Each term in quotes. An n-gram has an ellipsis on each side where its word may go on."""
        ngrams = (
            f"…{ngram}…".removeprefix("… ").removesuffix(" …") for ngram in self.ngrams.names.to_pylist()
        )
        words = [*self.words.names.to_pylist(), *self.pairs.names.to_pylist()]
        runs = (f'characters "{ngram}"' + " (0 is any digit)" * ("0" in ngram) for ngram in ngrams)
        return [*(f'"{word}"' for word in words), *runs]

    def tf_idf(self, corpus: Corpus, rows: Ints) -> csr_array:
        """(1 + log count) × idf, with each text then brought to the same length, unless it is very short."""
        X = self._weighted(corpus, rows)
        X.data *= _LENGTH / np.repeat(np.maximum(_lengths(X), self.least_length), np.diff(X.indptr))
        return X

    def _weighted(self, corpus: Corpus, rows: Ints) -> csr_array:
        to_words, to_pairs, to_ngrams = self._selections(corpus)
        words, pairs = corpus.words.matrix[rows], corpus.pairs.matrix[rows]
        X = csr_array(sparse.hstack([words @ to_words, pairs @ to_pairs, words @ to_ngrams], format="csr"))
        X.sort_indices()
        idf = np.concatenate([self.words.idf, self.pairs.idf, _NGRAM_WEIGHT * self.ngrams.idf])
        X.data = (1 + np.log(X.data)) * idf[X.indices]
        return X

    def count_words(self, corpus: Corpus, rows: Ints) -> tuple[Floats, Floats]:
        """For each text, how many words it has, and how many of them are in the vocabulary."""
        words = corpus.words.matrix[rows]
        return words.sum(axis=1), (words @ self._selections(corpus)[0]).sum(axis=1)

    def _selections(self, corpus: Corpus) -> tuple[csr_array, csr_array, csr_array]:
        return corpus.cached(
            self.words,
            [],
            lambda: (
                self.words.selection(corpus.words.terms),
                self.pairs.selection(corpus.pairs.terms),
                _spelling(corpus, self.unspelled) @ self.ngrams.selection(corpus.ngrams.terms),
            ),
        )


def _lengths(X: csr_array) -> Floats:
    return np.asarray(np.sqrt(X.power(2).sum(axis=1)))


def _commonest_first(terms: pa.Array, counts: Ints) -> Ints:
    """Ties go by spelling, since the order of a corpus depends on rows that are not for training."""
    table = pa.table({"count": counts, "term": terms})
    return np.asarray(pc.sort_indices(table, [("count", "descending"), ("term", "ascending")]))


def _words_past_the_ngram_limit(corpus: Corpus, words: csr_array) -> pa.Array:
    texts_with = np.bincount(words.indices, minlength=words.shape[1])
    entries_by_count = np.bincount(texts_with, weights=texts_with * np.diff(corpus.ngrams.matrix.indptr))
    least = max(int(np.searchsorted(entries_by_count.cumsum(), _MOST_NGRAM_ENTRIES)), _FEWEST_TEXTS + 1)
    return corpus.words.terms.filter(texts_with >= least).sort()


def _spelling(corpus: Corpus, unspelled: pa.Array) -> csr_array:
    """The n-grams of each of the corpus's words, with none for the unspelled ones."""
    is_spelled = ~np.asarray(pc.is_in(corpus.words.terms, value_set=unspelled))
    return csr_array(sparse.diags_array(is_spelled.astype(np.float32)) @ corpus.ngrams.matrix)


def _without(terms: pa.Array, pattern: str) -> csr_array:
    """The diagonal matrix that clears the counts of the terms in which the pattern occurs."""
    return csr_array(sparse.diags_array(1 - np.asarray(pc.match_substring_regex(terms, pattern), np.float32)))


def _packed(terms: pa.Array) -> Ints:
    return np.frombuffer(zlib.compress("\n".join(terms.to_pylist()).encode()), dtype=np.uint8)


def unpacked_terms(packed: Ints) -> pa.Array:
    text = zlib.decompress(packed.tobytes()).decode()
    return pa.array(text.split("\n") if text else [], pa.large_string())


stored_as(pa.LargeStringArray, lambda terms: {"packed": _packed(terms)}, unpacked_terms)
