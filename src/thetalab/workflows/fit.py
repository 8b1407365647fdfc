"""`fit`: the search, on a table that flags describe, with its model and evidence written to a folder."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from tempfile import gettempdir

from filelock import FileLock, Timeout

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.base.files import replacing, require_writable, write_text
from thetalab.base.hashing import digest
from thetalab.base.project import Project
from thetalab.config.commands import overrides_of, run_command
from thetalab.config.composition import Composer
from thetalab.predictor.model_file import MODEL_FILE, save_predictor
from thetalab.report.content.commands import fit_command
from thetalab.report.files import REPORT_FILE, page_of
from thetalab.tracking.workspace import Workspace
from thetalab.workflows.fit_config import plan_of
from thetalab.workflows.fit_options import SEARCH_OPTIONS, FitOptions
from thetalab.workflows.outputs import require_harmless
from thetalab.workflows.search import SearchCall, SearchReport, run_search

_FILES = (MODEL_FILE, REPORT_FILE, "summary.json")


def fit_table(options: FitOptions, workspace: Workspace | None) -> SearchReport:
    """Without a workspace, nothing is logged or cached."""
    project, out = workspace.project if workspace else Project.find(), options.out
    with _reserved(out, project, options.flags.get("data")) if out else nullcontext():
        plan, notes = plan_of(options, project)
        command = fit_command(options.flags, {name: getattr(options, name) for name in SEARCH_OPTIONS})
        model_path = str(out / MODEL_FILE) if out else None
        call = SearchCall(options.jobs, options.cluster, options.started, command, model_path)
        found = run_search(plan, notes, call, workspace)
        if out:
            _write(out, found, plan.composer)
    return found


@contextmanager
def _reserved(out: Path, project: Project, table: str | None) -> Iterator[None]:
    """Fail before the search if its files could not be written, or if another `fit` would replace them."""
    require_writable(out)
    for name in _FILES:
        require_harmless(out / name, project, [table], replaces_models=True)
    try:
        lock = FileLock(Path(gettempdir(), f"thetalab-{digest(str(out.resolve()))}.lock")).acquire(
            blocking=False
        )
    except Timeout:
        raise UserError(f"Another `fit` is about to write to {out}. Give this one another --out.") from None
    with lock:
        yield


def _write(out: Path, found: SearchReport, composer: Composer) -> None:
    """None of the three files is replaced until all have been written."""
    with ExitStack() as stack:
        model_file, page_file, summary_file = (stack.enter_context(replacing(out / name)) for name in _FILES)
        save_predictor(found.predictor, model_file)
        write_text(page_file, found.page or page_of(found.report))
        write_text(summary_file, json.dumps(_summary(found, composer), indent=2, ensure_ascii=False) + "\n")


def _summary(found: SearchReport, composer: Composer) -> State:
    result, report = found.result, found.report
    assert report.model
    assert result.search
    return {
        "task": result.target.task,
        "target": result.target.columns,
        "classes": result.target.classes,
        "metric": result.metric,
        "model": result.model_name,
        "description": report.model.name,
        "members": found.predictor.summary["members"],
        "run_id": found.board.pick.run_id,
        "config": overrides_of(result.config, composer),
        "command": run_command(result.search.config, composer),
        "validation": result.val.summary(result.metric),
        "test": result.search.test.summary(result.metric),
        "thresholds": result.thresholds,
        "verdict": report.verdict.verdict,
        "warnings": report.warnings,
        "notes": [*report.data_notes, *report.procedure, *report.model.notes],
        "leaderboard": found.board.to_json(),
        "failures": dict(found.failures),
    }
