"""What `fit` will try on this table."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice

import numpy as np

from thetalab.base.errors import UserError
from thetalab.base.hashing import digest
from thetalab.config.commands import overrides_of
from thetalab.config.composition import Composer
from thetalab.config.overrides import section_of
from thetalab.config.record import IN_PYTHON, Overrides
from thetalab.config.schema import Config
from thetalab.config.search_space import Candidate, Effort, SearchSpace, Shape
from thetalab.config.sections import BLEND, SEARCH, SearchSpec
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import Metric, cost_metric
from thetalab.features.matrices import fit_preprocessor
from thetalab.models import ESTIMATOR, Family, family_names, find_family, resolve_model
from thetalab.resampling import TRAIN, VAL, sample
from thetalab.search.claims import unit_of_strength, with_loss

_MOST_VARIATIONS = 150


@dataclass(frozen=True)
class Plan:
    composer: Composer
    config: Config
    """That of `model=search`. Every trial shares its table, target, split and decision rule."""
    dataset: Dataset
    holds_out_every_row: bool = False
    """Whether every row must get an out-of-fold prediction, even where fewer fits would give the model."""
    favours_rare: bool = True
    """Whether the decision among many classes may lean to the rare ones."""

    @property
    def spec(self) -> SearchSpec:
        assert isinstance(self.config.model, SearchSpec)
        return self.config.model

    @cached_property
    def space(self) -> SearchSpace:
        return SearchSpace.load(self.composer.project)

    @cached_property
    def shape(self) -> Shape:
        dataset, target = self.dataset, self.dataset.target
        rows = dataset.rows(TRAIN)
        Y = dataset.Y[rows]
        preprocessor = fit_preprocessor(
            dataset,
            rows[sample(len(rows), 20_000)],
            self.config.features,
            self.config.scaling,
            sparse=True,
        )
        counts = Y.sum(axis=0)
        known = dataset.Y[dataset.rows(TRAIN, VAL)]
        never_negative = target.task == "regression" and known.min() >= 0 and Y.std(axis=0).all()
        return Shape(
            target.task,
            rows=len(dataset.Y),
            features=preprocessor.width - preprocessor.encoding.sparse_width,
            numeric=preprocessor.quantity_count,
            text=preprocessor.encoding.sparse_width,
            outputs=Y.shape[1],
            imbalance=counts.max() / max(1, counts.min()) if target.task == "multiclass" else 1,
            skew=float(np.mean(((Y - Y.mean(axis=0)) / Y.std(axis=0)) ** 3)) if never_negative else 0,
            counts=target.counts,
            ordered=target.ordered,
            in_time=dataset.times is not None,
            may_grow=bool(never_negative) and dataset.times is not None,
        )

    @cached_property
    def effort(self) -> Effort:
        return self.space.effort_for(self.spec.effort, self.shape)

    @cached_property
    def folds(self) -> int:
        """As many as the effort asks for, if the table has the rows, groups or times for them."""
        for count in range(self.config.evaluation.folds or self.effort.folds, 1, -1):
            with suppress(UserError):
                self.dataset.folds(count, self.config.split.seed)
                return count
        return 0

    @property
    def refit_work(self) -> float:
        """Roughly how many times as long as its trial a candidate's refit takes, from the rows learned."""
        refit_folds = self.effort.refit_folds or self.folds
        return (refit_folds - 1 if refit_folds else 1) / (0.8 * (self.folds - 1) if self.folds else 0.6)

    @cached_property
    def candidates(self) -> list[Candidate]:
        """Those of the effort's tiers that suit the table. A named model is tried whatever its size."""
        chosen = [each for each in self._suited if each.tier <= self.effort.tiers]
        if self._named:
            own_names = {each["model"] for each in self.spec.estimators}
            named = (name for name in self._named if name not in own_names)
            chosen = [each for name in named for each in self._of_model(name, chosen)]
        chosen = [*self._own_estimators(chosen), *chosen]  # First, so that a budget does not leave them out.
        if not chosen:
            raise UserError("No candidate in conf/search.yaml suits this table.")
        for candidate in chosen:
            self.configure(candidate.settings).check(self.shape.task)
        return _distinct(chosen)

    @cached_property
    def estimators(self) -> list[Config]:
        """The configs of the candidates that are users' own estimators."""
        found = (each.settings for each in (*self.candidates, *self._suited))
        return [self.configure(each) for each in found if self.composer.is_estimator(each)]

    def _own_estimators(self, ours: list[Candidate]) -> list[Candidate]:
        """One that has the name of a family that is tried too is told from it as `your_NAME`."""
        ours = [*ours, *(self._suited if self.spec.budget or self.spec.further else ())]
        renamed = {IN_PYTHON + name: f"{IN_PYTHON}your_{name}" for name in map(self.model_of, ours)}
        return [
            Candidate(own | {"model": renamed.get(own["model"], own["model"])})
            for own in self.spec.estimators
        ]

    @cached_property
    def further(self) -> list[Candidate]:
        """What spare time is spent on: the later tiers, and then variations of the candidates in turn."""
        rng = np.random.default_rng(self.spec.seed)
        varied = cycle(each for each in self._suited if each.choices)
        variations = (each.varied(rng) for each in islice(varied, _MOST_VARIATIONS))
        return _distinct([*self.candidates, *self._suited, *variations])[len(self.candidates) :]

    @cached_property
    def _named(self) -> list[str]:
        return list(dict.fromkeys(self.model_of(Candidate({"model": name})) for name in self.spec.models))

    @cached_property
    def _able(self) -> list[Candidate]:
        able = (self._with_loss(each) for each in self.space.candidates if self._can_fit(each))
        return [each for each in able if each and (not self._named or self.model_of(each) in self._named)]

    @cached_property
    def _suited(self) -> list[Candidate]:
        return [each for each in self._able if each.suits(self.shape)]

    @property
    def ranked_by(self) -> Metric:
        return self.config.evaluation.metric or cost_metric(
            self.shape.task, self.config.deviance(self.dataset.target)
        )

    @cached_property
    def blends(self) -> bool:
        """A user who names one model wants that model."""
        return self.spec.only_model is None

    @cached_property
    def key(self) -> str:
        return digest(
            [self.configure(each.settings).identity for each in self.candidates],
            repr(self.space),
            self.spec.choose,
        )

    def model_of(self, candidate: Candidate) -> str:
        """Its family's name, or for a user's estimator the choice that gives it."""
        chosen = self.composer.files.chosen_by(candidate.settings)
        if self.composer.is_estimator(candidate.settings):
            return chosen.choices["model"]
        name = chosen.settings["model"]["name"]
        if name in (BLEND, SEARCH):
            raise UserError(f"`fit` blends the models that it tries. Name those, and not the {name}.")
        return resolve_model(
            name, "regression" if candidate.settings.get("training.ordinal") else self.shape.task
        )

    def family_of(self, candidate: Candidate) -> Family:
        is_estimator = self.composer.is_estimator(candidate.settings)
        return ESTIMATOR if is_estimator else find_family(self.model_of(candidate))

    def configure(self, settings: Overrides) -> Config:
        """A candidate's config. What the user has set for all candidates wins over its own settings."""
        return self.composer.compose(self.composer.lay(self._shared | settings, self._given))

    @cached_property
    def _given(self) -> Overrides:
        usual = self.composer.files.chosen_by({}).choices
        return {
            key: value
            for key, value in overrides_of(self.config.record, self.composer).items()
            if section_of(key) != "model" and key != "evaluation.folds" and usual.get(key, ...) != value
        }

    @cached_property
    def _shared(self) -> Overrides:
        task = self.shape.task
        metric = self.config.metric(self.dataset.target)
        # An average of linear models is no better than one, and only a blend needs their folds.
        linear = not self.blends and self.family_of(Candidate({"model": self.spec.only_model})).is_read
        shared = self.effort.settings | {
            "data": self.config.choices["data"],
            "model.seed": self.spec.seed,
            "training.bagging": bool(self.folds) and self.config.split.name != "time" and not linear,
            "evaluation.folds": self.folds,
            "evaluation.calibrate": True,
            "evaluation.favour_rare": self.favours_rare
            and task == "multiclass"
            and metric in ("f1", "f1_macro", "recall"),
        }
        # A candidate that names a loss would otherwise be judged by that loss's own deviance.
        return shared | ({"evaluation.metric": metric} if task == "regression" else {})

    @cached_property
    def _unit_of_strength(self) -> float:
        return unit_of_strength(self.config, self.dataset)

    def _with_loss(self, candidate: Candidate) -> Candidate | None:
        family = self.family_of(candidate)
        if (settings := with_loss(candidate.settings, family, self.config, self.dataset)) is None:
            return None
        unit, key = self._unit_of_strength, "regularization.strength"
        ranges = {
            name: [unit * each for each in own] if family.linear and name == key else own
            for name, own in candidate.ranges.items()
        }
        return replace(candidate, settings=settings, ranges=ranges)

    def _can_fit(self, candidate: Candidate) -> bool:
        task = self.shape.task
        learned = (
            "regression" if candidate.settings.get("training.ordinal") and task == "multiclass" else task
        )
        family = self.family_of(candidate)
        if family is ESTIMATOR and self.model_of(candidate) in family_names():
            return False  # The user's file has taken the place of the one that this candidate was meant for.
        if self.config.training.monotone and not family.takes_monotone:
            return False
        return learned in family.tasks and task in (candidate.tasks or [task])

    def _of_model(self, name: str, chosen: list[Candidate]) -> list[Candidate]:
        if own := [each for each in chosen if self.model_of(each) == name]:
            return own
        plain = (each for each in self._able if not {"skew", "counts", "ordered"} & each.when.keys())
        # A model that conf/search.yaml does not know is tried over the range of λ of its first candidate.
        ranges = {} if self.composer.is_estimator({"model": name}) else self.space.candidates[0].ranges
        unknown = Candidate({"model": name}, ranges)
        return [next((each for each in [*self._suited, *plain] if self.model_of(each) == name), unknown)]


def _distinct(candidates: list[Candidate]) -> list[Candidate]:
    return [
        each
        for at, each in enumerate(candidates)
        if all(each.settings != x.settings for x in candidates[:at])
    ]
