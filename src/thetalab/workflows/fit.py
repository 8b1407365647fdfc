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
from thetalab.config.estimators import settings_of
from thetalab.config.flags import flag_overrides
from thetalab.config.overrides import parse_sweep
from thetalab.config.record import FINGERPRINT, IN_PYTHON, Overrides
from thetalab.config.sections import SEARCH
from thetalab.data.files.typed_tables import table_digest
from thetalab.diagnostics.split_checks import check_split
from thetalab.evaluation.groups import by_to_json
from thetalab.external.inspection import unfitted_copy
from thetalab.predictor import MODEL_FILE, save_predictor
from thetalab.report.content.choice import why_not_first
from thetalab.report.files import REPORT_FILE
from thetalab.search.plan import Plan
from thetalab.tracking.workspace import Workspace
from thetalab.training import ingest
from thetalab.workflows.fit_options import FitOptions
from thetalab.workflows.outputs import require_harmless
from thetalab.workflows.search import SearchReport, run_search

_FILES = (MODEL_FILE, REPORT_FILE, "summary.json")


def fit_table(options: FitOptions, workspace: Workspace | None) -> SearchReport:
    """Without a workspace, nothing is logged or cached."""
    project, out = workspace.project if workspace else Project.find(), options.out
    with _reserved(out, project, options.flags.get("data")) if out else nullcontext():
        plan, notes = plan_of(options, workspace.composer if workspace else Composer(project))
        found = run_search(plan, notes, options, workspace)
        if out:
            _write(out, found, plan.composer)
    return found


def plan_of(options: FitOptions, composer: Composer) -> tuple[Plan, list[str]]:
    """Its config, which is `model=search`, and its rows, with notes on what the checks of the split found."""
    project = composer.project
    if options.table is not None:
        composer = Composer(project, table_digest=table_digest(options.table))
    search = {f"model.{name}": getattr(options, name) for name in ("effort", "choose", "budget", "seed")}
    search |= {"data": "file", "model": SEARCH} | _candidates(options, composer)

    def read(split: Overrides) -> Plan:
        overrides = search | flag_overrides(options.flags, project) | split | _settings(options)
        if composer.has(overrides, "split", "seed"):
            overrides.setdefault("split.seed", options.seed)
        config = composer.compose(overrides)
        return Plan(composer, config, ingest(config, project, options.table))

    plan = read(_split(options.group, options.time_column))
    if plan.config.split.name != "random":
        return plan, []
    found = check_split(plan.dataset, plan.config.features, plan.config.split)
    if found.time_column and options.split == "auto" and "split" not in _settings(options):
        return read(_split(None, found.time_column)), found.notes_if_split_by_time
    return plan, found.notes


def _candidates(options: FitOptions, composer: Composer) -> Overrides:
    """The models that were named, and the user's estimators, which the composer is given to keep."""
    described = []
    for name, given in options.estimators.items():
        estimator = unfitted_copy(name, given)
        described.append(settings_of(name, estimator, name in options.raw_frame))
        composer.estimators[described[-1][f"model.{FINGERPRINT}"]] = estimator
    own = options.estimators.keys() - composer.files.options("model")
    models = [IN_PYTHON + name if name in own else name for name in options.models]
    return {"model.models": models, "model.estimators": described}


def _split(group: str | None, time_column: str | None) -> Overrides:
    if time_column is not None:
        return {"split": "time", "split.column": time_column, "split.group": group}
    return {} if group is None else {"split": "group", "split.column": group}


def _settings(options: FitOptions) -> Overrides:
    """Those of `--set`."""
    settings = dict(options.set) if isinstance(options.set, dict) else {}
    for key, values in ({} if settings else parse_sweep(list(options.set))).items():
        if len(values) > 1:
            raise UserError(f"--set takes one value for {key}. Write a list as [a,b].")
        settings[key] = values[0]
    if "model" in settings:
        raise UserError("`fit` chooses the model. Name those that it may try with --models.")
    return settings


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
        write_text(page_file, found.page)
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
        "why_not_first": why_not_first(found.board, result.search.config) or None,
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
        **by_to_json(report.by),
    }
