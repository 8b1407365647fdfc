"""Train one config, or with -m every combination of the values given.

Overrides are Hydra's, as in `model=network regularization.strength=0.1,1`, on top of params.yaml.
"""

import argparse
from typing import TYPE_CHECKING

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.cli.shared import add_engine_options, add_problem_options, open_workspace, problem_overrides

if TYPE_CHECKING:
    from thetalab.config.composition import Composer
    from thetalab.config.schema import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-m] [OPTIONS] [KEY=VALUE ...]"
    parser.epilog = "Hydra's own flags work too, such as --cfg job."
    parser.set_defaults(rest=[], print_help=parser.print_help)
    parser.add_argument("-h", "--help", action="store_true", help="show this, and every setting")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over comma-separated values")
    parser.add_argument("--data", metavar="TABLE", help="your own table")
    add_problem_options(parser)
    add_engine_options(parser)


def run(args: argparse.Namespace) -> None:
    from thetalab.config import hydra_app
    from thetalab.config.composition import Composer
    from thetalab.config.overrides import grid, parse_sweep

    composer = Composer(Project.find())
    ours = [word for word in args.rest if "=" in word and not word.lstrip("+").startswith(("-", "hydra"))]
    hydras = [word for word in args.rest if word not in ours] + ["--help"] * bool(args.help)
    flags = {key: [value] for key, value in problem_overrides(args, composer.project).items()}
    sweep = parse_sweep(ours) | flags
    if args.help:
        args.print_help()
    if any(word.startswith("-") for word in hydras):
        hydra_app.show(composer, composer.on_params(grid(sweep)[0]), hydras)
        return
    parse_sweep(hydras)  # A stray word is refused here.
    if hydras:
        composer.compose_by_hydra(hydras)

    recipe = hydra_app.recipe_sweep(composer, {"experiment": sweep.get("experiment", [None])[0]})
    sweep = recipe | sweep
    varied = [key for key, values in sweep.items() if len(values) > 1]
    if varied and not (args.multirun or recipe):
        raise UserError(
            f"{varied[0]} has several values. Add -m to sweep over them, or write a list as [a,b]."
        )
    configs = [composer.compose(composer.on_params(overrides)) for overrides in grid(sweep)]
    for config in configs:
        config.check_pairing()
    if args.multirun or recipe:
        _sweep(args, composer, configs, varied, hydras)
        return
    with open_workspace(composer) as workspace:
        from thetalab.cli.printing import print_run
        from thetalab.workflows.run import run_one

        print_run(run_one(workspace, configs[0]))


def _sweep(
    args: argparse.Namespace,
    composer: "Composer",
    configs: "list[Config]",
    varied: list[str],
    hydras: list[str],
) -> None:
    from thetalab.config.hydra_app import launcher

    launch = launcher(composer, hydras)
    with open_workspace(composer) as workspace:
        from thetalab.cli import printing
        from thetalab.search.engines import open_engine
        from thetalab.workflows.grid import run_grid

        with open_engine(args.jobs, args.cluster) as engine:
            swept = run_grid(workspace, configs, varied, engine, launch)
    if swept.report and swept.path:
        printing.print_notes(swept.report.data_notes)
        printing.print_warnings(swept.report.warnings)
        for board in swept.boards:
            if len(swept.boards) > 1:
                print(f"\nOn the rows of {printing.rows_of(board)}:")
            printing.print_leaderboard(board)
        printing.print_verdict(swept.report)
        printing.print_recommendation(swept.boards[0])
        print(f"Report: {printing.shown(swept.path)}")
    if swept.failures:
        listed = "".join(f"\n- {name}: {message}" for name, message in swept.failures)
        raise UserError(f"{len(swept.failures)} of {len(configs)} trials failed.{listed}")
