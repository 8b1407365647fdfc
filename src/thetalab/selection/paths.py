"""Runs that differ only in λ, whose verdicts must go from overfitting through fine to underfitting."""

from collections.abc import Sequence
from itertools import pairwise

from thetalab.base.hashing import digest
from thetalab.config.record import ConfigRecord
from thetalab.diagnostics.diagnosis import Diagnosis, Verdict, diagnosis_of
from thetalab.training import Result

_ORDERED = ("high_variance", "fine", "high_bias")
_STRENGTH = ("regularization.strength", "regularization.C")


def in_order_of_strength(
    results: Sequence[Result], costs: Sequence[float], diagnoses: Sequence[Diagnosis]
) -> list[Diagnosis]:
    """Walk each path outwards from its best run. A fault that has appeared stays, and is that side's own."""
    found = list(diagnoses)
    paths: dict[str, list[int]] = {}
    for at, result in enumerate(results):
        if found[at].verdict in _ORDERED and result.config.get("evaluation.target_score") is None:
            paths.setdefault(_path_key(result.config), []).append(at)
    for path in paths.values():
        path.sort(key=lambda at: _strength(results[at].config))
        best = path.index(min(path, key=costs.__getitem__))
        for inner, outer in pairwise(path[best:]):
            found[outer] = _beyond(found[inner], found[outer], "high_bias", "smaller")
        for inner, outer in pairwise(path[best::-1]):
            found[outer] = _beyond(found[inner], found[outer], "high_variance", "larger")
    return found


def _beyond(inner: Diagnosis, outer: Diagnosis, fault: Verdict, better_side: str) -> Diagnosis:
    if outer.verdict in (inner.verdict, fault):
        return outer
    if inner.verdict == "fine":
        return diagnosis_of(fault, outer.reasons[0], f"The same model does better with a {better_side} λ.")
    reason = f"The same model has this fault with a {better_side} λ, nearer to its best."
    return diagnosis_of(inner.verdict, reason, thin=True)


def _path_key(config: ConfigRecord) -> str:
    return digest({key: value for key, value in config.flat().items() if key not in _STRENGTH})


def _strength(config: ConfigRecord) -> float:
    C = config.get("regularization.C")
    return float(1 / C if C else config.get("regularization.strength", 0))
