"""Whether a change that might be advised has been tried on the same rows already, and lost."""

import math
from collections.abc import Mapping, Sequence

from thetalab.config.commands import params_of
from thetalab.config.record import ConfigRecord
from thetalab.diagnostics.diagnosis import TriedRun
from thetalab.evaluation.options import merit
from thetalab.models import resolve_model
from thetalab.training import Result

_OF_THE_FIT = ("features.", "scaling.", "model.", "optimizer.", "regularization.")
_MODEL, _FEATURES = "model.name", "features.name"

Params = Mapping[str, str]


def has_lost(candidate: ConfigRecord, result: Result, tried: Sequence[TriedRun]) -> bool:
    """Whether runs have made this change to `result`'s settings, or one like it, and none came first."""

    def of_the_fit(params: Params) -> Params:
        model = resolve_model(params.get(_MODEL, ""), result.target.task)
        return {key: value for key, value in params.items() if key.startswith(_OF_THE_FIT)} | {_MODEL: model}

    own, changed = (of_the_fit(params_of(config)) for config in (result.config, candidate))
    others = [(params, run) for run in tried if (params := of_the_fit(run.params)) != own]
    same = [run for params, run in others if params == changed]
    alike = same or [run for params, run in others if _makes_the_change(params, own, changed)]
    return bool(alike) and not any(_comes_first(run, result, tried) for run in alike)


def _makes_the_change(params: Params, own: Params, changed: Params) -> bool:
    """Any run of another model or kind of features counts. Other changes it must make at least in part."""
    if changed[_MODEL] != own[_MODEL]:
        return params[_MODEL] == changed[_MODEL]
    if changed[_FEATURES] != own[_FEATURES]:
        return all(params.get(key) == changed[key] for key in (_MODEL, _FEATURES))
    return all(_between(params.get(key), own.get(key), value) for key, value in changed.items())


def _between(value: str | None, start: str | None, end: str) -> bool:
    if value == end or start == end:
        return value == end
    try:
        return 0 < (float(str(value)) - float(str(start))) / (float(end) - float(str(start))) <= 1
    except (ValueError, ZeroDivisionError):
        return False


def _comes_first(run: TriedRun, result: Result, tried: Sequence[TriedRun]) -> bool:
    """By cost among all the runs, and not behind `result` in the headline score either."""
    cost, metric = result.cost_metric, result.metric
    least = min(result.val_error, *(each.scores.get(cost, math.inf) for each in tried))
    return (
        run.scores.get(cost, math.inf) <= least
        and merit(metric, run.scores.get(metric, result.score) - result.score) >= 0
    )
