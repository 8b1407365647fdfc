"""Which of the estimators in a model may be opened. One that was read from a file starts untrusted."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from thetalab.base.project import Project
from thetalab.external.archive import HOW_TO_TRUST, EstimatorArchive, refusal
from thetalab.external.model import EstimatorModel, blaming
from thetalab.predictor.member import Member


def archives_in(members: Iterable[Member]) -> list[EstimatorArchive]:
    return [each for one in members if isinstance(one.model, EstimatorModel) for each in one.model.archives]


def open_estimators(
    members: Sequence[Member], trust: bool, subject: str = "This model", how: str = HOW_TO_TRUST
) -> None:
    """Open them all now, or raise. Only True is trust, since the text "false" would pass for it too."""
    if trust is not True and (archives := archives_in(members)):
        raise refusal(archives, subject, how)
    for member in members:
        with blaming(member.name, "cannot be opened"):
            for each in archives_in([member]):
                each.trusted = True
                each.open()


@dataclass(frozen=True)
class Ledger:
    """The estimators that were fitted in this folder, by their digests.

    The cache and DVC's outputs may be filled from elsewhere, so training takes up only these again.
    """

    project: Project

    def add(self, members: Iterable[Member]) -> None:
        for each in archives_in(members):
            if each.trusted:
                self._folder.mkdir(parents=True, exist_ok=True)
                (self._folder / each.digest).touch()

    def vouch_for(self, members: Iterable[Member]) -> bool:
        """Trust those that it holds, and say whether that is all of them."""
        archives = archives_in(members)
        for each in archives:
            each.trusted |= (self._folder / each.digest).exists()
        return all(each.trusted for each in archives)

    @property
    def _folder(self) -> Path:
        return self.project.state / "fitted"
