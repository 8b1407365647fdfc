"""One trial, outside any sweep: what `thetalab run` does."""

from dataclasses import replace

from thetalab.base.messages import progress
from thetalab.config.schema import Config
from thetalab.report import terminal
from thetalab.tracking.workspace import Workspace
from thetalab.training import Result, Trial, Workbench, finished, ingest, run_trials
from thetalab.workflows.publish import publish_trial


def run_single(workspace: Workspace, config: Config) -> None:
    bench = Workbench(ingest(config, workspace.project))
    trial = train_unless_done(workspace, config, bench)
    terminal.print_trial(trial)
    trial = complete(workspace, config, trial, bench)
    published, report = publish_trial(workspace, trial, bench.dataset)
    terminal.print_published(trial, report, published.path, published.run_id)


def train_unless_done(workspace: Workspace, config: Config, bench: Workbench) -> Trial:
    """Without its learning curve, so that its scores can be shown at once."""
    config.check_target(bench.dataset.target)
    trial = workspace.cache.get(config.identity)
    # A fit that shared its work is not this config's to the bit.
    if not trial or (isinstance(trial.outcome, Result) and trial.outcome.shared):
        with progress("Training") as on_step:
            (trial,) = run_trials([config], bench, on_step, curves=False)
    return replace(trial, cross_fit=None)


def complete(workspace: Workspace, config: Config, trial: Trial, bench: Workbench) -> Trial:
    """With its learning curve and its explanation, and in the cache."""
    with progress("Evaluating") as on_step:
        trial = finished(config, trial, bench, on_step)
    workspace.cache.put(trial)
    return trial
