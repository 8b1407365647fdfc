"""What every command that trains or compares works with."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from thetalab.base.files import write_text
from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.tracking.tracker import Tracker
from thetalab.trial.cache import Cache


@dataclass(frozen=True)
class Workspace:
    composer: Composer
    tracker: Tracker

    @property
    def project(self) -> Project:
        return self.composer.project

    @cached_property
    def shelf(self) -> Cache:
        return Cache(self.project)

    def remember(self, comparable: str) -> None:
        """Note the rows last worked on. On a team's server the newest run may be someone else's."""
        write_text(self._latest, comparable)

    def last_comparable(self) -> str | None:
        with suppress(FileNotFoundError):
            return self._latest.read_text()
        return None

    def relative(self, path: Path) -> str:
        return path.relative_to(self.project.home).as_posix()

    @property
    def _latest(self) -> Path:
        return self.project.state / "latest"
