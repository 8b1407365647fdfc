"""Trying a user's estimator on a few rows, so that what would spoil a search is said before it."""

from thetalab.base.errors import UserError
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.external.inspection import UNSTORABLE, is_importable, stored_unfitted, weight_keyword
from thetalab.resampling import TRAIN, Split
from thetalab.training.cross_fit import FoldJob
from thetalab.training.workbench import Workbench

_ROWS = 100


def rehearse(config: Config, dataset: Dataset) -> None:
    """Raise if it takes no weights where there are some, or cannot be stored once it is fitted."""
    if dataset.per_exposure.weights is not None:
        weight_keyword(config.model.name, config.estimator)
    rows = dataset.rows(TRAIN)
    split = Split(rows[dataset.splitter.take(rows).sample(_ROWS)], rows[:0])
    try:
        FoldJob(0, [config], {0: split}, False, None)(Workbench(dataset))
    except UserError as error:
        # Any other fault may be for lack of rows. If it is not, the estimator's trial fails alone.
        if UNSTORABLE in str(error):
            raise


def runs_in_workers(config: Config) -> bool:
    return is_importable(stored_unfitted(config.model.name, config.estimator))
