"""`model.npz`: a predictor in one file, without pickle. Every earlier format is still read."""

from pathlib import Path

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.codec import decode, encode, stored_in
from thetalab.base.errors import UserError
from thetalab.models import family_names
from thetalab.predictor.predictor import Predictor

MODEL_FILE = "model.npz"
FORMAT = "thetalab-model"
FORMAT_VERSION = 3

stored_in("thetalab.external.model", "EstimatorModel")
stored_in("thetalab.external.frames", "FramePreprocessor")


def save_predictor(predictor: Predictor, path: Path) -> None:
    save_archive(path, {"format": FORMAT, "version": FORMAT_VERSION, "predictor": encode(predictor)})


def load_predictor(path: Path) -> Predictor:
    """This runs no code of the file's. A user's estimator in it stays closed until it is trusted."""
    if not path.is_file():
        raise UserError(f"There is no model file {path}.")
    try:
        state = load_archive(path)
        if state["format"] == FORMAT and state["version"] < FORMAT_VERSION:
            from thetalab.predictor.migrations import migrated

            return migrated(state)
        if state["format"] == FORMAT and state["version"] == FORMAT_VERSION:
            family_names()  # This imports each family, and so its records.
            predictor: Predictor = decode(state["predictor"])
            return predictor
    # Damage can surface anywhere in the zip, the arrays or the JSON, and as almost any error.
    except Exception as error:
        raise UserError(f"{path} is damaged, or is not a thetalab model ({error}).") from error
    raise UserError(
        f"{path} has format version {state['version']}, and this thetalab reads up to "
        f"{FORMAT_VERSION}. Upgrade thetalab."
    )
