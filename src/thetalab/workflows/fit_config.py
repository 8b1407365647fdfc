"""From the flags of `fit` to its config, which is `model=search`, and to the rows that it will use."""

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.config.flags import flag_overrides
from thetalab.config.overrides import parse_sweep
from thetalab.config.record import Overrides
from thetalab.config.sections import SEARCH
from thetalab.data.files.typed_tables import table_digest
from thetalab.diagnostics.split_checks import check_split
from thetalab.search.plan import Plan
from thetalab.training.steps import ingest
from thetalab.workflows.fit_options import FitOptions


def plan_of(options: FitOptions, project: Project) -> tuple[Plan, list[str]]:
    """With notes on what the checks of the split found."""
    in_memory = options.table is not None
    composer = Composer(
        project, table_digest=table_digest(options.table) if in_memory else None, use_params=False
    )
    search = {f"model.{name}": getattr(options, name) for name in ("choose", "budget", "seed")}
    search |= {"data": "file", "model": SEARCH, "model.models": list(options.models)}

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
