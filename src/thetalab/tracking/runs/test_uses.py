"""The count of how often the test rows were used, since every use spends some of their worth."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from thetalab.base.hashing import digest
from thetalab.base.wording import counted
from thetalab.data.dataset import Dataset
from thetalab.evaluation.scorecard import Scorecard
from thetalab.tracking import tags
from thetalab.tracking.records import Record, StoredRun
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result


@dataclass(frozen=True)
class TestUses:
    """How often the test rows were scored before, for this table or this target."""

    same_rows: int
    """These test rows or, in a table that has grown since, the earlier part of them."""
    other_rows: int
    counted: bool = True

    @property
    def warnings(self) -> list[str]:
        if self.same_rows or not self.other_rows:
            return []
        return [
            "Test rows of this table were scored before, when its rows were shared out differently. Rows "
            "whose score you have seen may now be in any part, and these runs cannot be compared with the "
            "earlier ones."
        ]

    @property
    def note(self) -> str:
        """For the use that is being made now."""
        if not self.counted:
            return "The store is out of reach, so earlier uses of these test rows are not counted."
        if self.same_rows:
            caution = "Whatever was chosen after seeing their score makes it look better than it is."
            return f"These test rows have now been seen {self.same_rows + 1} times. {caution}"
        first = "These test rows were scored for the first time."
        if not self.other_rows:
            return first
        earlier = f"Another split of this table was tested {counted(self.other_rows, 'time')} before"
        return f"{first} {earlier}, so the score may look a little better than it is."


def count_test_uses(workspace: Workspace, result: Result, dataset: Dataset | None) -> TestUses:
    same = other = 0
    # Deleting a run does not unsee its score.
    for run in workspace.tracker.runs_if_reachable({tags.TEST_USED: "true"}, everywhere=True):
        uses = sum(name.startswith(tags.TEST_USE_PREFIX) for name in run.tags)
        same_file = run.params.get("data.path", "None") == str(result.config.get("data.path"))
        same_problem = same_file and run.tags[tags.TARGET] == digest(result.target.columns)
        if run.tags[tags.TEST_ROWS] == result.test_rows or (dataset and _has_only_grown(run, dataset)):
            same += uses
        elif same_problem or run.tags.get(tags.DATA_HASH) == result.config.hashes["data"]:
            other += uses
    return TestUses(same, other, counted=not workspace.tracker.failed)


def with_test_use(record: Record, result: Result, dataset: Dataset, test: Scorecard, command: str) -> Record:
    """With the test scores too. Log it before anyone sees them."""
    low, high = test.interval
    values = test.scores | {f"{result.metric}_low": low, f"{result.metric}_high": high}
    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
    used = {
        tags.TEST_USED: "true",
        tags.TEST_ROWS: result.test_rows,
        tags.TEST_TABLE: _first_rows(dataset, len(dataset.Y)),
        tags.TARGET: digest(result.target.columns),
        tags.TEST_USE_PREFIX + moment: command,
    }
    metrics = [(f"test_{name}", 0, value) for name, value in values.items()]
    return replace(record, tags=record.tags | used, metrics=[*record.metrics, *metrics])


def _has_only_grown(run: StoredRun, dataset: Dataset) -> bool:
    then = run.tags.get(tags.TEST_TABLE, "0:")
    return then == _first_rows(dataset, int(then.partition(":")[0]))


def _first_rows(dataset: Dataset, count: int) -> str:
    return f"{count}:{digest(*(np.ascontiguousarray(each[:count]) for each in (dataset.parts, dataset.Y)))}"
