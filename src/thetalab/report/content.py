"""What a report says, as plain values. Every text is shown as given, and escaped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from thetalab.base.arrays import Floats, Ints
from thetalab.evaluation.diagnosis import Diagnosis, LearningCurve
from thetalab.evaluation.metrics import PerClass
from thetalab.evaluation.options import Metric
from thetalab.evaluation.thresholds import ThresholdCurve

Mark = Literal["best", "tied", "recommended"]


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Headline:
    """The report's metric on one part of the rows."""

    part: str
    """Such as "validation" or "test"."""
    score: float
    interval: tuple[float, float]
    baseline: float
    rows: int


@dataclass(frozen=True)
class Scores:
    headlines: Sequence[Headline]
    train: Mapping[str, float]
    val: Mapping[str, float]
    test: Mapping[str, float] | None = None
    per_class: PerClass | None = None
    """In the order of the report's `classes`."""


@dataclass(frozen=True)
class Leaderboard:
    table: Table
    marks: Sequence[Sequence[Mark]]
    """For each row of the table."""
    failures: Sequence[tuple[str, str]] = ()
    """Each failed trial, and why it failed."""


@dataclass(frozen=True)
class ValidationCurve:
    setting: str
    values: Sequence[float] | Sequence[str]
    train: Sequence[float]
    val: Sequence[float]


@dataclass(frozen=True)
class Thresholds:
    """One label's curve. A multi-label task has one of these for each label."""

    label: str
    curve: ThresholdCurve
    chosen: float


@dataclass(frozen=True)
class Residuals:
    target: str
    actual: Floats
    predicted: Floats


@dataclass(frozen=True)
class FittedCurve:
    """A one-feature model: the rows as points, and its output as a line."""

    feature: str
    target: str
    x: Floats
    y: Floats
    line_x: Floats
    line_y: Floats


@dataclass(frozen=True)
class Grid:
    """`values[i, j]` belongs to the point (`x[j]`, `y[i]`), as `np.meshgrid(x, y)` lays them out."""

    x_name: str
    y_name: str
    x: Floats
    y: Floats
    values: Floats | Ints


@dataclass(frozen=True)
class DecisionBoundary:
    """A two-feature classifier. The grid's values and `point_classes` index the report's `classes`."""

    grid: Grid
    points: Floats
    """(m, 2)"""
    point_classes: Ints


@dataclass(frozen=True)
class CostSurface:
    grid: Grid
    path: Floats
    """(iterations, 2): the two weights at each step, from the start."""


@dataclass(frozen=True, kw_only=True)
class Report:
    """In the order of the page. A part that is left out leaves no trace on it."""

    title: str
    subtitle: str = ""
    metric: Metric = "f1"
    """That of the headlines, the learning and validation curves, and the importances."""
    classes: Sequence[str] = ()
    """The names of the classes or labels. A binary task has two: negative, then positive."""

    warnings: Sequence[str] = ()
    verdict: Diagnosis
    advice: Sequence[tuple[str, str]] = ()
    """A sentence, and the command that acts on it (or "")."""
    scores: Scores | None = None
    procedure: Sequence[str] = ()
    leaderboard: Leaderboard | None = None
    cost_history: Floats | None = None
    learning_curve: LearningCurve | None = None
    validation_curves: Sequence[ValidationCurve] = ()
    thresholds: Sequence[Thresholds] = ()
    confusion: Ints | None = None
    """As `evaluation.metrics.confusion` returns it."""
    residuals: Sequence[Residuals] = ()
    """One for each target."""
    importances: Mapping[str, float] = field(default_factory=dict)
    importance_label: str = "Importance"
    """What the importances measure, such as "F1 lost when the column is shuffled"."""
    mistakes: Table | None = None
    fitted_curve: FittedCurve | None = None
    decision_boundary: DecisionBoundary | None = None
    cost_surface: CostSurface | None = None
    data_notes: Sequence[str] = ()
    commands: Sequence[str] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
