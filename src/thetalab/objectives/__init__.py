"""Losses, penalties and gradient checking."""

from thetalab.objectives.coordinates import ZScoredCoordinates
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.gradient_check import check_gradient
from thetalab.objectives.hinge import HingeObjective, Machine, hinge_losses
from thetalab.objectives.kernels import (
    GaussianKernel,
    Kernel,
    KernelLeastSquares,
    LinearKernel,
    gaussian_blocks,
    gaussian_kernel,
)
from thetalab.objectives.loss import Loss, find_loss
from thetalab.objectives.losses.logistic import sigmoid
from thetalab.objectives.losses.poisson import log_counts
from thetalab.objectives.losses.softmax import softmax
from thetalab.objectives.matrices import Matrix, as_csr, dense, is_sparse, squared
from thetalab.objectives.objective import Objective
from thetalab.objectives.parts import find_part, part_names
from thetalab.objectives.penalty import PENALTIES, Penalty, SignedPenalty, find_penalty
