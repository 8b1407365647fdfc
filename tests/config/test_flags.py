"""A flag, its keyword, its config key and the commands that reports print all ask for the same thing."""

import argparse
import shlex

import pytest
from trials import COMPOSER, parts_table, saved

import thetalab
from thetalab.base.errors import UserError
from thetalab.cli import fit, run
from thetalab.config.commands import overrides_of, run_command
from thetalab.config.flags import flag_overrides
from thetalab.config.overrides import grid, parse_sweep, read_params, write_params
from thetalab.report.content.commands import fit_command
from thetalab.workflows.fit import plan_of
from thetalab.workflows.fit_options import SEARCH_OPTIONS, FitOptions

AWKWARD = {"-len=gth, (cm)": "up", "it's ${weight}.kg": "down"}


def parsed(command, words):
    parser = argparse.ArgumentParser(conflict_handler="resolve")
    command.add_arguments(parser)
    args, rest = parser.parse_known_args(words)
    return vars(args), rest


def config_of_fit(words):
    args, rest = parsed(fit, words)
    assert not rest
    search = {name: args[name] for name in SEARCH_OPTIONS}
    return plan_of(FitOptions(flags=args, **search), COMPOSER)[0].config, fit_command(args, search)


def test_effort_and_constraints_survive_the_printed_commands_and_params(tmp_path):
    table = parts_table("regression").rename(columns=dict(zip(["length", "weight"], AWKWARD, strict=True)))
    flags = [f"--monotone={column}={way}" for column, way in AWKWARD.items()]
    config, typed = config_of_fit([str(saved(table, tmp_path)), "--target=price", "--effort=quick", *flags])
    assert (config.model.effort, config.training.monotone) == ("quick", AWKWARD)
    assert config_of_fit(shlex.split(typed)[2:])[0] == config

    args, rest = parsed(run, shlex.split(run_command(config.record, COMPOSER))[2:])
    assert COMPOSER.compose(grid(parse_sweep(rest))[0] | flag_overrides(args, COMPOSER.project)) == config

    (params := tmp_path / "params.yaml").write_text("model: auto\n")
    write_params(params, overrides_of(config.record, COMPOSER))
    assert COMPOSER.compose(read_params(params)) == config


def test_every_member_of_a_blend_is_under_its_constraints():
    members = [{"model": "auto"}, {"model": "boosted_trees"}]
    blend = COMPOSER.compose({"model": "blend", "model.members": members, "training.monotone": AWKWARD})
    assert [each.training.monotone for each in blend.members] == [AWKWARD] * 2


def test_both_directions_for_one_column_are_refused():
    args, _ = parsed(run, ["--monotone=age=up", "--monotone=age=down"])
    with pytest.raises(UserError, match="both directions for 'age'"):
        flag_overrides(args, COMPOSER.project)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"monotone": "length=up"}, "monotone is a dict by column"),
        ({"monotone": {"length": "rising"}}, "'up' or 'down'"),
        ({"effort": "hard"}, "effort is one of quick, standard, thorough"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(UserError, match=cause):
        thetalab.fit(parts_table("regression"), "price", track=False, **keywords)
