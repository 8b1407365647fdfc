"""One finished model of a table in memory, without a store."""

from pathlib import Path

from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.fitted_model import FittedModel
from thetalab.trial.finishing import finish, unseen_rows
from thetalab.trial.steps import ingest, run_trials
from thetalab.trial.workbench import Workbench

ROOT = Path(__file__).resolve().parents[1]
COMPOSER = Composer(Project(ROOT, ROOT), table_digest="in memory")


def one_model(table, target="y", settings=None):
    config = COMPOSER.compose({"data": "file", "data.target": [target]} | (settings or {}))
    dataset = ingest(config, COMPOSER.project, table)
    (trial,) = run_trials([config], Workbench(dataset), curves=False)
    predictor, result = trial.predictor, trial.outcome
    return FittedModel(
        finish(predictor, dataset, unseen_rows(predictor, result, dataset), result.val.answers)
    )
