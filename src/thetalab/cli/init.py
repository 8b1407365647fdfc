"""Start a git and DVC project, ready for `dvc repro`. Nothing that exists is overwritten."""

import argparse
import shlex
from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.cli.shared import add_problem_options, problem_overrides


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", type=Path)
    parser.add_argument("--data", metavar="TABLE", help="copied into the project, and put under DVC")
    add_problem_options(parser)


def run(args: argparse.Namespace) -> None:
    from thetalab.cli.printing import print_notes
    from thetalab.workflows.init import create_project

    if bool(args.data) != bool(args.target):
        raise UserError("--data and --target go together.")
    here = Project(Path.cwd(), Path.cwd())
    print_notes(create_project(args.folder.resolve(), problem_overrides(args, here)))
    print(f"Made a project in {args.folder}. Next:\n  cd {shlex.quote(str(args.folder))}\n  dvc repro")
