"""The pipeline's last stage. It runs every time, so it imports little until there is something to log."""

import json
from pathlib import Path

from thetalab.project import Project
from thetalab.tracking.location import is_logged


def track(artifacts: Path) -> None:
    identity = json.loads((artifacts / "config.json").read_bytes())["identity"]
    if is_logged(Project.find(), identity):
        return
    from thetalab.cli.shared import open_lab

    with open_lab() as lab:
        from thetalab.cli.printing import print_run
        from thetalab.selection.single import publish, shelve_pipeline_result

        print_run(publish(lab, *shelve_pipeline_result(lab, artifacts)))
