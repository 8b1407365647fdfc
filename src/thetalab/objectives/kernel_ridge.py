"""Kernel ridge: Z = b + KA, with J = (‖Z − Y‖² + λ tr(AᵀKA)) / 2m. θ is the (1 + m, k) matrix [b; A]."""

from dataclasses import dataclass

from thetalab.base.arrays import Floats
from thetalab.objectives.examples import Examples


@dataclass(frozen=True)
class KernelRidgeObjective:
    examples: Examples
    kernel_matrix: Floats
    ridge: float
