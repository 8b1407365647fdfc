"""Score the fit on the validation rows, and write the model file, the metrics and the plots' data."""

from pathlib import Path

from thetalab.base.messages import progress, talking_to_user
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.features.preprocessor import Preprocessor
from thetalab.trial.evaluating import evaluate
from thetalab.trial.matrices import Matrices
from thetalab.trial.plot_data import write_plot_data
from thetalab.trial.prepared import Prepared
from thetalab.trial.trained import Trained

with talking_to_user(), progress("Evaluating") as on_step:
    config = Config.load(Path("artifacts/config.json"))
    prepared = Prepared(
        config,
        Dataset.load(Path("artifacts/dataset")),
        Preprocessor.load(Path("artifacts/preprocessing.npz")),
        Matrices.load(Path("artifacts/matrices")),
    )
    (trial,) = evaluate([config], prepared, [Trained.load(Path("artifacts/fit.npz"))], on_step)
    trial.save(Path("artifacts/result"))
    write_plot_data(trial.outcome, Path("artifacts"))
