"""What is stored with a model to explain it, so that no table is needed later."""

from dataclasses import dataclass, field
from typing import Literal

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.evaluation.options import Metric

# Among many idle columns one will pass its test by chance, but with next to no importance.
_LEAST_SHARE_OF_LEADER = 0.01


@stored
@dataclass(frozen=True)
class Importance:
    """How much the error on unseen rows rises when a column is shuffled, with a 95% interval."""

    column: str
    value: float
    low: float
    high: float
    correlated: list[str]
    """Columns that say much the same, so that the model can lean on either."""
    shuffled_with: list[str] = field(default_factory=list)
    """The rest of its group of correlated columns, if it leads one. Its value is then the whole group's."""
    alone: float | None = None
    """The rise when such a leader is shuffled by itself."""

    @property
    def label(self) -> str:
        others = self.shuffled_with
        return " + ".join([self.column, *(others if len(others) < 3 else [f"{len(others):,} like it"])])

    @property
    def own_value(self) -> float:
        return self.value if self.alone is None else self.alone

    @property
    def matters(self) -> bool:
        """Whether its effect is measurable."""
        return self.low > 0


@stored
@dataclass(frozen=True)
class Effect:
    """The average prediction when a column is set to each of some values. Correlated columns move with it."""

    column: str
    kind: Literal["number", "date", "category"]
    values: list[float] | list[str]
    """Rising numbers (hours, for a time of day) or ISO dates, or the extreme and commonest categories."""
    curves: dict[str, list[float]]
    """By target, label or class, its prediction at each of `values`. The sentence is about the first."""
    sentence: str


@stored
@dataclass(frozen=True)
class Words:
    """The words of a text column that push one output up most, and down most, the strongest first."""

    column: str
    output: str
    up: list[str]
    down: list[str]


@stored
@dataclass(frozen=True)
class Explanation:
    metric: Metric
    """The error that importance is measured in: log loss or RMSE."""
    rows: int
    """How many unseen rows the most important columns were measured on."""
    importance: list[Importance]
    """Of every column that the model reads, the most important first."""
    effects: list[Effect]
    words: list[Words]
    standard_errors: Floats | None = None
    """Of an unpenalised linear fit, in the table's units: a row for the intercept and for each feature."""

    @property
    def ranked(self) -> list[Importance]:
        """As `importance`, but a group of correlated columns stands once, under its leader."""
        followers = {name for each in self.importance for name in each.shuffled_with}
        return [each for each in self.importance if each.column not in followers]

    @property
    def drivers(self) -> list[Importance]:
        """The columns and groups that a summary names."""
        found = [each for each in self.ranked if each.matters]
        return [each for each in found if each.value >= _LEAST_SHARE_OF_LEADER * found[0].value]

    @property
    def effects_of_drivers(self) -> list[Effect]:
        columns = {each.column for each in self.drivers}
        return [effect for effect in self.effects if effect.column in columns]
