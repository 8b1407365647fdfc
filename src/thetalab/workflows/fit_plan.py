"""The start of `fit`: read the table, settle how its rows are held out, and say what will be tried."""

from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.config.flags import flag_overrides
from thetalab.config.record import Overrides
from thetalab.data.dataset import Dataset
from thetalab.data.files.sources import table_digest
from thetalab.diagnostics.split_checks import check_split
from thetalab.report.content.words import task_in_words
from thetalab.search.plan import Plan
from thetalab.training.scoring import require_test_rows
from thetalab.training.steps import ingest
from thetalab.workflows.fit_options import FitOptions


def make_plan(options: FitOptions, project: Project) -> tuple[Plan, list[str]]:
    """With notes on what the checks of the split found."""
    in_memory = options.table is not None
    composer = Composer(
        project, table_digest=table_digest(options.table) if in_memory else None, use_params=False
    )

    def read(split: Overrides) -> tuple[Overrides, Dataset]:
        problem = {"data": "file"} | flag_overrides(options.flags, project) | split
        if composer.has(problem, "split", "seed"):
            problem["split.seed"] = options.seed
        return problem, ingest(composer.compose(problem), project, options.table)

    column = options.group or options.time_column
    problem, dataset = read(
        {"split": "group" if options.group else "time", "split.column": column} if column else {}
    )
    notes: list[str] = []
    if not column:
        found = check_split(dataset, composer.compose(problem).features)
        notes = found.notes
        if found.time_column and options.split == "auto":
            problem, dataset = read({"split": "time", "split.column": found.time_column})
            notes = found.notes_if_split_by_time
    require_test_rows(dataset)
    plan = Plan(composer, problem, dataset, tuple(options.models), options.seed)
    _announce(plan, notes)
    return plan, notes


def _announce(plan: Plan, notes: list[str]) -> None:
    shape = plan.shape
    models = dict.fromkeys(plan.model_of(candidate) for candidate in plan.candidates)
    judge = f"{plan.folds}-fold cross-validation" if plan.folds else "the validation rows"
    for note in (*plan.dataset.notes, *notes):
        log.info(note)
    log.info(f"The task is {task_in_words(plan.dataset.target)}.")
    features = shape.features + shape.text
    log.info(f"With {shape.rows:,} rows and {features:,} features: trying {', '.join(models)}, by {judge}.")
