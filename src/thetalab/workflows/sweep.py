"""A sweep over configs that the user has listed: `thetalab run -m`."""

from collections.abc import Sequence
from functools import partial

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.base.wording import counted
from thetalab.config.hydra_app import Launcher
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.report import terminal
from thetalab.report.content.assembly import trial_report, with_leaderboard
from thetalab.report.content.parts import Report
from thetalab.report.files import REPORT_FILE, report_path, write_report
from thetalab.search.batches import Batch, batches_of
from thetalab.search.engines import Engine
from thetalab.search.runner import Runner
from thetalab.selection import Leaderboard, rank, run_name
from thetalab.tracking.runs.sweep_log import SweepLog
from thetalab.tracking.workspace import Workspace
from thetalab.training import DiskCache, Workbench, dataset_key, finished, ingest, workbench_for
from thetalab.workflows.verdict import with_cautions


def run_sweep(
    workspace: Workspace,
    configs: Sequence[Config],
    varied: Sequence[str],
    engine: Engine,
    launcher: Launcher | None,
) -> None:
    """With one of Hydra's launchers, its jobs fill the cache, and the sweep then finds them there."""
    by_identity = {config.identity: config for config in configs}
    groups: dict[str, list[Config]] = {}
    for config in by_identity.values():
        groups.setdefault(dataset_key(config), []).append(config)
    datasets = {key: ingest(group[0], workspace.project) for key, group in groups.items()}
    for config in configs:
        config.check_target(datasets[dataset_key(config)].target)
    if done := sum(workspace.cache.has(identity) for identity in by_identity):
        log.info("%d of the %d trials were finished before, and are not trained again.", done, len(configs))

    names = " and ".join(dict.fromkeys(config.record.data_name for config in configs))
    name = f"{names} sweep of {', '.join(varied) or 'one trial'}"
    with SweepLog.open(workspace, digest(sorted(by_identity)), name, varied) as sweep:
        runner = Runner(workspace.cache, engine, sweep.add)
        description = f"A sweep of {counted(len(by_identity), 'trial')}. Its artifacts hold the report."
        for key, group in groups.items():
            sweep.describe(description, [each.record for each in (*group, *configs)], datasets[key])
            batches = batches_of(group)
            if launcher:
                launcher([partial(_fill_cache, workspace.project, batch, datasets[key]) for batch in batches])
            runner.run(batches, datasets[key])
        failures = [(run_name(each, workspace.composer), each.message) for each in runner.failures]
        listed = "".join(f"\n- {name}: {message}" for name, message in failures)
        error = UserError(f"{len(failures)} of {len(configs)} trials failed.{listed}")
        if not runner.results:
            raise error

        # Each set of validation rows has a leaderboard and a report of its own.
        tables, pages, run_ids = [], [], sweep.run_ids()
        for at, rows in enumerate(dict.fromkeys(result.comparable for result in runner.results)):
            board = rank([result for result in runner.results if result.comparable == rows], run_ids)
            config = by_identity[board.pick.result.config.identity]
            report = _report(sweep, runner, board, config, datasets[dataset_key(config)])
            report = with_leaderboard(report, board, failures)
            pages.append(sweep.folder / (f"report_{at + 1}.html" if at else REPORT_FILE))
            path = report_path(workspace.project, name, digest(sweep.key, at) if at else sweep.key)
            write_report(report, pages[-1], path)
            tables.append((board, report, path))
        board, report, _ = tables[0]
        sweep.finish(board, report, pages)
    for board, report, path in tables:
        terminal.print_notes(report.data_notes)
        if len(tables) > 1:
            terminal.say(f"\nOn the rows of {terminal.rows_of(board)}:")
        terminal.print_search(board, report, path)
    if failures:
        raise error


def _report(sweep: SweepLog, runner: Runner, board: Leaderboard, config: Config, dataset: Dataset) -> Report:
    workspace, trial = sweep.workspace, runner.cached(config)
    assert trial
    trial = finished(config, trial, workbench_for(dataset, dataset_key(config)))
    runner.add(trial, again=True)
    sweep.revise_verdicts(board)
    report = trial_report(workspace.composer, trial, board.pick.diagnosis, dataset)
    return with_cautions(workspace, report, board.pick.result, dataset)


def _fill_cache(project: Project, configs: Sequence[Config], dataset: Dataset) -> None:
    cache = DiskCache(project)
    if left := [config for config in configs if not cache.has(config.identity)]:
        for trial in Batch(left)(Workbench(dataset)):
            cache.put(trial)
