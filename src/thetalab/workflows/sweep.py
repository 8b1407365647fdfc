"""Many trials under one parent run. Each is kept as it finishes, so the same sweep again resumes."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from thetalab.base.files import replacing, write_text
from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.predictor.predictor import Predictor
from thetalab.report.content import Report
from thetalab.search.batches import Batch
from thetalab.search.engines import Engine
from thetalab.tracking import tags
from thetalab.tracking.records import Record, StoredRun
from thetalab.trial.curves import with_curves
from thetalab.trial.result import MODEL_FILE, Failure, Outcome, Result, Trial
from thetalab.trial.workbench import workbench_for
from thetalab.workflows.leaderboard import Leaderboard, rank
from thetalab.workflows.naming import child_name, run_name
from thetalab.workflows.recording import Metrics, finite, run_key, trial_record, verdict_tags
from thetalab.workflows.reporting import REPORT_FILE, trial_report, with_leaderboard, write_report
from thetalab.workflows.review import review
from thetalab.workflows.test_uses import other_parts_warnings
from thetalab.workflows.workspace import Workspace


def dataset_key(config: Config) -> str:
    return config.digest_of("data", "split")


@dataclass
class Sweep:
    workspace: Workspace
    engine: Engine
    key: str
    name: str
    varied: Sequence[str]
    curves: bool
    """Whether every trial gets its learning curve, which doubles the work."""
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By identity, in the order in which they were asked for."""

    @classmethod
    @contextmanager
    def open(
        cls,
        workspace: Workspace,
        engine: Engine,
        key: str,
        name: str,
        varied: Sequence[str] = (),
        *,
        curves: bool = True,
    ) -> Iterator[Self]:
        with workspace.tracker.outbox.holding(Record(key, name, "KILLED")):
            workspace.tracker.log(Record(key, name, "RUNNING"))
            yield cls(workspace, engine, key, name, varied, curves)

    @property
    def results(self) -> list[Result]:
        return [outcome for outcome in self.outcomes.values() if isinstance(outcome, Result)]

    @property
    def failures(self) -> list[tuple[str, str]]:
        failed = (outcome for outcome in self.outcomes.values() if isinstance(outcome, Failure))
        return [(run_name(failure, self.workspace.composer), failure.message) for failure in failed]

    def run(
        self, batches: Sequence[Sequence[Config]], dataset: Dataset, deadline: float | None = None
    ) -> None:
        """Train those of these trials that are not on the shelf, and log those that are not in the store."""
        configs = [config for batch in batches for config in batch]
        shelved = (self.workspace.cache.get(config, curves=self.curves) for config in configs)
        found = {outcome.config.identity: outcome for outcome in shelved if outcome}
        for identity, outcome in found.items():
            if identity not in self._logged_before:
                self._log(outcome)
        left = ([config for config in batch if config.identity not in found] for batch in batches)
        jobs = [Batch(batch, deadline, self.curves) for batch in left if batch]
        with progress("Trials") as advance:
            advance(len(found), len(configs))
            for trials in self.engine.run(jobs, dataset, dataset_key(configs[0])) if jobs else ():
                for trial in trials:
                    self._keep(trial)
                    found[trial.outcome.config.identity] = trial.outcome
                advance(len(found), len(configs))
        self.outcomes |= {c.identity: found[c.identity] for c in configs if c.identity in found}

    def add_curves(self, result: Result, dataset: Dataset) -> None:
        """Give a trial the learning curve that it was run without."""
        config = result.config
        if not result.curves:
            prepared = workbench_for(dataset, dataset_key(config)).prepare(config)
            with progress("Learning curve") as on_step:
                (trial,) = with_curves(
                    [Trial(result, self.workspace.cache.predictor(config))], prepared, on_step
                )
            self._keep(trial)
            self.outcomes[config.identity] = trial.outcome

    def leaderboards(self) -> list[Leaderboard]:
        """One for each set of validation rows. Verdicts are revised, now that the best run is known."""
        groups: dict[str, list[Result]] = {}
        for result in self.results:
            groups.setdefault(result.comparable, []).append(result)
        children = self._children()
        boards = [
            rank(group, {identity: run.run_id for identity, run in children.items()})
            for group in groups.values()
        ]
        for standing in (standing for board in boards for standing in board.standings):
            if standing.diagnosis.verdict != review(standing.result).verdict:
                self.add_to(standing.result, tags=verdict_tags(standing.diagnosis))
        return boards

    def add_to(self, result: Result, **more: Any) -> None:
        """Log more about a child run: any fields of a Record."""
        self.workspace.tracker.log(
            Record(run_key(result.config, self.key), run_name(result, self.workspace.composer), **more)
        )

    def add_model(self, predictor: Predictor) -> None:
        """Give the parent a model of its own."""
        path = self.workspace.cache.folder(self.key) / MODEL_FILE
        predictor.save(path)
        file = self.workspace.relative(path)
        self.workspace.tracker.log(Record(self.key, self.name, "RUNNING", files=[file], model=file))

    def report(self, board: Leaderboard, dataset: Dataset) -> Report:
        best = board.best.result
        report = trial_report(self.workspace, best, board.best.diagnosis, dataset)
        report = replace(report, warnings=[*report.warnings, *other_parts_warnings(self.workspace, best)])
        return with_leaderboard(report, board, self.failures)

    def finish(self, board: Leaderboard, report: Report) -> Path:
        """Give the parent the leaderboard, best child, validation curves and report. Returns the report."""
        folder = self.workspace.cache.folder(self.key)
        write_report(report, folder / REPORT_FILE)
        write_text(folder / "leaderboard.json", json.dumps(board.to_json(), indent=2))
        files = [folder / REPORT_FILE, folder / "leaderboard.json", *_draw_curves(report, folder)]
        chosen = {tags.BEST_RUN: board.best, tags.RECOMMENDED_RUN: board.recommended}
        best = board.best.result
        self.workspace.remember(best.comparable)
        self.workspace.tracker.log(
            Record(
                self.key,
                self.name,
                tags={"best": run_name(best, self.workspace.composer), "trials": str(len(self.outcomes))},
                run_tags={tag: run_key(standing.result.config, self.key) for tag, standing in chosen.items()},
                metrics=finite(
                    [(f"best_val_{board.metric}", len(self.outcomes), best.score), *_curve_metrics(report)]
                ),
                files=[self.workspace.relative(file) for file in files],
            )
        )
        return folder / REPORT_FILE

    def fail(self) -> None:
        self.workspace.tracker.log(Record(self.key, self.name, "FAILED"))

    def _keep(self, trial: Trial) -> None:
        self.workspace.cache.put(trial)
        self._log(trial.outcome)

    def _log(self, outcome: Outcome) -> None:
        diagnosis = review(outcome) if outcome.evidence else None
        name = child_name(outcome, self.workspace.composer, self.varied)
        self.workspace.tracker.log(
            trial_record(self.workspace, outcome, name, diagnosis, parent=(self.key, self.name))
        )

    def _children(self) -> dict[str, StoredRun]:
        return {
            run.tags[tags.IDENTITY]: run
            for run in self.workspace.tracker.runs_if_reachable({tags.SWEEP: self.key})
        }

    @cached_property
    def _logged_before(self) -> set[str]:
        return {identity for identity, run in self._children().items() if run.status != "RUNNING"}


def _curve_metrics(report: Report) -> Metrics:
    """The first validation curve. MLflow's steps are whole numbers, so the values are a series too."""
    metrics: Metrics = []
    for curve in report.validation_curves[:1]:
        for step, (value, train, val) in enumerate(zip(curve.values, curve.train, curve.val, strict=True)):
            metrics += [("validation_curve_train", step, train), ("validation_curve_val", step, val)]
            if isinstance(value, float):
                metrics.append((f"validation_curve_{curve.setting}", step, value))
    return metrics


def _draw_curves(report: Report, folder: Path) -> Iterator[Path]:
    from thetalab.report.plots import validation_curve_image

    for curve in report.validation_curves[:1]:
        path = folder / "validation_curve.png"
        with replacing(path) as scratch:
            scratch.write_bytes(validation_curve_image(curve, report.metric))
        yield path
