"""Start a git and DVC project, ready for `dvc repro`. Nothing that exists is overwritten."""

import argparse
import shlex
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.cli.options import add_problem_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--data", metavar="TABLE", help="copied into the project, and put under DVC")
    add_problem_options(parser)


def run(args: argparse.Namespace) -> None:
    from thetalab.config.flags import flag_overrides
    from thetalab.workflows.init import create_project

    if bool(args.data) != bool(args.target):
        raise UserError("--data and --target go together.")
    here = Project(Path.cwd(), Path.cwd())
    for note in create_project(args.folder.resolve(), flag_overrides(vars(args), here)):
        log.info(note)
    print(f"Made a project in {args.folder}. Next:\n  cd {shlex.quote(str(args.folder))}\n  dvc repro")
