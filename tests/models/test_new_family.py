import sys

import numpy as np
import pytest
from models.samples import fitted, table

from thetalab import models
from thetalab.base.codec import decode, encode
from thetalab.base.errors import UserError
from thetalab.models import families

MEAN = """
from dataclasses import dataclass
import numpy as np
from thetalab.base.codec import stored
from thetalab.models.families import Family
from thetalab.models.specs import ModelSpec
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.model import Model, Output

@dataclass(frozen=True)
class MeanSpec(ModelSpec):
    name: str = "mean"
    offset: float = 0.0

@stored
@dataclass(frozen=True)
class MeanModel(Model):
    mean: np.ndarray
    output = Output("squared")

    def scores(self, X):
        return np.tile(self.mean, (len(X), 1))

def fit(request, penalties):
    model = MeanModel(request.examples.target_centre + request.spec.offset)
    return [Fit(model, Evidence("converged", "averaging", 0, np.zeros(1))) for _ in penalties]

FAMILIES = (
    Family(
        spec=MeanSpec, tasks=("regression",), fit=fit, flexibility=0,
        default_optimizer=lambda *_: "averaging",
    ),
)
"""


@pytest.fixture
def mean_family(tmp_path, monkeypatch):
    (tmp_path / "mean.py").write_text(MEAN)
    monkeypatch.setattr(models, "__path__", [*models.__path__, str(tmp_path)])
    families.families_by_name.cache_clear()
    yield
    families.families_by_name.cache_clear()
    sys.modules.pop("thetalab.models.mean")


@pytest.mark.usefixtures("mean_family")
def test_a_new_family_is_one_file():
    X, Y = table("regression")
    model = fitted("regression", X, Y, families.model_spec("mean", offset=1)).model
    np.testing.assert_allclose(decode(encode(model)).predict(X[:1])[0], Y.mean(axis=0) + 1)
    with pytest.raises(UserError, match=r"cannot fit model=mean\. Use optimizer=auto"):
        fitted("regression", X, Y, "mean", "adam")
