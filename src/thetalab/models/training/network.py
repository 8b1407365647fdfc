"""Fitting a network, or several from consecutive seeds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.memory import require_memory
from thetalab.models.evidence import Fit
from thetalab.models.network import NetworkModel
from thetalab.models.outputs import Output
from thetalab.models.specs import PenaltySpec
from thetalab.models.training.early_stopping import EarlyStopping, set_aside
from thetalab.models.training.job import Job, build_penalty
from thetalab.objectives.examples import Examples
from thetalab.objectives.gradient_check import check_gradient
from thetalab.objectives.loss import find_loss
from thetalab.objectives.network import Layer, NetworkObjective
from thetalab.objectives.penalty import find_penalty
from thetalab.optimizers.loop import Solution, minimise

_EPOCHS, _ADAM_RATE = 200, 0.003


def fit_network(job: Job, penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    spec, examples = job.model, job.examples
    _require_memory(job)
    scaled = spec.scale_target and job.task == "regression"
    if scaled:
        centre, spread = examples.Y.mean(axis=0), examples.Y.std(axis=0)
        spread[spread == 0] = 1
        examples = replace(examples, Y=(examples.Y - centre) / spread)
    # Mini-batch noise dwarfs float32's rounding, whereas a line search needs every digit.
    examples = examples.astype(np.float32 if job.optimizer.stochastic else np.float64)
    output = Output.for_task(job.task, independent=spec.output == "independent", loss=spec.loss)

    for penalty in penalties:
        figures: dict[str, float] = {}
        trained = [_train(job, examples, output, penalty, member, figures) for member in range(spec.average)]
        members, solutions = [layers for layers, _ in trained], [solution for _, solution in trained]
        if not find_penalty(penalty.name).SMOOTH:
            figures["nonzero_weights"] = sum(
                int(np.count_nonzero(W)) for layers in members for W, _ in layers
            )
        if scaled:  # The last layer takes on the way back to the targets' units.
            members = [[*hidden, Layer(W * spread, b * spread + centre)] for *hidden, (W, b) in members]
        evidence = job.evidence(solutions, figures, cost_factor=1 / spec.average)
        yield Fit(NetworkModel(members, spec.activation, output), evidence)


def _train(
    job: Job, examples: Examples, output: Output, penalty: PenaltySpec, member: int, figures: dict[str, float]
) -> tuple[list[Layer], Solution[Floats]]:
    spec, seed = job.model, job.model.seed + member
    defaults: dict[str, float] = {"max_iter": _EPOCHS} if job.optimizer.stochastic else {}
    if job.optimizer_spec.name == "adam":
        defaults["learning_rate"] = _ADAM_RATE
    settings = replace(job.settings(**defaults), seed=seed)
    examples, held_out = set_aside(job.task, examples, seed) if spec.early_stopping else (examples, None)
    objective = NetworkObjective(
        examples, find_loss(output.loss), build_penalty(penalty), spec.hidden, spec.activation
    )
    start = objective.random_start(seed)
    if spec.check_gradient and member == 0:
        figures["gradient_check_error"] = check_gradient(objective, start, seed)
    stopping = None if held_out is None else EarlyStopping(objective, held_out, spec.patience, start)

    def watch(iteration: int, theta: Floats) -> bool:
        job.on_step(member * settings.max_iter + iteration, spec.average * settings.max_iter)
        return stopping is not None and stopping.should_stop(iteration, theta)

    solution = minimise(job.optimizer, objective, start, settings, watch)
    if stopping is not None:
        best = stopping.best
        with np.errstate(over="ignore", invalid="ignore"):
            distance = objective.gradient_norm(best, objective.evaluate(best)[1])
        solution = replace(solution, point=best, distance=distance)
    return objective.layers(solution.point), solution


def _require_memory(job: Job) -> None:
    (m, n), hidden = job.examples.X.shape, job.model.hidden
    widths = [n, *hidden, job.examples.Y.shape[1]]
    parameters = sum(inputs * units for inputs, units in pairwise(widths))
    # L-BFGS keeps 40 vectors of the parameters' length, and Adam about 8 of half the size.
    copies = job.model.average + (8 if job.optimizer.stochastic else 100)
    require_memory(
        4 * parameters * copies + 8 * m * n,
        f"A network of {parameters:,} weights",
        "Use smaller layers in model.hidden, or fewer features.",
    )
