import json

import pytest
import yaml
from driving import call, client_of, family_in, runs_in
from outside import CASES
from trials import COMPOSER, configure, run_trial

from thetalab.config.hydra_app import recipe_sweep
from thetalab.config.overrides import grid
from thetalab.selection import rank
from thetalab.training import Result

RATES = (0.001, 0.1, 5, 50)
DESCENT = "data=diabetes optimizer=gradient_descent optimizer.max_iter=300 optimizer.learning_rate="


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("100% of a sweep?")
    return folder, call(folder, f"thetalab run {DESCENT}{','.join(map(str, RATES))} -m", fails=True)


@pytest.mark.slow
def test_diverging_trials_fail_alone_and_are_all_listed(swept):
    folder, done = swept
    parent, children = family_in(folder)
    statuses = {float(run.data.params["optimizer.learning_rate"]): run.info.status for run in children}
    assert statuses == dict(zip(RATES, ["FINISHED", "FINISHED", "FAILED", "FAILED"], strict=True))
    assert parent.info.status == "FINISHED"
    assert "2 of 4 trials failed" in done.stderr
    assert done.stderr.count("smaller") == 2
    assert "\x1b" not in done.stdout + done.stderr
    assert {path.name for path in folder.iterdir()} == {".thetalab", "mlflow.db", "mlartifacts", "reports"}


@pytest.mark.slow
def test_the_parent_holds_the_leaderboard_the_best_child_and_the_curve(swept):
    folder, _ = swept
    (parent, children), client = family_in(folder), client_of(folder)
    best = min(children, key=lambda run: run.data.metrics.get("val_rmse", 1e9))
    assert parent.data.tags["thetalab.best_run"] == best.info.run_id
    assert best.data.metrics["val_rmse"] == run_trial(configure(f"{DESCENT}0.1")).outcome.score
    files = {file.path for file in client.list_artifacts(parent.info.run_id)}
    assert files == {"leaderboard.json", "report.html", "validation_curve.svg"}
    assert len(client.get_metric_history(parent.info.run_id, "validation_curve_val")) == 2
    assert not any(name.startswith("test") for run in runs_in(folder) for name in run.data.metrics)


@pytest.mark.slow
def test_compare_ranks_only_runs_on_the_same_rows_and_report_writes_any_trial(swept):
    folder, _ = swept
    _, children = family_in(folder)
    call(folder, "thetalab run --target band --data", CASES / "10_class_names_mlflow.csv")
    assert sum(name.startswith("val_f1_by_class") for name in runs_in(folder)[0].data.metrics) == 5

    slow = next(run.info.run_id for run in children if run.data.tags["verdict"] == "not_converged")
    board = json.loads(call(folder, f"thetalab compare --json --like {slow}").stdout)
    assert [run["settings"] for run in board["runs"]] == [
        {"optimizer.learning_rate": r} for r in (0.1, 0.001)
    ]
    assert [run["tied"] for run in board["runs"]] == [True, False]
    call(folder, f"thetalab report {slow[:8]} -o slow.html")
    assert "before it converged" in (folder / "slow.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["--jobs 2", "hydra/launcher=joblib hydra.launcher.n_jobs=2"])
def test_other_processes_give_the_serial_numbers(engine, tmp_path):
    call(tmp_path, f"thetalab run -m data=wine model=network model.seed=0,1,2 {engine}")
    _, children = family_in(tmp_path)
    found = {int(run.data.params["model.seed"]): run.data.metrics["val_cost"] for run in children}
    serial = [run_trial(configure(f"data=wine model=network model.seed={seed}")) for seed in range(3)]
    assert found == {seed: trial.outcome.val.scores["cost"] for seed, trial in enumerate(serial)}


@pytest.mark.slow
def test_hydras_flags_work_with_awkward_names(tmp_path):
    (table,) = (CASES / "12_awkward_names").iterdir()
    shown = call(tmp_path, "thetalab run model=network --cfg job --data", table, "--target", "Größe (m²)")
    config = yaml.safe_load(shown.stdout)
    assert (config["data"]["target"], config["model"]["name"]) == (["Größe (m²)"], "network")
    assert {"--jobs", "svm_gaussian,"} <= set(call(tmp_path, "thetalab run --help").stdout.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model=logistic,network", "Add -m"),
        ("-m model=logistic,svm_linear optimizer=newton", "optimizer=smo"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(words, message, tmp_path):
    assert message in call(tmp_path, f"thetalab run {words}", fails=True).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("recipe", COMPOSER.files.options("experiment"))
def test_every_recipe_is_a_sweep_that_runs(recipe):
    chosen = {"experiment": recipe, "evaluation.curve_points": 0}
    points = grid(recipe_sweep(COMPOSER, chosen))
    results = [run_trial(COMPOSER.compose(COMPOSER.on_params(chosen | point))).outcome for point in points]
    assert all(isinstance(result, Result) for result in results)
    board = rank(results, {})
    assert len({str(standing.settings) for standing in board.standings}) == len(points) > 1
