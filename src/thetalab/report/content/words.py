"""Models and their settings in an analyst's words. `selection.naming` has MLflow's short forms."""

from collections.abc import Container, Mapping, Sequence

from thetalab.config.record import ConfigRecord, Overrides
from thetalab.config.sections import BLEND, defaults_of
from thetalab.data.target import Target

_MOST_ITEMS = 3

_MODELS = {
    "linear": "linear regression",
    "logistic": "logistic regression",
    "softmax": "softmax regression",
    "one_vs_all": "one-vs-all logistic regression",
    "svm_linear": "linear SVM",
    "svm_gaussian": "Gaussian SVM",
    "kernel_ridge": "kernel ridge regression",
    "network": "neural network",
}
_GLOSSARY = {
    "blend": "a weighted average of several models' predictions",
    "additive": "a sum of one curve or table for each column, and a few for pairs",
    "boosted_trees": "many small decision trees, each of which corrects those before it",
    "forest": "the average of many deep decision trees, each grown with some chance",
    "feature_machine": "predicts from similar rows, and learns which columns make rows similar",
    "tabular_network": "a neural network that is built for tables",
    "svm_gaussian": "draws a curved boundary between the classes",
    "kernel_ridge": "fits a smooth surface through similar rows",
}
_OF_A_MODEL = ("model", "features", "scaling", "regularization", "optimizer", "training")
_ALWAYS_SAID = ("regularization.strength", "model.hidden", "features.degree")
_OF_AN_ESTIMATOR = ("model", "features", "scaling", "training")
_NEVER_SAID = (
    "model",
    "model.members",
    "model.check_gradient",
    "model._target_",
    "model.class",
    "model.fingerprint",
    "training.bagging",
    "training.monotone",
)

# A setting has a phrase for any value, or one for each value. An empty phrase goes without saying.
_PHRASES: dict[str, str | dict[object, str]] = {
    "features": {"plain": "", "polynomial": "polynomial features", "piecewise": "piecewise-linear features"},
    "features.sparse": {True: "a weight for each word"},
    "features.generated": "{} generated features",
    "features.knots": "{} knots",
    "features.drop": "without {}",
    "features.keep": "only {}",
    "features.engineered": "with {}",
    "features.interactions": {True: "", False: "no products of columns"},
    "features.keep_raw": {True: "raw columns kept"},
    "scaling": {"zscore": "", "none": "unscaled", "robust": "robust scaling"},
    "scaling.soften": {True: "outliers pulled in"},
    "model.raw_frame": {True: "on the raw frame"},
    "model.hidden": "{} hidden units",
    "model.average": "average of {}",
    "model.sigma_factor": "kernel width × {}",
    "model.sigma": "kernel width {}",
    "model.loss": "{} loss",
    "training.balance": {True: "", False: "not balanced"},
    "model.class_weight": {"balanced": "rare classes weighted up"},
    "model.fit_intercept": {True: "", False: "no intercept"},
    "model.early_stopping": {True: "", False: "no early stopping"},
    "model.scale_target": {True: "", False: "unscaled target"},
    "optimizer": {"auto": ""},
    "optimizer.max_iter": "at most {} iterations",
    "optimizer.tol": "tolerance {}",
    "regularization": {
        "l2": "",
        "l2_c": "",
        "l1": "L1 penalty",
        "elastic_net": "elastic net",
        "none": "no penalty",
    },
    "regularization.strength": "λ = {}",
    "regularization.C": "C = {}",
    "training.log_target": {True: "on the target's logarithm"},
    "training.ordinal": {True: "classes in order"},
    "split.name": "{} split",
    "split.column": "by {}",
    "split.val": "validation share {}",
    "split.test": "test share {}",
    "split.stratify": {True: "", False: "not stratified"},
    "evaluation.folds": "{} folds",
}


def kind_in_words(model_name: str) -> str:
    return _MODELS.get(model_name, model_name.replace("_", " "))


def model_in_words(model_name: str, settings: Overrides) -> str:
    """As in `logistic regression, L1 penalty, λ = 3`."""
    return ", ".join(filter(None, [kind_in_words(model_name), settings_in_words(settings)]))


def models_told_apart(models: Sequence[tuple[str, Overrides]]) -> list[str]:
    """Each name and settings in words, with only the settings that it takes to tell it from its kind."""
    described = []
    for name, settings in models:
        alike, telling = [other for kind, other in models if kind == name], set()
        # What a model is fitted to matters most, so no lesser setting may tell it apart in its place.
        for key in sorted(settings, key=lambda key: key not in ("training.log_target", "model.loss")):
            same = [other for other in alike if other.get(key) == settings[key]]
            if len(same) < len(alike) and key not in _NEVER_SAID:
                alike = same
                telling.add(key)
        described.append(model_in_words(name, {key: settings[key] for key in settings if key in telling}))
    return described


def glossary(model_names: Container[str], estimators: Mapping[str, str]) -> list[str]:
    """What the less familiar of these models are. `estimators` has the classes of the user's own, by name."""
    texts = _GLOSSARY | {name: f"your own {kind}" for name, kind in estimators.items()}
    return [f"{kind_in_words(name)}: {text}" for name, text in texts.items() if name in model_names]


def config_in_words(model_name: str, config: ConfigRecord) -> str:
    """The model, with its main settings and any that are not the defaults."""
    settings: Overrides = {}
    for section in () if model_name == BLEND else _OF_AN_ESTIMATOR if config.is_estimator else _OF_A_MODEL:
        given = config.settings.get(section, {})
        defaults = defaults_of(section, given)
        for name, value in given.items():
            key = section if name == "name" else f"{section}.{name}"
            if name == "name" or key in _ALWAYS_SAID or value != defaults.get(name):
                settings[key] = value
    return model_in_words(model_name, settings)


def settings_in_words(settings: Overrides) -> str:
    phrases = (_phrase(key, value) for key, value in settings.items() if key not in _NEVER_SAID)
    return ", ".join(filter(None, phrases))


def setting_name(key: str) -> str:
    """For the axis of a plot."""
    known = {"regularization.strength": "penalty λ", "model.sigma_factor": "kernel width"}
    return known.get(key, key.rpartition(".")[2].replace("_", " "))


def title_of(target: Target, config: ConfigRecord) -> str:
    return f"Predicting {_value(list(target.columns))} in {config.data_name}"


def task_in_words(target: Target) -> str:
    match target.task:
        case "regression":
            return (
                f"regression of totals over {target.exposure.column!r}" if target.exposure else "regression"
            )
        case "binary":
            return f"binary classification, with {target.labels[0]!r} as the positive class"
        case "multiclass":
            return f"classification into {len(target.classes)} classes"
        case "multilabel":
            return f"multi-label classification with {len(target.labels)} labels"


def short_id(run_id: str) -> str:
    """Every command takes the start of an id for the whole."""
    return run_id[:8]


def _phrase(key: str, value: object) -> str:
    phrase = _PHRASES.get(key, {})
    if isinstance(phrase, dict) and isinstance(value, str | bool) and value in phrase:
        return phrase[value]
    if value is None or value is False or value in ([], {}):
        return ""
    if isinstance(phrase, str):
        return phrase.format(_value(value))
    name, text = setting_name(key), _value(value)
    if key == "optimizer":
        return f"by {text.replace('_', ' ')}"
    return name if value is True else f"{name} {text}"


def _value(value: object) -> str:
    if isinstance(value, list | dict):
        items = [_value(item) for item in value]
        if len(items) > _MOST_ITEMS + 1:
            items[_MOST_ITEMS:] = [f"{len(items) - _MOST_ITEMS:,} more"]
        return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
