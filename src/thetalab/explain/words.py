"""The words of a text column that push the answer each way."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.models.coefficients import as_linear
from thetalab.predictor.explanation import Words
from thetalab.predictor.member import Member
from thetalab.predictor.predictor import Predictor

if TYPE_CHECKING:
    from thetalab.features.text.encoder import TextEncoder

_CANDIDATES, _SHOWN, _MOST_OUTPUTS = 2000, 15, 12


def text_columns(predictor: Predictor) -> list[str]:
    read_as_text = {each.column for member in predictor.members for each in member.preprocessor.text_encoders}
    return [name for name in predictor.columns if name in read_as_text]


def pushing_words(predictor: Predictor, column: str) -> list[Words]:
    """A word's push is the score of a text that holds it alone. Of equal pushes, the commoner word leads."""
    readers: dict[TextEncoder, Member] = {
        encoder: member
        for member in sorted(predictor.members, key=lambda member: member.weight)
        for encoder in member.preprocessor.text_encoders
        if encoder.column == column
    }
    common = next(iter(readers)).vocabulary.words
    words = common.names[:_CANDIDATES].to_pylist()
    texts, labels = pd.Series(pd.Categorical(words)), predictor.target.labels
    # Members of one fold share their view of the text, so one of each form is enough.
    by_form = defaultdict(list)
    for encoder, member in {
        (member.fold, not each.view): (each, member) for each, member in readers.items()
    }.values():
        by_form[not encoder.view].append(_pushes(member, encoder, texts, len(labels)))
    pushes = sum((np.mean(own, axis=0) for own in by_form.values()), np.zeros((len(words), len(labels))))
    order = np.argsort(-pushes / common.idf[: len(words), None], axis=0, kind="stable")
    return [
        Words(
            column,
            label,
            up=[words[word] for word in order[:_SHOWN, at] if pushes[word, at] > 0],
            down=[words[word] for word in order[::-1][:_SHOWN, at] if pushes[word, at] < 0],
        )
        for at, label in enumerate(labels[:_MOST_OUTPUTS])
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
    scores = encoder.vocabulary.tf_idf(*corpus_and_rows(texts)) @ weights
    if scores.shape[1] % outputs:  # The member learned ranks of classes, and has no score for each.
        return np.zeros((len(texts), outputs))
    scores = scores / np.maximum(np.sqrt(np.square(scores).mean(axis=0)), 1e-12)
    return np.asarray(scores.reshape(len(texts), -1, outputs).mean(axis=1))
