import pytest
from trials import COMPOSER, TARGETS, parts_table, run_trial, saved

from thetalab.base.errors import UserError
from thetalab.config.search_space import Candidate, Extension, SearchSpace
from thetalab.models import family_names, find_family
from thetalab.search.plan import Plan
from thetalab.search.rounds import search
from thetalab.training import ingest

STRENGTH = "regularization.strength"


def searched(candidates, survivors):
    outcomes = {}

    def configure(settings):
        return COMPOSER.compose({"data": "diabetes", "evaluation.curve_points": 0} | settings)

    def run(configs):
        outcomes.update({config.identity: run_trial(config).outcome for config in configs})
        return outcomes

    search(candidates, survivors, {STRENGTH: Extension(10, (1e-6, 1e6))}, configure, run)
    return list(outcomes.values())


def plan_for(task, folder, models=()):
    problem = {
        "data": "file",
        "data.path": str(saved(parts_table(task), folder)),
        "data.target": TARGETS[task],
    }
    config = COMPOSER.compose(problem | {"model": "search", "model.models": list(models)})
    return Plan(COMPOSER, config, ingest(config, COMPOSER.project))


@pytest.mark.slow
def test_a_range_is_extended_until_the_leader_is_inside_it():
    results = searched([Candidate({"features": "polynomial"}, {STRENGTH: [1e4, 1e5]})], survivors=[1] * 9)
    strengths = [result.config.get(STRENGTH) for result in results]
    best = min(results, key=lambda result: result.score).config.get(STRENGTH)
    assert best < 1e4
    assert min(strengths) == best / 10


@pytest.mark.slow
def test_a_hopeless_candidate_gets_no_more_trials():
    hopeless = Candidate(
        {"features": "polynomial", "features.degree": 4}, {STRENGTH: [1e-4]}, finish={"scaling": "max"}
    )
    results = searched([hopeless, Candidate({}, {STRENGTH: [1]}, finish={"scaling": "mean"})], [2])
    assert sum(result.config.get("features.name") == "polynomial" for result in results) == 1
    assert results[-1].config.get("scaling.name") == "mean"


@pytest.mark.parametrize("task", TARGETS)
def test_a_linear_model_is_tried_first_and_flexible_ones_after_it(task, tmp_path):
    plan = plan_for(task, tmp_path)
    first, *others = (find_family(plan.model_of(candidate)) for candidate in plan.candidates)
    assert first.linear
    assert any(not family.linear for family in others)


@pytest.mark.parametrize(
    "model", [name for name in family_names() if "multiclass" in find_family(name).tasks]
)
def test_a_named_model_is_the_only_one_tried(model, tmp_path):
    plan = plan_for("multiclass", tmp_path, (model,))
    assert {plan.model_of(candidate) for candidate in plan.candidates} == {model}
    assert not plan.blends


def test_every_candidate_is_a_valid_config():
    for candidate in SearchSpace.load(COMPOSER.project).candidates:
        point = {key: values[0] for key, values in candidate.ranges.items()}
        overrides = candidate.settings | point | candidate.finish
        config = COMPOSER.compose(overrides)
        config.check()
        assert overrides.items() <= config.record.flat().items()


def test_a_misspelt_key_of_the_space_is_named(tmp_path, own_project):
    path = tmp_path / "conf/search.yaml"
    path.write_text(path.read_text().replace("ranges:", "rnages:"))
    with pytest.raises(UserError, match="rnages"):
        SearchSpace.load(own_project)
