"""What to try next, given a diagnosis: the likeliest remedy first."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from thetalab.base.errors import UserError
from thetalab.config.commands import overrides_of, run_command, vary
from thetalab.config.composition import Composer
from thetalab.config.record import Overrides
from thetalab.config.schema import Config
from thetalab.config.sections import BLEND
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.models import Family, PenaltySpec, WithKernelWidth, family_names, find_family
from thetalab.selection.tried import has_lost
from thetalab.training import Outcome, Result

Advice = tuple[str, Overrides]

_MOST_REMEDIES, _MOST_KERNEL_ROWS, _KERNEL_STRENGTH = 3, 10_000, 0.3
_PIECEWISE: Advice = "Let each numeric column bend on its own.", {"features": "piecewise"}
_AUTOMATIC: Overrides = {"optimizer": "auto"} | dict.fromkeys(
    f"optimizer.{key}" for key in ("learning_rate", "max_iter", "tol", "batch_size")
)


def advise(outcome: Outcome, diagnosis: Diagnosis, composer: Composer) -> list[tuple[str, str]]:
    """Sentences, each with the command that acts on it."""
    return [
        (why, run_command(config.record, composer)) for why, config in remedies(outcome, diagnosis, composer)
    ]


def remedies(outcome: Outcome, diagnosis: Diagnosis, composer: Composer) -> list[tuple[str, Config]]:
    """The changes that this model can take, less those that other runs have made and lost with."""
    found: list[tuple[str, Config]] = []
    try:
        settings = composer.settings(overrides_of(outcome.config, composer))[1]
        own = Config.validate(outcome.config.choices, settings, {})
    except UserError:  # The files of conf/ that it was made from are gone.
        return []
    for why, changes in (
        () if own.model.name == BLEND or own.is_estimator else _candidates(own, outcome, diagnosis)
    ):
        # A change that this model or optimizer cannot take is no advice.
        with suppress(UserError):
            config = vary(outcome.config, changes, composer)
            if isinstance(outcome, Result):
                config.check(outcome.target.task)
                if has_lost(config.record, outcome, diagnosis.tried):
                    continue
            if config.identity not in (outcome.config.identity, *(each.identity for _, each in found)):
                found.append((why, config))
        if len(found) == _MOST_REMEDIES:
            break
    return found


def _candidates(config: Config, outcome: Outcome, diagnosis: Diagnosis) -> Iterator[Advice]:
    if diagnosis.verdict in ("diverged", "oscillating"):
        yield from _for_overshooting(config, outcome)
    cures = {"not_converged": _for_slow_training, "high_bias": _for_bias, "high_variance": _for_variance}
    if isinstance(outcome, Result) and diagnosis.verdict in cures:
        yield from cures[diagnosis.verdict](config, outcome)


def _for_overshooting(config: Config, outcome: Outcome) -> Iterator[Advice]:
    if config.scaling.name == "none":
        yield "Scale the features, so that one learning rate suits them all.", _scaled_and_paced(config)
    if config.optimizer.name == "gradient_descent":
        yield "Take the largest learning rate that descends steadily.", {"optimizer.learning_rate": "auto"}
    elif outcome.evidence and (rate := outcome.evidence.figures.get("learning_rate")):
        yield "Lower the learning rate.", {"optimizer.learning_rate": _rounded(rate / 10)}
    yield "Let thetalab choose the optimizer.", _AUTOMATIC


def _for_slow_training(config: Config, result: Result) -> Iterator[Advice]:
    if config.regularization.absent and result.train.get("accuracy") == 1:
        yield "Add a penalty: separable classes have no optimum without one.", _with_strength(config, 1)
    if config.scaling.name == "none":
        yield "Scale the features, so that the cost's contours are round.", _scaled_and_paced(config)
    yield "Let thetalab choose the optimizer and its settings.", _AUTOMATIC
    yield "Train for longer.", {"optimizer.max_iter": 5 * max(result.evidence.iterations, 20)}


def _for_bias(config: Config, result: Result) -> Iterator[Advice]:
    strength = config.regularization.strength_in_force
    lower = "Lower λ, so that the weights can grow.", _with_strength(config, min(strength / 10, 1))
    penalty = result.evidence.cost_history[-1] - result.train["cost"]
    # A penalty that crushes the weights adds little to J, so its size counts too.
    binds = strength > 0.05 * result.train_rows or penalty > 0.1 * result.train["cost"]
    if strength and binds:
        yield lower
    # New features are of no use while the penalty crushes their weights too.
    eased = lower[1] if strength and binds else {}
    yield from ((why, eased | changes) for why, changes in _more_capacity(config, result))
    if strength and not binds:
        yield lower


def _more_capacity(config: Config, result: Result) -> Iterator[Advice]:
    own = find_family(result.model_name)
    yield from _of_family(config, result, "high_bias")
    bends = [_PIECEWISE] if config.features.name == "plain" else []
    if own.linear and result.quick_fit and not result.quick_fit.polynomial:
        yield from bends
    if own.linear:
        if config.features.name == "polynomial" and result.features**2 < 20 * result.train_rows:
            yield "Raise the polynomial's degree.", {"features.degree": config.features.degree + 1}
        if config.features.name == "plain" and 2 * result.features**2 < result.train_rows:
            degree = 3 if result.features <= 2 else 2
            yield "Add polynomial features.", {"features": "polynomial", "features.degree": degree}
    flexible = _more_flexible(config, result, own)
    yield from islice(flexible, 1)
    yield from bends
    yield from flexible


def _more_flexible(config: Config, result: Result, own: Family) -> Iterator[Advice]:
    for name in family_names():
        family = find_family(name)
        suits = not family.linear and result.target.task in family.tasks
        too_slow = _is_kernel(family) and result.train_rows > _MOST_KERNEL_ROWS
        if family.flexibility > own.flexibility and suits and not too_slow:
            strength = _KERNEL_STRENGTH if _is_kernel(family) else PenaltySpec.strength
            yield f"Try a more flexible model: {name.replace('_', ' ')}.", _with_model(name, strength)


def _for_variance(config: Config, result: Result) -> Iterator[Advice]:
    family, strength = find_family(result.model_name), config.regularization.strength_in_force
    own = _of_family(config, result, "high_variance")
    yield from own[:1]
    # The more features for each row, the more penalty it takes to matter.
    crowded = not _is_kernel(family) and 3 * result.features > result.train_rows
    least = max(1, result.features / 8) if crowded else 1
    yield "Raise λ, to keep the weights small.", _with_strength(config, max(10 * strength, least))
    if config.features.name == "polynomial" and config.features.degree > 1:
        yield "Lower the polynomial's degree.", {"features.degree": (config.features.degree + 1) // 2}
    elif config.features.name == "piecewise":
        yield "Use fewer knots.", {"features.knots": max(2, config.features.knots // 2)}
    yield from own[1:]
    if family.linear:
        yield "Let an L1 penalty drop features.", {"regularization": "l1", **_AUTOMATIC}
    else:
        yield "Try a linear model.", _with_model("auto", PenaltySpec.strength)


def _is_kernel(family: Family) -> bool:
    return issubclass(family.spec, WithKernelWidth)


def _with_model(name: str, strength: float) -> Overrides:
    return {"model": name, **_AUTOMATIC, "regularization": "l2", "regularization.strength": strength}


def _with_strength(config: Config, strength: float) -> Overrides:
    kept = config.regularization.name
    return {"regularization": "l2" if kept == "none" else kept, "regularization.strength": _rounded(strength)}


def _of_family(config: Config, result: Result, verdict: str) -> list[Advice]:
    family = find_family(result.model_name)
    found = family.remedies(config.model, result.features, config.scaling.name == "zscore")
    return [(why, changes) for cures, why, changes in found if cures == verdict]


def _scaled_and_paced(config: Config) -> Overrides:
    """A rate that was chosen for raw features is far too small for scaled ones."""
    paced = {"optimizer.learning_rate": "auto"} if config.optimizer.name == "gradient_descent" else {}
    return {"scaling": "zscore", **paced}


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
