"""What every command that trains or compares works with: the configs, the cache and the store."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from thetalab.base.files import write_text
from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.tracker import Tracker

if TYPE_CHECKING:
    from thetalab.config.composition import Composer
    from thetalab.training import DiskCache


class Latest(NamedTuple):
    """What the last command here worked on. On a team's server the newest run may be someone else's."""

    comparable: str = ""
    chosen: str = ""
    """The identity of its final model, if it was a search."""


def latest(project: Project) -> Latest:
    with suppress(OSError, ValueError):
        return Latest(*(project.state / "latest").read_text().split()[:2])
    return Latest()


def remember(project: Project, work: Latest) -> None:
    write_text(project.state / "latest", " ".join(work))


@dataclass
class Workspace:
    project: Project
    tracker: Tracker
    trust: bool = False
    """Whether users' estimators in the store's models may be opened."""

    # These two are imported late, so that the store is opening in the background meanwhile.
    @cached_property
    def composer(self) -> "Composer":
        from thetalab.config.composition import Composer

        return Composer(self.project)

    @cached_property
    def cache(self) -> "DiskCache":
        from thetalab.training import DiskCache

        return DiskCache(self.project, self._restore)

    def _restore(self, identity: str, file: Path) -> None:
        (run,) = self.tracker.runs({tags.IDENTITY: identity}, limit=1)
        self.tracker.download(run.run_id, file.name, file)


@contextmanager
def open_workspace(*, reading: bool = False, idle: bool = False, trust: bool = False) -> Iterator[Workspace]:
    """That of the working directory. Do the slow imports inside this block."""
    project = Project.find()
    with Tracker(project, reading=reading, idle=idle) as tracker:
        workspace = Workspace(project, tracker, trust)
        yield workspace
    if "cache" in vars(workspace) and not tracker.outbox.waiting():
        workspace.cache.trim()
