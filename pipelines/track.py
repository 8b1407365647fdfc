"""Log the result to MLflow, unless the store has it already."""

from pathlib import Path

from thetalab.base.messages import talking_to_user
from thetalab.cli.track import track

with talking_to_user():
    track(Path("artifacts"))
