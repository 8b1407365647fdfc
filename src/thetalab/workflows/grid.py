"""A sweep over configs that the user has listed: `thetalab run -m`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from thetalab.base.files import copy_together
from thetalab.base.hashing import digest
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.report.content import Report
from thetalab.search.batches import Batch, batches_of
from thetalab.search.engines import Engine
from thetalab.trial.cache import Cache
from thetalab.trial.steps import check_task, ingest
from thetalab.trial.workbench import Workbench
from thetalab.workflows.leaderboard import Leaderboard
from thetalab.workflows.naming import data_name
from thetalab.workflows.reporting import report_path
from thetalab.workflows.sweep import Sweep, dataset_key
from thetalab.workflows.workspace import Workspace

Launcher = Callable[[Sequence[Callable[[], None]]], None]


@dataclass(frozen=True)
class Swept:
    boards: list[Leaderboard]
    failures: list[tuple[str, str]]
    report: Report | None = None
    path: Path | None = None


def run_grid(
    workspace: Workspace,
    configs: Sequence[Config],
    varied: Sequence[str],
    engine: Engine,
    launcher: Launcher | None = None,
) -> Swept:
    """With one of Hydra's launchers, its jobs fill the shelf, and the sweep then finds them there."""
    by_data: dict[str, dict[str, Config]] = {}
    for config in configs:
        by_data.setdefault(dataset_key(config), {})[config.identity] = config
    groups = [list(group.values()) for group in by_data.values()]
    datasets = [ingest(group[0], workspace.project) for group in groups]
    for group, dataset in zip(groups, datasets, strict=True):
        for config in group:
            check_task(config, dataset.target.task)
    if done := sum(workspace.cache.get(config) is not None for group in groups for config in group):
        log.info("%d of the %d trials were finished before, and are not trained again.", done, len(configs))

    key = digest(sorted(config.identity for config in configs))
    name = f"{data_name(configs[0])} sweep of {', '.join(varied) or 'one trial'}"
    with Sweep.open(workspace, engine, key, name, varied) as sweep:
        for group, dataset in zip(groups, datasets, strict=True):
            batches = batches_of(group)
            if launcher:
                launcher([partial(_fill_shelf, workspace.project, batch, dataset) for batch in batches])
            sweep.run(batches, dataset)
        if not (boards := sweep.leaderboards()):
            sweep.fail()
            return Swept([], sweep.failures)
        best = boards[0].best.result
        report = sweep.report(boards[0], datasets[list(by_data).index(dataset_key(best.config))])
        path = report_path(workspace, name, key)
        copy_together({path: sweep.finish(boards[0], report)})
        return Swept(boards, sweep.failures, report, path)


def _fill_shelf(project: Project, configs: Sequence[Config], dataset: Dataset) -> None:
    shelf = Cache(project)
    if left := [config for config in configs if not shelf.get(config)]:
        for trial in Batch(left)(Workbench(dataset)):
            shelf.put(trial)
