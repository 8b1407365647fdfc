"""Whatever a user can type is named somewhere in the manual."""

import re
from argparse import ArgumentParser
from importlib import import_module

import pytest
from outside import ROOT

from thetalab.cli.main import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_names_each_command_and_its_flags(command):
    pages = {page.name: page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md")}
    assert re.search(rf"`{command}\b", pages["commands.md"])
    parser = ArgumentParser(conflict_handler="resolve")
    import_module(f"thetalab.cli.{command}").add_arguments(parser)
    flags = [set(action.option_strings) for action in parser._actions if action.option_strings]
    named = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(pages.values())))
    assert [spellings for spellings in flags if not spellings & named] == []
