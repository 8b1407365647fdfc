"""The data sets that ship with scikit-learn, read from its files because importing it takes over a second."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd

_NUCLEUS = [
    *("radius", "texture", "perimeter", "area", "smoothness", "compactness"),
    *("concavity", "concave points", "symmetry", "fractal dimension"),
]
_FEATURES = {
    "breast_cancer": [form.format(name) for form in ("mean {}", "{} error", "worst {}") for name in _NUCLEUS],
    "diabetes": ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"],
    "digits": [f"pixel_{row}_{column}" for row in range(8) for column in range(8)],
    "iris": [f"{part} {side} (cm)" for part in ("sepal", "petal") for side in ("length", "width")],
    "wine": [
        *("alcohol", "malic_acid", "ash", "alcalinity_of_ash", "magnesium", "total_phenols", "flavanoids"),
        *("nonflavanoid_phenols", "proanthocyanins", "color_intensity", "hue"),
        *("od280/od315_of_diluted_wines", "proline"),
    ],
}
TARGETS = {
    "breast_cancer": "diagnosis",
    "diabetes": "progression",
    "digits": "digit",
    "iris": "species",
    "wine": "cultivar",
}


def bundled_frame(name: str) -> pd.DataFrame:
    """The features in their own units, then the target."""
    folder = Path(str(distribution("scikit-learn").locate_file("sklearn/datasets/data")))
    if name == "diabetes":
        X, y = np.loadtxt(folder / "diabetes_data_raw.csv.gz"), np.loadtxt(folder / "diabetes_target.csv.gz")
    elif name == "digits":
        rows = np.loadtxt(folder / "digits.csv.gz", delimiter=",")
        X, y = rows[:, :-1], rows[:, -1].astype(int)
    else:
        file = folder / ("wine_data.csv" if name == "wine" else f"{name}.csv")
        shape_and_classes, *lines = file.read_text(encoding="utf-8").splitlines()
        rows = np.loadtxt(lines, delimiter=",")
        X, y = rows[:, :-1], np.array(shape_and_classes.split(",")[2:])[rows[:, -1].astype(int)]
    return pd.DataFrame(X, columns=_FEATURES[name]).assign(**{TARGETS[name]: y})
