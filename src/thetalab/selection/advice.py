"""What to try next, given a diagnosis: the likeliest remedy first."""

from collections.abc import Iterator
from contextlib import suppress

from thetalab.base.errors import UserError
from thetalab.config.commands import overrides_of, run_command, vary
from thetalab.config.composition import Composer
from thetalab.config.record import Overrides
from thetalab.config.schema import Config
from thetalab.config.sections import BLEND
from thetalab.evaluation.diagnosis import Diagnosis
from thetalab.models.families import find_family
from thetalab.trial.result import Outcome, Result

Remedy = tuple[str, Overrides]

_MOST_REMEDIES = 3
_KERNELS = ("svm_gaussian", "kernel_ridge")
_MOST_KERNEL_ROWS = 20_000
_AUTOMATIC: Overrides = {"optimizer": "auto"} | dict.fromkeys(
    f"optimizer.{key}" for key in ("learning_rate", "max_iter", "tol", "batch_size")
)


def advise(outcome: Outcome, diagnosis: Diagnosis, composer: Composer) -> list[tuple[str, str]]:
    """Sentences, each with the command that acts on it."""
    return [
        (why, run_command(config.record, composer)) for why, config in remedies(outcome, diagnosis, composer)
    ]


def remedies(outcome: Outcome, diagnosis: Diagnosis, composer: Composer) -> list[tuple[str, Config]]:
    found: list[tuple[str, Config]] = []
    try:
        own = Config.validate(
            outcome.config.choices, composer.settings(overrides_of(outcome.config, composer))[1], {}
        )
    except UserError:  # The files of conf/ that it was made from are gone.
        return []
    for why, changes in () if own.model.name == BLEND else _candidates(own, outcome, diagnosis):
        # A change that this model or optimizer cannot take is no advice.
        with suppress(UserError):
            config = vary(outcome.config, changes, composer)
            if isinstance(outcome, Result):
                config.check(outcome.target.task)
            if config.identity != outcome.config.identity:
                found.append((why, config))
        if len(found) == _MOST_REMEDIES:
            break
    return found


def _candidates(config: Config, outcome: Outcome, diagnosis: Diagnosis) -> Iterator[Remedy]:
    if diagnosis.verdict in ("diverged", "oscillating"):
        yield from _for_overshooting(config, outcome)
    elif isinstance(outcome, Result):
        if diagnosis.verdict == "not_converged":
            yield from _for_slow_training(config, outcome)
        elif diagnosis.verdict == "high_bias":
            yield from _for_bias(config, outcome)
        elif diagnosis.verdict == "high_variance":
            yield from _for_variance(config, outcome)


def _for_overshooting(config: Config, outcome: Outcome) -> Iterator[Remedy]:
    if config.scaling.name == "none":
        yield (
            "Scale the features, so that one learning rate suits them all.",
            _scaled_and_paced(config),
        )
    if config.optimizer.name == "gradient_descent":
        yield "Take the largest learning rate that descends steadily.", {"optimizer.learning_rate": "auto"}
    elif outcome.evidence and (rate := outcome.evidence.figures.get("learning_rate")):
        yield "Lower the learning rate.", {"optimizer.learning_rate": _rounded(rate / 10)}
    yield "Let thetalab choose the optimizer.", _AUTOMATIC


def _for_slow_training(config: Config, result: Result) -> Iterator[Remedy]:
    if config.regularization.absent and result.train.get("accuracy") == 1:
        yield "Add a penalty: separable classes have no optimum without one.", _with_strength(config, 1)
    if config.scaling.name == "none":
        yield "Scale the features, so that the cost's contours are round.", _scaled_and_paced(config)
    yield "Let thetalab choose the optimizer and its settings.", _AUTOMATIC
    yield "Train for longer.", {"optimizer.max_iter": 5 * max(result.evidence.iterations, 20)}


def _for_bias(config: Config, result: Result) -> Iterator[Remedy]:
    strength = config.regularization.strength_in_force
    lower = "Lower λ, so that the weights can grow.", _with_strength(config, min(strength / 10, 1))
    penalty = result.evidence.cost_history[-1] - result.train["cost"]
    # A penalty that crushes the weights adds little to J, so its size counts too.
    binds = strength > 0.05 * result.train_rows or penalty > 0.1 * result.train["cost"]
    if strength and binds:
        yield lower
    yield from _more_capacity(config, result)
    if strength and not binds:
        yield lower


def _more_capacity(config: Config, result: Result) -> Iterator[Remedy]:
    yield from _of_family(config, result, "high_bias")
    if find_family(result.model_name).linear:
        kernel = "kernel_ridge" if result.target.task == "regression" else "svm_gaussian"
        if config.features.name == "polynomial" and result.features**2 < 20 * result.train_rows:
            yield "Raise the polynomial's degree.", {"features.degree": config.features.degree + 1}
        if config.features.name == "plain" and result.features**2 < 2 * result.train_rows:
            degree = 3 if result.features <= 2 else 2
            yield "Add polynomial features.", {"features": "polynomial", "features.degree": degree}
        if result.train_rows <= _MOST_KERNEL_ROWS:
            yield "Try a Gaussian kernel.", {"model": kernel, **_AUTOMATIC, **_with_strength(config, 0.3)}
    if config.features.name == "plain":
        yield "Let each numeric column bend on its own.", {"features": "piecewise"}
    if result.model_name != "network":
        yield "Try a network.", {"model": "network", **_AUTOMATIC}


def _for_variance(config: Config, result: Result) -> Iterator[Remedy]:
    strength = config.regularization.strength_in_force
    own = _of_family(config, result, "high_variance")
    averaging = [remedy for remedy in own if "model.average" in remedy[1]]
    yield from (remedy for remedy in own if remedy not in averaging)
    # The more features for each row, the more penalty it takes to matter.
    crowded = result.model_name not in _KERNELS and 3 * result.features > result.train_rows
    least = max(1, result.features / 8) if crowded else 1
    yield "Raise λ, to keep the weights small.", _with_strength(config, max(10 * strength, least))
    if config.features.name == "polynomial" and config.features.degree > 1:
        yield "Lower the polynomial's degree.", {"features.degree": (config.features.degree + 1) // 2}
    elif config.features.name == "piecewise":
        yield "Use fewer knots.", {"features.knots": max(2, config.features.knots // 2)}
    if result.model_name == "network":
        yield from averaging
    elif result.model_name in _KERNELS:
        yield "Try a linear model.", {"model": "auto", **_AUTOMATIC}
    else:
        yield "Let an L1 penalty drop features.", {"regularization": "l1", **_AUTOMATIC}


def _with_strength(config: Config, strength: float) -> Overrides:
    kept = config.regularization.name
    return {"regularization": "l2" if kept == "none" else kept, "regularization.strength": _rounded(strength)}


def _of_family(config: Config, result: Result, verdict: str) -> list[Remedy]:
    family = find_family(result.model_name)
    found = family.remedies(config.model, result.features, config.scaling.name == "zscore")
    return [(why, changes) for cures, why, changes in found if cures == verdict]


def _scaled_and_paced(config: Config) -> Overrides:
    """A rate that was chosen for raw features is far too small for scaled ones."""
    paced = {"optimizer.learning_rate": "auto"} if config.optimizer.name == "gradient_descent" else {}
    return {"scaling": "zscore", **paced}


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
