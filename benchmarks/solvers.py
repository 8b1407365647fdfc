"""Our solvers against the fastest peer that comes as near to the optimum. Prints a Markdown table."""

import math
import os
import platform
import sys
import warnings
from importlib.util import find_spec

import numpy as np
import sklearn

from benchmarks.measure import median_seconds, peak_megabytes, seconds
from benchmarks.problems import ROWS

COLUMNS = ("Work", "Ours", "Peer", "Faster by", "MB, ours / peer", "Objective, ours / peer")


def fastest(peers, problem, optimum):
    """(name, fit, objective) of the quickest peer, each at the loosest tolerance that is near enough."""
    best, best_time = None, math.inf
    for name, fits in peers.items():
        for fit in fits:
            took, model = seconds(fit)
            value = problem.objective(model)
            excess = problem.excess(model) if problem.excess else (value - optimum) / abs(optimum)
            if excess <= problem.within or fit is fits[-1]:
                took = min(took, seconds(fit)[0]) if took < 1 else took  # The first call may have been cold.
                if took < best_time and (excess <= problem.within or len(peers) == 1):
                    best, best_time = (name, fit, value), took
                break
            if took > 2 * best_time:  # A tighter tolerance is no quicker.
                break
    return best, best_time


def duration(time):
    return f"{time:.2f} s" if time >= 0.5 else f"{time * 1000:.3g} ms"


def measure(title, problem):
    value, optimum = (problem.objective(fit()) for fit in (problem.ours, problem.reference))
    (name, peer, peer_value), took = fastest(problem.peers, problem, optimum)
    extras = [fastest({extra: fits}, problem, optimum)[0] for extra, fits in problem.also.items()]
    calls = [problem.ours, peer, *(fit for _, fit, _ in extras)]
    ours, theirs, *others = median_seconds(calls, rounds=3 if took > 2 else 7)
    beside = "".join(
        f"; {extra} {duration(time)}" for (extra, _, _), time in zip(extras, others, strict=True)
    )
    near_enough = value - optimum <= problem.within * abs(optimum)
    return (
        title,
        duration(ours),
        f"{name} {duration(theirs)}{beside}",
        f"{theirs / ours:.1f}×" if near_enough else "not near enough to the optimum",
        f"{peak_megabytes(problem.ours):.0f} / {peak_megabytes(peer):.0f}",
        f"{value:.7g} / {peer_value:.7g}",
    )


def main(*names):
    if unknown := set(names) - set(ROWS):
        sys.exit(f"There is no row {', '.join(sorted(unknown))}. Choose from: {', '.join(ROWS)}.")
    warnings.simplefilter("ignore")  # Loose tolerances are tried on purpose.
    versions = f"NumPy {np.__version__}, scikit-learn {sklearn.__version__}"
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {versions}\n")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for name in names or ROWS:
        if name.startswith("torch") and not find_spec("torch"):
            print(f"{name} is left out, since PyTorch is not installed.", file=sys.stderr)
            continue
        title, set_up, arguments = ROWS[name]
        print("|", " | ".join(measure(title, set_up(*arguments))), "|", flush=True)
