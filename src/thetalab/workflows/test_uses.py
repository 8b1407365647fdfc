"""The ledger of looks at the test rows."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime

from thetalab.base.hashing import digest
from thetalab.base.wording import counted
from thetalab.data.dataset import Dataset
from thetalab.tracking import tags
from thetalab.tracking.records import Record
from thetalab.trial.final import score_test_rows
from thetalab.trial.result import Result, Scorecard
from thetalab.workflows.naming import run_name
from thetalab.workflows.recording import finite
from thetalab.workflows.workspace import Workspace


@dataclass(frozen=True)
class Opening:
    test: Scorecard
    note: str
    """How often these rows have now been seen."""


def open_test_rows(workspace: Workspace, result: Result, dataset: Dataset, key: str, command: str) -> Opening:
    """Score them, and record it on the run with this key before anyone sees the score."""
    test = score_test_rows(workspace.cache.predictor(result.config), dataset, result.metric)
    low, high = test.interval
    values = test.scores | {f"{result.metric}_low": low, f"{result.metric}_high": high}
    moment = datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
    workspace.tracker.log(
        Record(
            key,
            run_name(result, workspace.composer),
            tags={
                tags.TEST_OPENED: "true",
                tags.TEST_ROWS: result.test_rows,
                tags.TARGET: digest(result.target.columns),
                tags.OPENING + moment: command,
            },
            metrics=finite([(f"test_{name}", 0, value) for name, value in values.items()]),
        )
    )
    return Opening(test, _count_looks(workspace, result))


def other_parts_warnings(workspace: Workspace, result: Result) -> list[str]:
    looks = _looks(workspace, result)
    if not looks or result.test_rows in looks:
        return []
    return [
        "This project's test set was opened on other rows. Another data file, seed or split draws other "
        "parts, so rows whose score you have seen may now be in any part, and these runs cannot be "
        "compared with the earlier ones."
    ]


def _count_looks(workspace: Workspace, result: Result) -> str:
    looks = _looks(workspace, result)
    if workspace.tracker.failed:
        return "The store is out of reach, so earlier looks at these test rows are not counted."
    here = looks.pop(result.test_rows, 1)
    seen = "were scored for the first time" if here == 1 else f"have now been seen {here} times"
    others = f", after {counted(looks.total(), 'look')} at other draws of test rows" if looks else ""
    caution = " Whatever was chosen after a look makes the score optimistic." if looks or here > 1 else ""
    return f"These test rows {seen}{others}.{caution}"


def _looks(workspace: Workspace, result: Result) -> Counter[str]:
    """How often each set of test rows was opened, for this table or this target."""
    looks: Counter[str] = Counter()
    # Deleting a run does not unsee its score.
    for run in workspace.tracker.runs_if_reachable({tags.TEST_OPENED: "true"}, everywhere=True):
        same_table = run.tags.get("data_hash") == result.config.hashes["data"]
        if same_table or run.tags[tags.TARGET] == digest(result.target.columns):
            looks[run.tags[tags.TEST_ROWS]] += sum(name.startswith(tags.OPENING) for name in run.tags)
    return looks
