"""What format 2 kept of the training rows: their hashes, their profile and the model's explanation."""

import numpy as np

from thetalab.base.arrays import State
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.predictor.explanation import Effect, Explanation, Importance, Words
from thetalab.predictor.profile import ColumnProfile, Profile


def trained_rows(state: State) -> TrainedRows:
    hashes = state["hashes"]
    masks = (np.unpackbits(state[key], count=len(hashes)) > 0 for key in ("trained", "distinctive"))
    return TrainedRows(tuple(state["columns"]), hashes, *masks)


def explanation(state: State) -> Explanation:
    for each in state["importance"]:
        each["correlated"] = each.pop("stand_ins")
    lists = {"importance": Importance, "effects": Effect, "words": Words}
    restored: State = {key: [kind(**each) for each in state[key]] for key, kind in lists.items()}
    return Explanation(**state | restored)


def profile(state: State) -> Profile:
    def column(own: State) -> ColumnProfile:
        return ColumnProfile(missing=own.pop("gaps"), **own)

    return Profile(
        {name: column(each) for name, each in state["columns"]},
        state["target_deviations"],
        list(map(column, state["answers"])),
        dict(state.get("answer_times", [])),
    )
