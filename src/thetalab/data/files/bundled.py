"""The tables that come ready to use: five of scikit-learn's, and made-up messages."""

import pandas as pd

from thetalab.base.project import template_folder

TARGETS = {
    "breast_cancer": "diagnosis",
    "diabetes": "progression",
    "digits": "digit",
    "iris": "species",
    "wine": "cultivar",
    "spam": "label",
}


def bundled_frame(name: str) -> pd.DataFrame:
    """The features in their own units, then the target."""
    if name == "spam":
        return pd.read_csv(template_folder() / "examples/messages.csv")
    from sklearn import datasets

    loaded = (
        datasets.load_diabetes(scaled=False) if name == "diabetes" else getattr(datasets, f"load_{name}")()
    )
    target = loaded.target_names[loaded.target] if "target_names" in loaded else loaded.target
    return pd.DataFrame(loaded.data, columns=loaded.feature_names).assign(**{TARGETS[name]: target})
