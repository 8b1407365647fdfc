"""Which rows a config's models learn from and are judged on: in a trial, and in the final model."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.base.positions import union
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.resampling import TEST, TRAIN, VAL, Split


@dataclass(frozen=True, eq=False)
class Scheme:
    folds: Sequence[Split]
    whole: Ints | None = None
    """The rows of one more fit, which is then the model. Without them it is the folds' average."""

    @property
    def learned_rows(self) -> Ints:
        return union(*(fold.train for fold in self.folds)) if self.whole is None else self.whole

    def horizons(self, times: Floats | None) -> Floats | None:
        """How far each held-out row lies past the last row that its fold learns from."""
        if times is None:
            return None
        return np.concatenate([times[held_out] - times[train].max() for train, held_out in self.folds])


def trial_scheme(config: Config, dataset: Dataset) -> Scheme:
    """Cross-validation, or else the one split into training and validation rows. No test row is in it."""
    if not config.evaluation.folds:
        return Scheme([Split(dataset.rows(TRAIN), dataset.rows(VAL))])
    folds = dataset.folds(config.evaluation.folds, config.split.seed)
    return Scheme(folds, None if config.training.bagging else dataset.rows(TRAIN))


def final_scheme(
    config: Config, dataset: Dataset, folds: int | None = None, every_row: bool = False
) -> Scheme:
    """Over all rows. `folds` may ask for more folds than the config was judged on.

    With `every_row` each row is held out once, but in time, where the first rows have no past.
    """
    parts, count = (TRAIN, VAL, TEST), config.evaluation.folds
    everything = dataset.rows(*parts)
    if count:
        whole = None if config.training.bagging else everything
        with suppress(UserError):  # The table may have too few groups or times for more folds.
            return Scheme(dataset.folds(folds or count, config.split.seed, parts), whole)
        return Scheme(dataset.folds(count, config.split.seed, parts), whole)
    is_read = not config.members and config.family(dataset.target.task).is_read
    with suppress(UserError):
        if every_row and dataset.times is None:
            return Scheme(
                dataset.folds(folds or 3, config.split.seed, parts), everything if is_read else None
            )
        if is_read or dataset.times is not None:
            return Scheme(dataset.folds(10, config.split.seed, parts)[-1:], everything)
        if folds:
            return Scheme(dataset.folds(folds, config.split.seed, parts))
        # The trial's own fit serves again, so a long table is learned only once more.
        return replace(trial_scheme(config, dataset), whole=everything)
    return Scheme([Split(dataset.rows(TRAIN), dataset.rows(VAL, TEST))], everything)
