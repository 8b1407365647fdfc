"""What a report says, as plain values. Every text is shown as given, and escaped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from thetalab.base.arrays import Ints
from thetalab.diagnostics.diagnosis import Diagnosis
from thetalab.evaluation.groups import GroupScores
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
    shown: int = 20
    """How many rows of a long table are in sight before the reader unfolds the rest."""


@dataclass(frozen=True)
class Finding:
    caution: str
    """For the first screen. It is empty if there is nothing to beware of."""
    table: TextTable


@dataclass(frozen=True)
class ModelCard:
    """Which model this is, in words."""

    name: str
    shares: Sequence[tuple[str, float]] = ()
    """Of a blend: each kind of model in it with its weight, the heaviest first."""
    notes: Sequence[str] = ()
    rule: str = ""
    """How it goes from probabilities to decisions."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """What holds for every prediction, under a heading: constraints, and exposure."""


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
class Assessment:
    """A model, and how it does on some rows. A part that is left out leaves no trace on the page."""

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
    """By part of the rows: "test" if they were scored and then "validation", or else "new"."""
    train: Mapping[str, float] = field(default_factory=dict)
    meaning: str = ""
    """What the first of the `cards` shows, in a plain sentence."""
    savings: str = ""
    series: Finding | None = None
    """The model beside the rules that forecast a series without one."""
    explanation: Explanation | None = None
    coefficients: TextTable | None = None
    recipe: str = ""
    shapes: Sequence[TextTable] = ()
    """An additive model's tables, which its `recipe` says how to add up."""
    scored_on: str = ""
    """A sentence on the rows behind the groups, the decisions and the gains."""
    by: Mapping[str, Sequence[GroupScores]] = field(default_factory=dict)
    by_tables: Sequence[TextTable] = ()
    weak_groups: Finding | None = None
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """By label."""
    gains: TextTable | None = None
    by_output: TextTable | None = None
    """The scores of each class, label or target. These three are of the last of the `cards`."""
    weak_labels: str = ""
    confusion: Ints | None = None
    """As `evaluation.decisions.confusion` returns it."""
    mistakes: TextTable | None = None
    charts: Mapping[str, Sequence[Chart]] = field(default_factory=dict)
    """By the section of the page."""
    validation_curves: Sequence[ValidationCurve] = ()
    data_notes: Sequence[str] = ()

    @property
    def cautions(self) -> list[str]:
        """Where the model is weaker than its score suggests."""
        findings = (each.caution for each in (self.series, self.weak_groups) if each)
        return list(filter(None, [self.weak_labels, *findings]))


@dataclass(frozen=True, kw_only=True)
class Report(Assessment):
    """Of a run, and so with how its model was chosen and trained."""

    can_export: bool = False
    next_steps: Steps = ()
    verdict: Diagnosis
    advice: Steps = ()
    standings: Standings | None = None
    members: TextTable | None = None
    """Of a blend."""
    procedure: Sequence[str] = ()
    reproduction: Steps = ()
    settings: Mapping[str, str] = field(default_factory=dict)
