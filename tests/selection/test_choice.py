"""Which run a search takes, and what it says of that, on made-up predictions whose errors are known."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from driving import call
from sklearn.metrics import roc_auc_score
from trials import configure, parts_table, run_trial, saved

from thetalab.report import terminal
from thetalab.report.content.choice import cost_against_blend, readable_alternatives, why_not_first
from thetalab.selection import preferred, rank
from thetalab.tracking.workspace import open_workspace
from thetalab.training.result import BlendMember
from thetalab.workflows.fit import fit_table
from thetalab.workflows.fit_options import FitOptions

ROWS = 400
NOISE = np.random.default_rng(0).standard_normal((9, ROWS, 1))


@cache
def linear_run():
    return run_trial(configure("data=diabetes evaluation.curve_points=0")).outcome


def run_of(model, rmse, own, wild=0.0):
    """Its errors share half their variance with every other run's, and `wild` is added to one of them."""
    base, Y, errors = linear_run(), 5 * NOISE[0], NOISE[1] + NOISE[1 + own]
    errors[0] += wild
    outputs = Y + errors * rmse / np.sqrt(np.mean(errors**2))
    found = replace(
        base.val.predictions, rows=np.arange(ROWS), Y=Y, outputs=outputs, decisions=outputs, groups=None
    )
    members = [BlendMember(name, {}, 0.5, 1.0) for name in ("linear", "boosted_trees") if model == "blend"]
    return replace(
        base,
        config=replace(base.config, identity=f"{model} {own}"),
        model_name=model,
        members=members,
        complexity=(["linear", "additive", "boosted_trees", "blend"].index(model),),
        val=replace(base.val, predictions=found, scores={"cost": found.cost} | found.scores()),
        quick_fit=None,
    )


def chosen_of(runs, words=""):
    search = configure(f"model=search {words}").record
    chosen = preferred(rank(runs, {}), search).standing.result
    return rank(runs, {}, chosen=chosen.config.identity), search


def test_a_near_tie_goes_to_the_blend_and_says_so():
    board, search = chosen_of([run_of("boosted_trees", 1, 1), run_of("blend", 1.02, 2)])
    assert (board.pick.rank, board.pick.result.model_name) == (2, "blend")
    assert "(RMSE 1.020 against 1.000) because a near tie goes to the blend" in why_not_first(board, search)


@pytest.mark.parametrize("rmse", [1.08, 1.34])
def test_a_blend_that_is_clearly_worse_is_not_chosen_though_one_row_is_to_blame(rmse):
    board, search = chosen_of([run_of("boosted_trees", 1, 1), run_of("blend", rmse, 2, wild=25)])
    assert (board.pick.rank, why_not_first(board, search)) == (1, "")
    assert board.standings[1].tied == (rmse < 1.1)


@pytest.mark.parametrize(("choose", "model"), [("single", "boosted_trees"), ("simplest", "linear")])
def test_a_flag_that_passes_over_the_best_is_named(choose, model):
    runs = [run_of("blend", 1, 1), run_of("boosted_trees", 1.01, 2), run_of("linear", 1.02, 3)]
    board, search = chosen_of(runs, f"model.choose={choose}")
    assert board.pick.result.model_name == model
    assert f"--choose {choose}" in why_not_first(board, search)


def test_a_choice_that_fell_behind_when_it_was_refitted_whole_says_so():
    runs = [run_of("boosted_trees", 1, 1), run_of("additive", 1.01, 2)]
    board = rank(runs, {}, chosen=runs[1].config.identity)
    assert "then fitted as one model" in why_not_first(board, configure("model=search").record)


def test_a_blend_is_called_no_better_than_a_simple_model_only_if_it_is_not():
    def said(linear):
        return " ".join(readable_alternatives(chosen_of([run_of("blend", 1, 1), linear])[0]))

    assert "no better than a simple model" in said(run_of("linear", 1.01, 2))
    assert "RMSE 1.000 against 1.010 for number 2 (linear regression)" in said(run_of("linear", 1.01, 2))
    assert not said(run_of("linear", 1.03, 1))  # Worse on every row.
    assert not said(run_of("linear", 1.3, 2, wild=25))


def test_the_cost_of_the_additive_model_is_its_extra_error():
    sentence = cost_against_blend("rmse", run_of("additive", 1.25, 2), run_of("blend", 1, 1), "a" * 32)
    assert "25.0% more RMSE than the blend of an earlier search of these rows (run aaaaaaaa)" in sentence


def test_two_classes_get_roc_auc_on_the_leaderboard(capsys):
    result = run_trial(configure("evaluation.curve_points=0 regularization.strength=1e4")).outcome
    terminal.print_leaderboard(rank([result], {}))
    header, row, *_ = capsys.readouterr().out.splitlines()
    area = roc_auc_score(result.val.predictions.Y, result.val.predictions.outputs)
    assert row[header.index("val ROC AUC") :].startswith(f"{area:.3f}")


@pytest.mark.slow
def test_the_reason_is_in_the_terminal_the_page_and_the_summary(tmp_path):
    saved(parts_table("binary"), tmp_path)
    command = "thetalab fit table.csv --target sold --models logistic --choose simplest --jobs 1"
    printed = call(tmp_path, command).stdout
    summary = json.loads((tmp_path / "result/summary.json").read_text())
    reason = summary["why_not_first"]
    assert "--choose simplest" in reason
    assert reason in printed
    assert reason in (tmp_path / "result/report.html").read_text()
    assert reason in call(tmp_path, "thetalab compare").stdout
    assert f"ROC AUC: {summary['test']['scores']['roc_auc']:.3f} on the test rows" in printed


@pytest.mark.slow
def test_an_additive_model_alone_is_priced_against_an_earlier_blend_of_its_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = parts_table("regression", 150)
    saved(table.assign(price=table.price + (table.length - 50) * (table.weight.fillna(5) - 5)), tmp_path)

    def fitted(models, **flags):
        flags |= {"data": "table.csv", "target": ["price"]}
        cheap = {"evaluation.curve_points": 0, "evaluation.folds": 2, "regularization.strength": 1}
        return fit_table(FitOptions(flags=flags, models=models, set=cheap, jobs=1), workspace)

    with open_workspace() as workspace:
        wide = fitted(["linear", "feature_machine"])
        alone, narrower = fitted(["additive"]), fitted(["additive"], drop=["made"])
    blend = next(each.result for each in wide.board.standings if each.result.members)
    extra = alone.result.score / blend.score - 1
    priced = f"{abs(extra):.1%} {'more' if extra > 0 else 'less'} RMSE than the blend of an earlier search"
    assert priced in " ".join(alone.report.model.notes)
    (hint,) = (note for note in narrower.report.model.notes if "against a blend is not known" in note)
    assert "thetalab fit table.csv --target price --drop made" in hint
    assert "--models" not in hint
