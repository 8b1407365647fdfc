"""What a report says, as plain values. Every text is shown as given, and escaped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from thetalab.base.arrays import Floats, Ints
from thetalab.diagnostics.diagnosis import Diagnosis, LearningCurve
from thetalab.evaluation.metrics import PerClass
from thetalab.evaluation.options import Metric
from thetalab.postprocess.thresholds import ThresholdCurve
from thetalab.predictor.explanation import Explanation

Mark = Literal["best", "tied", "recommended", "chosen"]


class Step(NamedTuple):
    why: str
    command: str


@dataclass(frozen=True)
class TextTable:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    """How to read it."""


@dataclass(frozen=True)
class ModelCard:
    """Which model this is, in words."""

    name: str
    shares: Sequence[tuple[str, float]] = ()
    """Of a blend: each kind of model in it with its weight, the heaviest first."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Headline:
    """The report's metric on one part of the rows."""

    part: str
    """Such as "validation" or "test"."""
    score: float
    interval: tuple[float, float]
    baseline: float
    baseline_name: str
    rows: int


@dataclass(frozen=True)
class Scores:
    headlines: Sequence[Headline]
    train: Mapping[str, float]
    val: Mapping[str, float]
    test: Mapping[str, float] | None = None
    per_class: PerClass | None = None
    """In the order of the report's `classes`."""
    meaning: str = ""
    """What the first headline's rows show, in a plain sentence."""


@dataclass(frozen=True)
class Standings:
    """The top of a leaderboard, ready to be shown."""

    table: TextTable
    marks: Sequence[Sequence[Mark]]
    """For each row of the table."""
    alternatives: Sequence[str] = ()
    """What else `fit` could have chosen, and how."""
    failures: Sequence[tuple[str, str]] = ()
    """Each failed trial, and why it failed."""
    glossary: Sequence[str] = ()


@dataclass(frozen=True)
class ValidationCurve:
    setting: str
    values: Sequence[float] | Sequence[str]
    train: Sequence[float]
    val: Sequence[float]
    metric: Metric
    held_at: str = ""
    """The run whose other settings every point shares."""


@dataclass(frozen=True)
class TrainingCurves:
    costs: Floats | None = None
    learning: LearningCurve | None = None
    metric: Metric = "log_loss"
    """That of the learning curve."""
    caveat: str = ""
    """Whose curves they are, if not the whole model's."""


@dataclass(frozen=True)
class Thresholds:
    """One label's curve. A multi-label task has one of these for each label."""

    label: str
    curve: ThresholdCurve
    chosen: float


@dataclass(frozen=True)
class Reliability:
    """For bins of rows with like probabilities: their mean probability, and how often it came true."""

    said: Floats
    seen: Floats


@dataclass(frozen=True)
class Decisions:
    """How a classifier goes from probabilities to answers, judged on rows that it did not learn from."""

    rows: int
    reliability: Reliability
    thresholds: Sequence[Thresholds] = ()
    costs: tuple[float, float] | None = None
    """Of a false alarm and of a miss."""
    rule: str = ""
    savings: str = ""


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
    """That of the headlines."""
    classes: Sequence[str] = ()
    """The names of the classes or labels. A binary task has two: negative, then positive."""

    warnings: Sequence[str] = ()
    """Only what changes the conclusion. Anything else is a note."""
    model: ModelCard | None = None
    scores: Scores | None = None
    next_steps: Sequence[Step] = ()
    verdict: Diagnosis
    advice: Sequence[tuple[str, str]] = ()
    """A sentence, and the command that acts on it (or "")."""
    explanation: Explanation | None = None
    coefficients: TextTable | None = None
    decisions: Decisions | None = None
    fitted_curve: FittedCurve | None = None
    decision_boundary: DecisionBoundary | None = None
    cost_surface: CostSurface | None = None
    confusion: Ints | None = None
    """As `evaluation.metrics.confusion` returns it."""
    residuals: Sequence[Residuals] = ()
    """One for each target."""
    mistakes: TextTable | None = None
    standings: Standings | None = None
    members: TextTable | None = None
    """Of a blend."""
    curves: TrainingCurves = TrainingCurves()
    validation_curves: Sequence[ValidationCurve] = ()
    procedure: Sequence[str] = ()
    data_notes: Sequence[str] = ()
    reproduction: Sequence[Step] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
