"""Train one config, or with -m every combination of the values given.

Overrides are Hydra's, as in `model=network regularization.strength=0.1,1`, on top of params.yaml.
"""

import argparse

from thetalab.base.errors import UserError
from thetalab.cli.constraint_options import add_constraint_options
from thetalab.cli.options import add_engine_options, add_problem_options
from thetalab.tracking.workspace import Workspace, open_workspace
from thetalab.workflows.fit_options import FitOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-m] [OPTIONS] [KEY=VALUE ...]"
    parser.epilog = "Hydra's own flags work too, such as --cfg job."
    parser.set_defaults(rest=[], print_help=parser.print_help)
    parser.add_argument("-h", "--help", action="store_true", help="show this, and every setting")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over comma-separated values")
    parser.add_argument("--data", metavar="TABLE", help="your own table")
    parser.add_argument(
        "--ignore-params", action="store_true", help="start from conf/ alone, not params.yaml"
    )
    add_problem_options(parser)
    add_constraint_options(parser)
    add_engine_options(parser, "1")


def run(args: argparse.Namespace) -> None:
    with open_workspace() as workspace:  # First, so that MLflow is imported while Hydra composes.
        _compose_and_run(args, workspace)


def _compose_and_run(args: argparse.Namespace, workspace: Workspace) -> None:
    from thetalab.config import hydra_app
    from thetalab.config.flags import flag_overrides
    from thetalab.config.overrides import grid, parse_sweep
    from thetalab.config.record import LIBRARIES

    composer = workspace.composer
    if args.ignore_params:
        composer.params = {}
    ours = [word for word in args.rest if "=" in word and not word.lstrip("+").startswith(("-", "hydra"))]
    hydras = [word for word in args.rest if word not in ours] + ["--help"] * bool(args.help)
    flags = {key: [value] for key, value in flag_overrides(vars(args), composer.project).items()}
    sweep = parse_sweep(ours) | flags
    if args.help:
        args.print_help()
    if any(word.startswith("-") for word in hydras):
        hydra_app.show(composer, composer.on_params(grid(sweep)[0]), hydras)
        return
    parse_sweep(hydras)  # A stray word is refused here.
    if hydras:
        composer.files.compose(hydras)

    recipe = hydra_app.recipe_sweep(composer, {"experiment": sweep.get("experiment", [None])[0]})
    sweep = recipe | sweep
    varied = [key for key, values in sweep.items() if len(values) > 1]
    if varied and not (args.multirun or recipe):
        raise UserError(
            f"{varied[0]} has several values. Add -m to sweep over them, or write a list as [a,b]."
        )
    configs = every_config = composer.compose_sweep(grid(sweep))
    for config in configs:
        config.check()
    # A search has rows, runs and a report of its own, so it is no trial of a sweep.
    for config in (config for config in configs if config.is_search):
        from thetalab.training import ingest
        from thetalab.workflows.search import search_config

        options = FitOptions(jobs=args.jobs, cluster=args.cluster, own_process=True)
        search_config(workspace, config, ingest(config, workspace.project), options)
    if not (configs := [config for config in configs if not config.is_search]):
        return
    if args.multirun or recipe:
        from thetalab.search.engines import open_engine
        from thetalab.workflows.sweep import run_sweep

        launcher = hydra_app.launcher(composer, hydras)
        forks = not any(LIBRARIES in config.hashes for config in every_config)
        with open_engine(args.jobs or 1, args.cluster, own_process=forks) as engine:
            run_sweep(workspace, configs, varied, engine, launcher)
    else:
        from thetalab.workflows.run import run_single

        run_single(workspace, configs[0])
