import argparse
import json
from dataclasses import fields

from outside import ROOT
from ruamel.yaml import YAML

from thetalab.cli import inspect
from thetalab.cli.table_options import read_options
from thetalab.data.options import DataOptions, ReadOptions


def parse(*words):
    parser = argparse.ArgumentParser()
    inspect.add_arguments(parser)
    return parser.parse_args(map(str, words))


def test_only_the_given_options_are_overrides():
    assert read_options(parse("t.csv")) == ReadOptions()
    given = parse("t.csv", "--missing", "-200", "--kind", "a=b=text", "--skip-footer", "0")
    assert read_options(given) == ReadOptions(missing=("-200",), kinds={"a=b": "text"}, skip_footer=0)


def test_json_goes_to_stdout_and_notes_to_stderr(saved, capsys):
    inspect.run(parse(saved("Title\nx,city\n1,Rome\n-200,Oslo\n3,Rome\n"), "--json", "--missing", "-200"))
    printed = capsys.readouterr()
    assert json.loads(printed.out) == {
        "rows": 3,
        "columns": [
            {"name": "x", "kind": "numeric", "missing": 1},
            {"name": "city", "kind": "categorical", "missing": 0},
        ],
    }
    assert "1 row above the table" in printed.err


def test_names_and_values_are_not_markup(saved, capsys):
    inspect.run(parse(saved("[/mm],b\x1b[2J\n1,[bold]x\n2,y\n")))
    printed = capsys.readouterr().out
    assert "[/mm]" in printed
    assert "[bold]x" in printed
    assert "\x1b" not in printed


def test_every_option_is_a_documented_key_with_its_default():
    keys = YAML(typ="safe").load(ROOT / "conf/data/file.yaml")
    assert keys.keys() == {field.name for field in fields(DataOptions)}
    defaults = json.loads(json.dumps(vars(ReadOptions())))
    assert {key: keys[key] for key in defaults} == defaults
    page = (ROOT / "docs/input.md").read_text(encoding="utf-8")
    assert [key for key in keys if key != "name" and f"`data.{key}`" not in page] == []
