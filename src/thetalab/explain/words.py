"""The words of a text column that push the prediction each way."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.models import as_linear
from thetalab.predictor import Member, Predictor, Words

if TYPE_CHECKING:
    from thetalab.features.text.encoder import TextEncoder

_CANDIDATES, _SHOWN, _MOST_OUTPUTS = 2000, 15, 12
# Numbers may be telephone numbers, and plain punctuation tells a reader nothing.
_NO_WORD = re.compile(r"[!-/:-@\[-`{-~]|.*\d")
# So numbers are named by their shape. Each has the run of characters that marks it, and a number of digits.
_SHAPES = {
    "(any one digit)": (" 0 ", 1),
    "(any two digits)": (" 00 ", 2),
    "(any long number)": ("0000", 5),
}
# Numbers in this Arabic-Indic zero have the runs of any number, and are seldom words of their own.
_RARE_DIGIT = "\u0660"
# Words are ranked by their push, times this power of the share of texts that hold them.
_FAVOUR_OF_THE_COMMON = 0.25


def text_columns(predictor: Predictor) -> list[str]:
    read_as_text = {each.column for member in predictor.members for each in member.preprocessor.text_encoders}
    return [name for name in predictor.columns if name in read_as_text]


def pushing_words(predictor: Predictor, column: str) -> list[Words]:
    """A word's push is the score of a text that holds it alone."""
    # The members of one fold share their summary of the text, so one of them stands for all.
    readers = {
        (member.fold, encoder.view is None): (member, encoder)
        for member in predictor.members
        for encoder in member.preprocessor.text_encoders
        if encoder.column == column
    }.values()
    vocabulary, labels = next(iter(readers))[1].vocabulary, predictor.target.labels
    words_known, runs = vocabulary.words, vocabulary.ngrams
    candidates = zip(words_known.names[:_CANDIDATES].to_pylist(), np.exp(1 - words_known.idf), strict=False)
    shares = {word: share for word, share in candidates if not _NO_WORD.match(word)}
    run_shares = dict(zip(runs.names.to_pylist(), np.exp(1 - runs.idf), strict=True))
    shares |= {shape: run_shares[run] for shape, (run, _) in _SHAPES.items() if run in run_shares}
    if not (words := list(shares)):
        return []
    texts = pd.Series(
        pd.Categorical([_RARE_DIGIT * _SHAPES[word][1] if word in _SHAPES else word for word in words])
    )
    pushes = np.sum([_pushes(member, encoder, texts, len(labels)) for member, encoder in readers], axis=0)
    favour = np.array(list(shares.values()))[:, None] ** _FAVOUR_OF_THE_COMMON
    order = np.argsort(-pushes * favour, axis=0, kind="stable")
    return [
        Words(
            column,
            label,
            up=[words[word] for word in order[:_SHOWN, at] if pushes[word, at] > 0],
            down=[words[word] for word in order[::-1][:_SHOWN, at] if pushes[word, at] < 0],
        )
        for at, label in enumerate(labels[:_MOST_OUTPUTS])
        if pushes[:, at].any()
    ]


def _pushes(member: Member, encoder: "TextEncoder", texts: "pd.Series[str]", outputs: int) -> Floats:
    """(texts, outputs), in units of their own size, so that members can be added up."""
    from thetalab.features.text.corpus import corpus_and_rows

    if encoder.view:
        weights = encoder.view.weights.astype(np.float32)
    else:
        linear, encoders = as_linear(member.model), member.preprocessor.encoding.encoders
        assert linear  # No other model takes a feature for each term.
        place = next(at for at, each in enumerate(encoders) if each is encoder)
        weights = linear.weights[-sum(each.sparse_width for each in encoders[place:]) :][
            : encoder.sparse_width
        ]
    scores = replace(encoder.vocabulary, least_length=0).tf_idf(*corpus_and_rows(texts)) @ weights
    if scores.shape[1] % outputs:  # The member learned ranks of classes, and has no score for each.
        return np.zeros((len(texts), outputs))
    scores = scores / np.maximum(np.sqrt(np.square(scores).mean(axis=0)), 1e-12)
    return np.asarray(scores.reshape(len(texts), -1, outputs).mean(axis=1))
