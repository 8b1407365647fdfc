"""Champion against challenger, each judged afterwards on fresh rows."""

import numpy as np
import pandas as pd
import pytest
from workflows.contests import SPLITS, contestant, contests, months

from thetalab.workflows.contest import hold_contest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("split", SPLITS)
def test_an_equal_challenger_passes_and_one_that_errs_more_on_fresh_rows_is_refused(split):
    found = contests(0, split, False, ("linear",), ("equal", "lacks a column", "shifted labels"))
    contest, ratio = found.pop("equal")
    assert ratio < 1.03
    assert not contest.challenger_is_worse
    assert any("new rows" in finding.rows for finding in contest.findings)
    for contest, ratio in found.values():
        assert ratio > 1.1
        assert contest.challenger_is_worse


def test_trees_that_bad_rows_spoiled_only_for_later_dates_are_refused():
    ((contest, ratio),) = contests(0, "time", False, ("boosted_trees",), ("shuffled labels",)).values()
    assert ratio > 1.15
    assert contest.challenger_is_worse


def test_fold_models_meet_fold_models_and_no_champion_speaks_on_a_group_that_it_knows():
    random = np.random.default_rng(0)
    site = random.integers(40, size=1000)
    table = pd.DataFrame(
        {"site": site, "altitude": random.normal(size=40)[site], "a": random.normal(size=1000)}
    )
    table["y"] = table.a + random.normal(0, 1.5, 40)[site] + random.normal(0, 0.3, 1000)
    champion, _ = contestant(table[:800], "group", ("boosted_trees",))
    challenger, dataset = contestant(table, "group", ("boosted_trees",), seed=1)
    contest = hold_contest(champion, challenger, challenger.out_of_fold, dataset)
    (finding,) = contest.findings
    assert finding.loss.other_score == pytest.approx(finding.loss.score, rel=0.15)
    assert not contest.challenger_is_worse


def test_scores_from_another_kind_of_split_are_no_evidence():
    old, *_ = months(0, "group", False)
    champion, _ = contestant(old[:400], "random", ("linear",), drop=["site"])
    challenger, dataset = contestant(old[:400], "group", ("linear",))
    assert "another split" in hold_contest(champion, challenger, challenger.out_of_fold, dataset).obstacle


def test_models_that_name_different_positive_classes_compare_on_one():
    old, *_ = months(0, "random", True)
    champion, _ = contestant(old[:400], "random", ("logistic",), positive="0")
    challenger, dataset = contestant(old[:400], "random", ("logistic",), positive="1")
    (finding,) = hold_contest(champion, challenger, challenger.out_of_fold, dataset).findings
    assert finding.loss.other_score == pytest.approx(finding.loss.score, rel=0.05)
