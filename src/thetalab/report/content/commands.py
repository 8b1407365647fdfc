"""The commands that a report offers: what to type next, and how to make the model again."""

import shlex
from collections.abc import Mapping
from typing import Any

from thetalab.config.flags import KEYS
from thetalab.config.overrides import spell
from thetalab.data.target import Target
from thetalab.report.content.words import short_id

_USUAL = {"split": "auto", "effort": "standard", "choose": "best", "seed": 0}
# Where the trials ran changes nothing about the model.
_NO_MATTER = ("jobs", "cluster")


def next_steps(
    target: Target, model: str | None, run_id: str | None, needs_trust: bool, can_export: bool
) -> list[tuple[str, str]]:
    """`model` is the file's path. Without one, the run's id stands for it."""
    run, ranges = run_id and short_id(run_id), target.task == "regression"
    if not (address := shlex.quote(model) if model else run):
        return []
    predict = f"thetalab predict {address} NEW.csv{' --interval 0.9' * ranges} -o predictions.csv"
    steps = [
        ("Predict new rows" + ", each with a range" * ranges, predict),
        ("Give the reasons for each row", f"thetalab explain {address} NEW.csv -o reasons.csv"),
    ]
    if can_export:
        steps.append(("Export it, to run without thetalab", f"thetalab export {address} -o model.onnx"))
    steps += [("Make it the champion", f"thetalab promote {run}")] if run else []
    return [(why, command + " --trust" * needs_trust) for why, command in steps]


def fit_command(flags: Mapping[str, Any], search: Mapping[str, Any]) -> str:
    """From the keywords of a `fit`: those that are settings, and those that steer the search."""
    given = {name: flags.get(name) for name in KEYS} | {
        name: value for name, value in search.items() if name not in _NO_MATTER and value != _USUAL.get(name)
    }
    for flag, name in (("kind", "kinds"), ("monotone", "monotone")):
        given[flag] = [f"{column}={value}" for column, value in dict(given.pop(name) or ()).items()]
    if isinstance(given["set"], dict):
        given["set"] = [f"{key}={spell(value)}" for key, value in given["set"].items()]
    words = ["thetalab", "fit", str(flags.get("data") or "TABLE")]
    for name, values in given.items():
        flag = "--" + name.replace("_", "-")
        for value in values if isinstance(values, list | tuple) else [values]:
            if value is True and name != "positive":
                words.append(flag)
            elif value is not None and (value is not False or name == "positive"):
                text = repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return shlex.join(words)
