"""A file per model family: hypothesis, cost, gradient, fit. `fitting` is the way in."""

from thetalab.models.boosted_trees import BoostedTreesSpec
from thetalab.models.coefficients import as_linear
from thetalab.models.families import (
    ESTIMATOR,
    Family,
    family_names,
    family_of,
    find_family,
    model_spec,
    resolve_model,
    spec_type,
)
from thetalab.models.feature_machine import FeatureMachineModel
from thetalab.models.fitting import FoldRows, check_pairing, fit_folds, fit_path, shares_work
from thetalab.models.forest import ForestModel
from thetalab.models.linear import LinearModel, LinearObjective
from thetalab.models.network import ActivationName, Layer, NetworkModel, OutputName
from thetalab.models.specs import (
    EstimatorSpec,
    ModelSpec,
    OptimizerSpec,
    PenaltySpec,
    optimizer_keys,
    penalty_keys,
)
from thetalab.models.standard_errors import coefficient_errors
from thetalab.models.support.bounded import BoundedModel, unbounded
from thetalab.models.support.calibration import Calibrator, calibrate_by_label
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.kernel_model import KernelModel, WithKernelWidth
from thetalab.models.support.model import Model, Output
from thetalab.models.support.values import require_one_of, require_positive
from thetalab.models.svm import SupportVectorModel
from thetalab.models.tabular_network.layers import Architecture, TabularNetworkModel
from thetalab.models.trees.gains import split_gains
from thetalab.models.trees.walking import Nodes, TreesModel
