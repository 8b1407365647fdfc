"""Many trials under one parent run, in MLflow."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from thetalab.base.errors import UserError
from thetalab.base.files import write_text
from thetalab.base.hashing import digest
from thetalab.config.commands import params_of
from thetalab.config.record import ConfigRecord
from thetalab.data.dataset import Dataset
from thetalab.report.content.parts import Report
from thetalab.report.files import write_validation_curve
from thetalab.selection import Leaderboard, child_name, run_name
from thetalab.selection.review import review
from thetalab.tracking import tags
from thetalab.tracking.records import Metrics, Record, RunStatus, StoredRun, run_link
from thetalab.tracking.runs.trial_records import dataset_info, trial_record, with_verdict
from thetalab.tracking.workspace import Latest, Workspace, remember
from thetalab.training import Outcome


@dataclass
class SweepLog:
    workspace: Workspace
    key: str
    name: str
    varied: Sequence[str]
    _logged: set[str] = field(default_factory=set)
    _verdicts: dict[str, str] = field(default_factory=dict)
    _datasets: dict[str, Dataset] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def open(cls, workspace: Workspace, key: str, name: str, varied: Sequence[str] = ()) -> Iterator[Self]:
        """The parent ends as failed after a user's error, and as killed after an interrupt."""
        sweep, failure = cls(workspace, key, name, varied), None
        with workspace.tracker.outbox.holding(Record(key, name, RunStatus.KILLED)):
            sweep._logged = {
                identity for identity, run in sweep._children().items() if run.status == RunStatus.FINISHED
            }
            sweep.log(status=RunStatus.RUNNING)
            try:
                yield sweep
            except UserError as error:
                sweep.log(status=RunStatus.FAILED, tags={"error": str(error)})
                failure = error
        if failure:
            raise failure

    @property
    def folder(self) -> Path:
        return self.workspace.cache.folder(self.key)

    def log(self, **fields: Any) -> None:
        """Log more about the parent: any fields of a Record."""
        self.workspace.tracker.log(Record(self.key, self.name, **fields))

    def describe(self, description: str, configs: Sequence[ConfigRecord], dataset: Dataset) -> None:
        """Give the parent its data set, and as params the values that these trials try."""
        self._datasets[configs[0].hashes["data"]], info = dataset, dataset_info(configs[0], dataset)
        by_trial = [params_of(config, dataset.target.task) for config in configs]
        keys = dict.fromkeys(key for params in by_trial for key in params)
        params = {key: ",".join(dict.fromkeys(each[key] for each in by_trial if key in each)) for key in keys}
        self.log(status=RunStatus.RUNNING, description=description, params=params, dataset=info)

    def child(self, outcome: Outcome) -> Record:
        """The key and the name of a trial's run. It has one of its own in each sweep that holds it."""
        name = child_name(outcome, self.workspace.composer, self.varied)
        return Record(digest(outcome.config.identity, self.key), name)

    def add(self, outcome: Outcome, again: bool = False) -> None:
        if again or outcome.config.identity not in self._logged:
            self._logged.add(outcome.config.identity)
            child, dataset = self.child(outcome), self._datasets[outcome.config.hashes["data"]]
            record = trial_record(self.workspace, outcome, dataset, child.key, child.name)
            record = replace(record, parent=(self.key, self.name), tags=record.tags | {tags.SWEEP: self.key})
            if outcome.evidence:
                record = with_verdict(record, diagnosis := review(outcome))
                self._verdicts[outcome.config.identity] = diagnosis.verdict
            self.workspace.tracker.log(record)

    def run_ids(self) -> dict[str, str]:
        return {identity: run.run_id for identity, run in self._children().items()}

    def revise_verdicts(self, board: Leaderboard) -> None:
        """Each trial was logged with the verdict on it alone, before the best run was known."""
        for standing in board.standings:
            alone = self._verdicts.get(standing.result.config.identity) or review(standing.result).verdict
            if standing.diagnosis.verdict != alone:
                self.workspace.tracker.log(with_verdict(self.child(standing.result), standing.diagnosis))

    def finish(self, board: Leaderboard, report: Report, pages: Sequence[Path], final: str = "") -> None:
        """Give the parent the leaderboard, the report's first validation curve and these pages.

        A search names the key of its `final` model's run. Its page links there, and names no best trial.
        """
        write_text(self.folder / "leaderboard.json", json.dumps(board.to_json(), indent=2))
        label, leader = ("chosen", board.pick.result) if final else ("best", board.best.result)
        if final:
            named = {tags.CHOSEN_RUN: self.child(leader).key, tags.FINAL_RUN: final}
        else:
            named = {tags.BEST_RUN: self.child(leader).key}
            remember(self.workspace.project, Latest(leader.comparable))
        self.log(
            description=f"The trials of a search. Use [its final model]({run_link(final)})." if final else "",
            tags={label: run_name(leader, self.workspace.composer), "trials": str(len(self._logged))},
            run_tags=named | {tags.RECOMMENDED_RUN: final or self.child(board.pick.result).key},
            metrics=[
                (f"{label}_val_{board.metric}", len(self._logged), leader.score),
                *_curve_metrics(report),
            ],
            files=[self.folder / "leaderboard.json", *pages, *write_validation_curve(report, self.folder)],
        )

    def _children(self) -> dict[str, StoredRun]:
        runs = self.workspace.tracker.runs_if_reachable({tags.SWEEP: self.key})
        return {run.tags[tags.IDENTITY]: run for run in runs}


def _curve_metrics(report: Report) -> Metrics:
    """MLflow's steps are whole numbers, so the setting's values are a series too."""
    metrics: Metrics = []
    for curve in report.validation_curves[:1]:
        for step, (value, train, val) in enumerate(zip(curve.values, curve.train, curve.val, strict=True)):
            metrics += [("validation_curve_train", step, train), ("validation_curve_val", step, val)]
            if isinstance(value, float):
                metrics.append((f"validation_curve_{curve.setting}", step, value))
    return metrics
