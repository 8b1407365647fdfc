"""The pipeline's config. Its stage runs every time, so Hydra is imported only when something has changed."""

import json
from contextlib import suppress
from pathlib import Path

from thetalab.base.files import write_text
from thetalab.base.hashing import code_digest, digest, file_digest
from thetalab.base.project import Project
from thetalab.config.record import LIBRARIES


def write_pipeline_config(project: Project, out: Path) -> list[Path]:
    """Returns the tables that it names."""
    memo = project.state / "configured.json"
    sources = [
        project.params,
        *(path for conf in project.conf_folders for path in sorted(conf.rglob("*.yaml"))),
    ]
    texts = {str(path): path.read_bytes() for path in sources}
    inputs = digest(texts, code_digest())
    # An interpolation may read the environment or the clock, and an estimator's library may have changed.
    if not any(b"${" in text for text in texts.values()):
        with suppress(OSError, ValueError, KeyError):
            last = json.loads(memo.read_bytes())
            tables = last["tables"].items()
            is_same = last["inputs"] == inputs and LIBRARIES not in json.loads(last["config"])["hashes"]
            if is_same and all(file_digest(Path(name)) == was for name, was in tables):
                write_text(out, last["config"])
                return list(map(Path, last["tables"]))

    from thetalab.config.composition import Composer

    composer = Composer(project)
    config = composer.compose(composer.params)
    config.check()
    config.save(out)
    read = {str(path): found for path, found in composer.file_digests.items()}
    write_text(memo, json.dumps({"inputs": inputs, "tables": read, "config": out.read_text()}))
    return list(composer.file_digests)
