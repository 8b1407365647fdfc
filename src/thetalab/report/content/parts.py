"""What a report says, as plain values. Every text is shown as given, and escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from thetalab.base.arrays import Ints
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.options import Metric
from thetalab.evaluation.scorecard import Scorecard
from thetalab.predictor import Explanation
from thetalab.report.plots.charts import Chart

Mark = Literal["best", "tied", "recommended", "chosen"]
Steps = Sequence[tuple[str, str]]
"""Each is a sentence, and the command that acts on it (or "")."""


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
    rule: str = ""
    """How it goes from probabilities to decisions."""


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


@dataclass(frozen=True, kw_only=True)
class Report:
    """In the order of the page. A part that is left out leaves no trace on it."""

    title: str
    subtitle: str = ""
    metric: Metric = "f1"
    """That of the headline."""
    classes: Sequence[str] = ()
    """The names of the classes or labels. A binary task has two: negative, then positive."""

    warnings: Sequence[str] = ()
    """Only what changes the conclusion. Anything else is a note."""
    model: ModelCard | None = None
    cards: Mapping[str, Scorecard] = field(default_factory=dict)
    """By part of the rows: "test" if they were scored, and then "validation"."""
    train: Mapping[str, float] = field(default_factory=dict)
    meaning: str = ""
    """What the first of the `cards` shows, in a plain sentence."""
    savings: str = ""
    next_steps: Steps = ()
    verdict: Diagnosis
    advice: Steps = ()
    explanation: Explanation | None = None
    coefficients: TextTable | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """By label, as tuned on the `unseen_rows`."""
    unseen_rows: int = 0
    by_output: TextTable | None = None
    """The validation scores of each class or label, or of each of several targets."""
    confusion: Ints | None = None
    """As `evaluation.decisions.confusion` returns it."""
    mistakes: TextTable | None = None
    standings: Standings | None = None
    members: TextTable | None = None
    """Of a blend."""
    charts: Mapping[str, Sequence[Chart]] = field(default_factory=dict)
    """By the section of the page."""
    validation_curves: Sequence[ValidationCurve] = ()
    procedure: Sequence[str] = ()
    data_notes: Sequence[str] = ()
    reproduction: Steps = ()
    settings: Mapping[str, str] = field(default_factory=dict)
