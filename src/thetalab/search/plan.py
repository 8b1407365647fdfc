"""What `fit` will try on this table."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.config.composition import Composer
from thetalab.config.overrides import Overrides
from thetalab.config.schema import Config
from thetalab.config.search_space import Candidate, Effort, SearchSpace, Shape
from thetalab.data.dataset import Dataset
from thetalab.data.splits.parts import TRAIN
from thetalab.trial.steps import check_task, scale


@dataclass(frozen=True)
class Plan:
    composer: Composer
    problem: Overrides
    """What every trial shares: the table, the target, the split and the metric."""
    dataset: Dataset
    models: list[str]
    seed: int

    @cached_property
    def space(self) -> SearchSpace:
        return SearchSpace.load(self.composer.project.conf / "search.yaml")

    @cached_property
    def shape(self) -> Shape:
        preprocessor = scale(self.composer.compose(self.problem), self.dataset)
        task, Y = self.dataset.target.task, self.dataset.Y
        counts = Y[self.dataset.rows(TRAIN)].sum(axis=0)
        imbalance = counts.max() / max(1, counts.min()) if task == "multiclass" else 1
        return Shape(task, len(Y), preprocessor.width, preprocessor.expansion.width, imbalance)

    @cached_property
    def effort(self) -> Effort:
        return self.space.effort_for(self.shape)

    @cached_property
    def candidates(self) -> list[Candidate]:
        if not (candidates := self.space.candidates_for(self.shape, self.models)):
            raise UserError("No candidate in conf/search.yaml suits this table.")
        for candidate in candidates:
            check_task(self.configure(candidate.settings), self.shape.task)
        return candidates

    @cached_property
    def folds(self) -> int:
        """As many as the effort asks for, if the table has the rows, groups or times for them."""
        for count in range(self.effort.folds, 1, -1):
            with suppress(UserError):
                self.dataset.folds(count, self.seed)
                return count
        return 0

    @cached_property
    def key(self) -> str:
        return digest([self.configure(each.settings).identity for each in self.candidates], repr(self.space))

    def configure(self, settings: Overrides) -> Config:
        overrides = self.problem | {"evaluation.folds": self.folds} | settings
        return self.composer.compose(with_seed(self.composer, overrides, "model", self.seed))


def with_seed(composer: Composer, overrides: Overrides, section: str, seed: int) -> Overrides:
    """A model or a split that draws nothing at random has no seed to set."""
    return overrides | ({f"{section}.seed": seed} if "seed" in composer.tree(overrides)[section] else {})
