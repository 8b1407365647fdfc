"""Bringing a project that an earlier release made up to date. The user's edits and own files are kept."""

import io
from pathlib import Path

from ruamel.yaml import YAML

from thetalab.base.errors import UserError
from thetalab.base.files import copy_together, write_text
from thetalab.base.project import Project, template_folder
from thetalab.base.wording import counted, listed
from thetalab.config.overrides import read_yaml
from thetalab.config.released_files import is_newer_than_a_release, is_released_copy
from thetalab.workflows.init import stock_files

_ENTRY_POINTS = "thetalab.stages"


def require_upgraded(project: Project) -> None:
    if project.has_pipeline and not _calls_an_entry_point(project.root / "pipelines/configure.py"):
        raise UserError("This project's pipeline is from an earlier thetalab. Run `thetalab upgrade` once.")


def upgrade(project: Project) -> list[str]:
    """Returns a sentence for each thing that it did."""
    root = project.root
    if not project.has_pipeline:
        raise UserError(f"{root} is no thetalab project. `thetalab init` makes one.")
    added, replaced, said = [], [], []
    for name in stock_files():
        own, stock = root / name, template_folder() / name
        if name == "params.yaml" or (own.exists() and own.read_bytes() == stock.read_bytes()):
            continue
        if not own.exists():
            added.append(name)
        elif is_released_copy(root, name):
            replaced.append(name)
        elif name == "dvc.yaml":
            said += _add_dependencies(own, stock)
        elif own.suffix == ".py" and not _calls_an_entry_point(own):
            kept = _free_name(own)
            copy_together({kept: own})
            replaced.append(name)
            said.append(
                f"Your edited {name} imports modules that have moved. It is kept as {kept.name}: "
                "carry your edits over to the new script."
            )
        elif is_newer_than_a_release(name) and _kind(own) != _kind(stock):
            said.append(
                f"Your {name} hides this release's file of that name, which `fit` needs. Give yours "
                "another name, also where you choose it, and run `thetalab upgrade` again."
            )
        else:
            said.append(f"Kept {name}, which you have edited.")
    copy_together({root / name: template_folder() / name for name in (*added, *replaced)})
    done = [
        f"{verb} {counted(len(names), 'file')}: {', '.join(names)}."
        for verb, names in (("Replaced", replaced), ("Added", added))
        if names
    ]
    return [*(done or ["The project is up to date."]), *said]


def _calls_an_entry_point(script: Path) -> bool:
    text = script.read_text(encoding="utf-8", errors="replace")
    return _ENTRY_POINTS in text or "import stages" in text


def _kind(file: Path) -> object:
    """What a file of conf/ configures, such as a model family."""
    content = read_yaml(file)
    return content.get("name") if isinstance(content, dict) else None


def _free_name(script: Path) -> Path:
    names = (script.with_name(f"{script.name}.before-upgrade{'-' * count}") for count in range(100))
    return next(name for name in names if not name.exists())


def _add_dependencies(own: Path, stock: Path) -> list[str]:
    """Give the stock stages of an edited dvc.yaml what they now depend on, and change nothing else."""
    yaml, text, changed = YAML(), io.StringIO(), []
    yaml.width, yaml.preserve_quotes = 1000, True
    yaml.indent(mapping=2, sequence=4, offset=2)  # As in the stock file.
    read_yaml(own)  # It names the cause, if the file is not valid.
    pipeline = yaml.load(own)
    for name, wanted in read_yaml(stock)["stages"].items():
        if stage := pipeline.get("stages", {}).get(name):
            lacking = [(stage.setdefault("deps", []), each) for each in wanted.get("deps", [])]
            for file, keys in (
                item for entry in wanted.get("params", []) for item in entry.items() if item[1]
            ):
                entries = stage.setdefault("params", [])
                if not any(isinstance(entry, dict) and file in entry for entry in entries):
                    entries.append({file: []})
                have = next(entry[file] for entry in entries if isinstance(entry, dict) and file in entry)
                lacking += [(have, key) for key in keys if have is not None]
            for listing, item in lacking:
                if item not in listing:
                    listing.append(item)
                    changed.append(name)
    if not changed:
        return ["Kept dvc.yaml, which you have edited."]
    yaml.dump(pipeline, text)
    write_text(own, text.getvalue())
    return [f"Kept your edits to dvc.yaml, and added what {listed(list(dict.fromkeys(changed)))} now needs."]
