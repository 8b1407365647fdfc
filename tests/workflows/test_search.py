import pytest
from trials import COMPOSER, run_trial

from thetalab.base.errors import UserError
from thetalab.config.commands import flatten
from thetalab.config.search_space import Candidate, SearchSpace, Shape, Step
from thetalab.search.rounds import search

SPACE = SearchSpace.load(COMPOSER.project.conf / "search.yaml")
STRENGTH = "regularization.strength"


def searched(candidates, survivors):
    outcomes = {}

    def configure(settings):
        return COMPOSER.compose({"data": "diabetes", "evaluation.curve_points": 0} | settings)

    def run(configs):
        outcomes.update({config.identity: run_trial(config).outcome for config in configs})
        return outcomes

    search(candidates, survivors, {STRENGTH: Step(10, (1e-6, 1e6))}, configure, run)
    return list(outcomes.values())


def test_a_range_is_extended_until_the_leader_is_inside_it():
    results = searched([Candidate({"features": "polynomial"}, {STRENGTH: [1e4, 1e5]})], survivors=[1] * 9)
    strengths = [result.config.regularization.strength for result in results]
    best = min(results, key=lambda result: result.score).config.regularization.strength
    assert best < 1e4
    assert min(strengths) == best / 10


def test_a_hopeless_candidate_gets_no_more_trials():
    hopeless = Candidate({"features.keep": ["sex"]}, {STRENGTH: [1]}, finish={"scaling": "max"})
    results = searched([hopeless, Candidate({}, {STRENGTH: [1]}, finish={"scaling": "mean"})], [2])
    assert sum(bool(result.config.features.keep) for result in results) == 1
    assert results[-1].config.scaling.name == "mean"


@pytest.mark.parametrize(
    ("shape", "wanted", "unwanted"),
    [
        (Shape("binary", 2000, 20, 20), {"logistic", "svm_gaussian", "network"}, set()),
        (Shape("regression", 500, 8, 8), {"linear", "kernel_ridge", "network"}, set()),
        (Shape("binary", 300, 10_000, 10_000), {"logistic", "svm_linear", "network"}, {"svm_gaussian"}),
        (Shape("multiclass", 500_000, 20, 20), {"softmax", "network"}, {"svm_gaussian"}),
    ],
)
def test_families_follow_the_courses_rule(shape, wanted, unwanted):
    models = {candidate.model_for(shape.task) for candidate in SPACE.candidates_for(shape, [])}
    assert wanted <= models
    assert not unwanted & models


@pytest.mark.parametrize("model", ["svm_gaussian", "one_vs_all", "network"])
def test_a_named_model_is_tried_at_any_size(model):
    candidates = SPACE.candidates_for(Shape("multiclass", 10**6, 5000, 5000), [model])
    assert {candidate.model_for("multiclass") for candidate in candidates} == {model}


def test_every_candidate_is_a_valid_config():
    for candidate in SPACE.candidates:
        point = {key: values[0] for key, values in candidate.ranges.items()}
        overrides = candidate.settings | point | candidate.finish
        config = COMPOSER.compose(overrides)
        config.check_pairing()
        assert overrides.items() <= flatten(config).items()


def test_a_misspelt_key_of_the_space_is_named(tmp_path):
    text = (COMPOSER.project.conf / "search.yaml").read_text()
    (tmp_path / "search.yaml").write_text(text.replace("ranges:", "rnages:"))
    with pytest.raises(UserError, match="rnages"):
        SearchSpace.load(tmp_path / "search.yaml")
