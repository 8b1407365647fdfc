import runpy
import shlex
import shutil

import pytest
from outside import CASES, ROOT
from trials import COMPOSER, configure, overrides_from

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.config.commands import overrides_of, run_command
from thetalab.config.composition import Composer
from thetalab.config.overrides import GROUPS, grid, parse_sweep, read_params, spell, write_params
from thetalab.config.schema import Config
from thetalab.config.sections import defaults_of

CHOICES = [
    (group, option) for group in GROUPS for option in COMPOSER.files.options(group) if option != "file"
]


@pytest.mark.parametrize(("group", "option"), CHOICES)
def test_every_file_of_conf_composes_and_survives_saving(group, option, tmp_path):
    config = COMPOSER.compose({group: option})
    assert config.choices[group] == option
    config.save(tmp_path / "config.json")
    assert Config.load(tmp_path / "config.json") == config


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("model=netwrok", "Did you mean 'network'"),
        ("regularization.strenght=1", "Did you mean 'strength'"),
        ("regularisation.strength=1", "regularization.strength"),
        ("model.hidden=[3]", "belongs to model=network"),
        ("regularization.strength=-1", "regularization.strength must be"),
        ("regularization.strength=big", "regularization.strength cannot be 'big'"),
        ("regularization.strength=nan", "regularization.strength"),
        ("regularization=l2_c regularization.C=0", "above 0"),
        ("model=network model.activation=gelu", "relu"),
        ("features=polynomial features.degree=0", "at least 1"),
        ("split.val=0.9", "together below 1"),
        ("evaluation.folds=1", "2 and more"),
        ("model=logistic optimizer=normal_equation", "optimizer=newton"),
        ("model=svm_gaussian optimizer=adam", "optimizer=smo"),
        ("regularization=l1 optimizer=newton", "optimizer=proximal"),
        ("data=file", "--data"),
    ],
)
def test_a_mistake_is_refused_with_what_would_work(words, message):
    with pytest.raises(UserError, match=message):
        configure(words).check()


def test_identity_follows_the_values_and_not_their_spelling():
    identities = [configure(f"regularization.strength={value}").identity for value in ("1", "1.0", "2")]
    assert configure().identity == identities[0] == identities[1] != identities[2]


def test_identity_follows_the_data_files_contents(tmp_path):
    table = {"data": "file", "data.path": "table.csv", "data.target": "y"}
    identities = set()
    for text in ("x,y\n1,2\n", "x,y\n1,3\n"):
        (tmp_path / "table.csv").write_text(text)
        identities.add(Composer(Project(tmp_path, tmp_path)).compose(table).identity)
    assert len(identities) == 2


def test_c_is_the_inverse_of_lambda():
    assert configure("regularization=l2_c regularization.C=4").regularization.strength == 0.25


@pytest.mark.parametrize(
    "name", ["größe", "p(usd)", "a=b", "a,b", "2020", "null", "no", "${x}", "it's", "1:30"]
)
def test_awkward_names_stay_as_they_are(name, tmp_path):
    config = configure(path=CASES / "14_separable.csv", target=[name], features={"drop": [name]})
    assert config.data.target == config.features.drop == (name,)
    assert parse_sweep([f"key={spell([name])}"]) == {"key": [[name]]}
    params = shutil.copy(ROOT / "params.yaml", tmp_path)
    write_params(tmp_path / "params.yaml", overrides_of(config.record, COMPOSER))
    assert COMPOSER.compose(read_params(tmp_path / params)) == config


@pytest.mark.parametrize(
    "words",
    [
        "data=iris model=network model.hidden=[8,4] optimizer=adam optimizer.learning_rate=1e-3",
        "features=piecewise features.knots=4 regularization=l2_c regularization.C=3 evaluation.threshold=0.5",
        "features.engineered={area:{op:product,of:[mean_radius,mean_texture]}} features.drop=[mean_area]",
    ],
)
def test_the_printed_command_gives_the_same_config(words):
    config = configure(words)
    _, _, _, *arguments = shlex.split(run_command(config.record, COMPOSER))
    assert COMPOSER.compose(grid(parse_sweep(arguments))[0]) == config


def test_writing_params_keeps_the_comments(tmp_path):
    path = tmp_path / "params.yaml"
    path.write_text(
        "# Ours.\nmodel: auto  # for now\noverrides:\n  split.seed: 3  # agreed\n"
        "  regularization.strength: 1e-3\n  # Ask before changing.\n  evaluation.folds: 3\n"
    )
    assert read_params(path)["regularization.strength"] == 0.001
    wanted = overrides_of(configure("model=network split.seed=3 evaluation.folds=3").record, COMPOSER)
    write_params(path, wanted)
    assert read_params(path) == wanted
    assert all(comment in path.read_text() for comment in ("Ours.", "for now", "agreed", "Ask before"))


def test_a_new_choice_drops_only_the_settings_that_it_lacks():
    base = overrides_from("model=network model.hidden=[3] model.seed=5")
    assert COMPOSER.lay(base, {"model": "logistic"}) == {"model": "logistic", "model.seed": 5}


def test_an_endless_sweep_is_refused():
    with pytest.raises(UserError, match="trials"):
        grid(parse_sweep(["split.seed=range(1000000000)"]))


def test_an_interpolation_in_conf_follows_an_override(tmp_path, own_project):
    (tmp_path / "params.yaml").write_text("model: mine")
    (tmp_path / "conf/model/mine.yaml").write_text("name: network\nseed: ${split.seed}\n")
    composer = Composer(own_project)
    assert composer.compose(composer.on_params({"split.seed": 7})).model.seed == 7


@pytest.mark.parametrize("column", ["shop", "${x}", "a\\${b}"])
def test_an_interpolated_column_name_follows_an_override_and_stays_literal(column, tmp_path, own_project):
    (tmp_path / "params.yaml").write_text("features: mine\nsplit: group\noverrides: {split.column: town}")
    (tmp_path / "conf/features/mine.yaml").write_text('name: plain\ndrop: ["${split.column}"]\n')
    composer = Composer(own_project)
    assert composer.compose(composer.on_params({"split.column": column})).features.drop == (column,)


@pytest.mark.slow
@pytest.mark.parametrize(("group", "option"), CHOICES)
def test_a_stock_file_reads_as_hydra_composes_it_and_shows_the_schemas_defaults(group, option):
    shown = COMPOSER.files.chosen_by({group: option}).settings[group]
    assert shown == COMPOSER.files.compose([f"{group}={option}"]).settings[group]
    if shown["name"] == option != "blend":
        assert shown == defaults_of(group, {"name": option})


def test_an_edit_to_help_text_keeps_the_cache_and_one_to_the_maths_does_not(tmp_path):
    package = shutil.copytree(ROOT / "src/thetalab", tmp_path / "thetalab")

    def code_hash():
        return runpy.run_path(package / "base/hashing.py")["code_digest"]()

    before = code_hash()
    for name, changes in (("cli/fit.py", False), ("models/linear.py", True)):
        with (package / name).open("a") as file:
            file.write("# An edit.\n")
        assert (code_hash() != before) == changes


@pytest.mark.parametrize(
    ("name", "addition"),
    [("config.yaml", "\nmodel: {seed: 7}\n"), ("scaling/zscore.yaml", None)],
)
def test_a_file_that_sets_another_groups_key_is_heeded(name, addition, tmp_path, own_project):
    path = tmp_path / "conf" / name
    path.write_text(path.read_text() + addition if addition else "# @package _global_\nmodel: {seed: 7}")
    (tmp_path / "conf/model/mine.yaml").write_text("name: network")
    assert Composer(own_project).compose({"model": "mine"}).model.seed == 7
