"""Log the result to MLflow, unless the store has it already."""

from pathlib import Path

from thetalab.cli.track import track
from thetalab.messages import talking_to_user

with talking_to_user():
    track(Path("artifacts"))
