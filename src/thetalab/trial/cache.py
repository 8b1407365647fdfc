"""Finished trials on disk, by identity, so that none is trained twice."""

from pathlib import Path

from thetalab.base.project import Project
from thetalab.config.schema import Config
from thetalab.predictor.predictor import Predictor
from thetalab.trial.result import MODEL_FILE, RESULT_FILE, Failure, Outcome, Trial, load_outcome


class Cache:
    def __init__(self, project: Project) -> None:
        self._results = project.state / "results"

    def folder(self, key: str) -> Path:
        return self._results / key

    def put(self, trial: Trial) -> None:
        trial.save(self.folder(trial.outcome.config.identity))

    def get(self, config: Config, *, curves: bool = True) -> Outcome | None:
        """None if it has yet to run in full, or failed for a reason that may have passed, such as memory."""
        folder = self.folder(config.identity)
        if not (folder / RESULT_FILE).exists():
            return None
        outcome = load_outcome(folder)
        if isinstance(outcome, Failure):
            return outcome if outcome.evidence else None
        lacks_curves = curves and config.evaluation.curve_points and not outcome.curves
        return outcome if (folder / MODEL_FILE).exists() and not lacks_curves else None

    def predictor(self, config: Config) -> Predictor:
        return Predictor.load(self.folder(config.identity) / MODEL_FILE)
