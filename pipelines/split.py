"""Apply the preprocessing, and write the training, validation and test matrices."""

from pathlib import Path

from thetalab.base.messages import talking_to_user
from thetalab.data.dataset import Dataset
from thetalab.features.preprocessor import Preprocessor
from thetalab.trial.steps import split

with talking_to_user():
    dataset = Dataset.load(Path("artifacts/dataset"))
    preprocessor = Preprocessor.load(Path("artifacts/preprocessing.npz"))
    split(dataset, preprocessor).save(Path("artifacts/matrices"))
