"""Where a project keeps its files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

_PACKAGE = Path(__file__).parents[1]
_MARKS = ("params.yaml", "conf/config.yaml", "pipelines/configure.py")

ARTIFACTS = Path("artifacts")
"""The pipeline's outputs, relative to the project's root."""
FIT, RESULT = ARTIFACTS / "fit.npz", ARTIFACTS / "result"


def template_folder() -> Path:
    """The folder with the stock conf/, pipelines/, dvc.yaml and params.yaml: the wheel's, or the checkout."""
    shipped = _PACKAGE / "template"
    return shipped if shipped.is_dir() else _PACKAGE.parents[1]


def dvc_root(folder: Path) -> Path | None:
    """The root of the DVC repository that a folder is in."""
    return next((each for each in (folder, *folder.parents) if (each / ".dvc").is_dir()), None)


def _has_pipeline(folder: Path) -> bool:
    return all((folder / mark).is_file() for mark in _MARKS)


@dataclass(frozen=True)
class Project:
    root: Path
    """Holds the settings. Outside a project it is the working directory."""
    home: Path
    """Holds the runs. It differs from `root` only in the copy that `dvc exp run --temp` works in."""

    @classmethod
    def find(cls) -> Self:
        here = Path.cwd()
        root = next(filter(_has_pipeline, [here, *here.parents]), here)
        # DVC names the real repository, of which the project may be only one folder.
        real, copy = os.environ.get("DVC_ROOT"), dvc_root(root)
        return cls(root, Path(real) / root.relative_to(copy) if real and copy else root)

    @property
    def has_pipeline(self) -> bool:
        return _has_pipeline(self.root)

    @property
    def conf_folders(self) -> list[Path]:
        """The project's conf/ over the package's, so that a project has each new release's options."""
        own = [self.root / "conf"] if self.has_pipeline else []
        return list(dict.fromkeys([*own, template_folder() / "conf"]))

    @property
    def params(self) -> Path:
        return self.root / "params.yaml"

    @property
    def state(self) -> Path:
        """The cache of trials, and runs that wait to be logged."""
        return self.home / ".thetalab"

    @property
    def outbox(self) -> Path:
        return self.state / "outbox"

    def data_root(self, path: str | None) -> Path:
        """What a data path is relative to. DVC's temporary copy lacks the files that nothing tracks."""
        return self.root if path and (self.root / path).exists() else self.home

    def portable(self, path: str | Path) -> str:
        """A path from the command line, relative to the root if it lies inside, so the project can move."""
        absolute = Path(os.path.normpath(Path(path).expanduser().absolute()))
        inside = absolute.is_relative_to(self.root)
        return (absolute.relative_to(self.root) if inside else absolute).as_posix()
