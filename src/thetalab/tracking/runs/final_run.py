"""The run of a search's final model. It is known by the hash of the model's file, and never rewritten."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from thetalab.base.files import write_text
from thetalab.config.commands import params_of, run_command
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.predictor.model_file import MODEL_FILE
from thetalab.report.files import REPORT_FILE
from thetalab.tracking import tags
from thetalab.tracking.records import Record, RunStatus
from thetalab.tracking.runs.test_uses import record_test_use
from thetalab.tracking.runs.trial_records import dataset_info, trial_record
from thetalab.tracking.workspace import Latest, Workspace, remember
from thetalab.training.result import Result, Trial
from thetalab.training.result_file import RESULT_FILE


@dataclass(frozen=True)
class FinalRun:
    workspace: Workspace
    key: str
    name: str
    run_id: str | None
    """None while the store is out of reach."""
    is_new: bool

    @classmethod
    def log(
        cls, workspace: Workspace, final: Trial, dataset: Dataset, verdict: Diagnosis, chosen: str = ""
    ) -> Self:
        """`chosen` is the key of the trial's run. A known model only gains a use of the test rows."""
        result, tracker = final.outcome, workspace.tracker
        assert isinstance(result, Result)
        assert result.search
        key, config = workspace.cache.put_final(final), result.search.config
        name = f"{config.data_name} {result.model_name} {key[:8]}"
        is_new = not tracker.runs_if_reachable({tags.KEY: key, tags.REPORTED: None})
        if is_new:
            record, folder = trial_record(workspace, result, name, verdict), workspace.cache.folder(key)
            own = {
                tags.IDENTITY: key,
                tags.SEARCH: config.identity,
                tags.COMMAND: run_command(config, workspace.composer),
            }
            tracker.log(
                replace(
                    record,
                    key=key,
                    status=RunStatus.RUNNING,
                    params=params_of(config),
                    tags=record.tags | own,
                    run_tags={tags.CHOSEN_RUN: chosen} if chosen else {},
                    dataset=dataset_info(config, dataset),
                    files=[workspace.relative(folder / file) for file in (RESULT_FILE, MODEL_FILE)],
                )
            )
        record_test_use(workspace, Record(key, name), result, dataset, result.search.test, "fit")
        remember(workspace.project, Latest(result.comparable, key))
        run_id = next((run.run_id for run in tracker.runs_if_reachable({tags.KEY: key}, limit=1)), None)
        if is_new:  # It comes after the test scores, which the model's own page then shows too.
            tracker.log(Record(key, name, model=workspace.relative(folder / MODEL_FILE)))
        return cls(workspace, key, name, run_id, is_new)

    @property
    def folder(self) -> Path:
        return self.workspace.cache.folder(self.key)

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE

    def add_report(self, page: str) -> None:
        write_text(self.report, page)
        if self.is_new:
            files = [self.workspace.relative(self.report)]
            self.workspace.tracker.log(Record(self.key, self.name, tags={tags.REPORTED: "true"}, files=files))
