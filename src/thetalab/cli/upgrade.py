"""Bring a project from an earlier release up to date. Your edits and your own files are kept."""

import argparse

from thetalab.base.messages import printable
from thetalab.base.project import Project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def run(args: argparse.Namespace) -> None:
    from thetalab.workflows.upgrade import upgrade

    print(printable("\n".join(upgrade(Project.find()))))
