"""The ledger of looks at the test rows."""

from dataclasses import dataclass
from datetime import UTC, datetime

from thetalab.data.dataset import Dataset
from thetalab.data.names import counted
from thetalab.experiment.final import score_test_rows
from thetalab.experiment.result import Result, Scorecard
from thetalab.selection import tags
from thetalab.selection.lab import Lab
from thetalab.selection.naming import run_name
from thetalab.selection.recording import finite
from thetalab.tracking.records import Record, StoredRun


@dataclass(frozen=True)
class Opening:
    test: Scorecard
    note: str
    """How often these rows have now been seen."""


def open_test_rows(lab: Lab, result: Result, dataset: Dataset, key: str, command: str) -> Opening:
    """Score them, and record it on the run with this key before anyone sees the score."""
    test = score_test_rows(lab.shelf.predictor(result.config), dataset, result.metric)
    low, high = test.interval
    values = test.scores | {f"{result.metric}_low": low, f"{result.metric}_high": high}
    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
    lab.tracker.log(
        Record(
            key,
            run_name(result, lab.composer),
            tags={tags.TEST_OPENED: "true", tags.TEST_ROWS: result.test_rows, tags.OPENING + moment: command},
            metrics=finite([(f"test_{name}", 0, value) for name, value in values.items()]),
        )
    )
    same_rows = [run for run in _opened(lab) if run.tags[tags.TEST_ROWS] == result.test_rows]
    earlier = sum(name.startswith(tags.OPENING) for run in same_rows for name in run.tags) - 1
    if lab.tracker.failed:
        return Opening(
            test, "The store is out of reach, so earlier looks at these test rows are not counted."
        )
    if earlier < 1:
        return Opening(test, "These test rows were scored for the first time.")
    return Opening(
        test,
        f"These test rows have now been seen {earlier + 1} times ({counted(earlier, 'earlier opening')}). "
        "Whatever was chosen after a look makes their score optimistic.",
    )


def other_parts_warnings(lab: Lab, result: Result) -> list[str]:
    opened = {run.tags[tags.TEST_ROWS] for run in _opened(lab)}
    if not opened or result.test_rows in opened:
        return []
    return [
        "This project's test set was opened on other rows. Another data file, seed or split draws other "
        "parts, so rows whose score you have seen may now be in any part, and these runs cannot be "
        "compared with the earlier ones."
    ]


def _opened(lab: Lab) -> list[StoredRun]:
    # Deleting a run does not unsee its score.
    return lab.tracker.runs_if_reachable({tags.TEST_OPENED: "true"}, deleted_too=True)
