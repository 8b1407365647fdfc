"""The pipeline's last stage. It runs every time, so it imports little until there is something to log."""

import json
from pathlib import Path

from thetalab.base.project import Project
from thetalab.tracking.location import is_logged


def track(artifacts: Path) -> None:
    identity = json.loads((artifacts / "config.json").read_bytes())["identity"]
    if is_logged(Project.find(), identity):
        return
    from thetalab.cli.shared import open_workspace

    with open_workspace() as workspace:
        from thetalab.cli.printing import print_run
        from thetalab.workflows.run import publish, shelve_pipeline_result

        print_run(publish(workspace, *shelve_pipeline_result(workspace, artifacts)))
