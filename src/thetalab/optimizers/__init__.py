"""A file per optimizer."""

from thetalab.optimizers.adamw import AdamW
from thetalab.optimizers.distance import gradient_norm
from thetalab.optimizers.loop import FitStatus, Solution, Watch, minimise
from thetalab.optimizers.optimizer import Optimizer, Settings, Structure, find_optimizer, optimizer_names
