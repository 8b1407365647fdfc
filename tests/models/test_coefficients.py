import numpy as np
import pytest
from models.samples import fitted, table

from thetalab.models import as_linear


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_plain_weights_give_a_linear_svms_probabilities(task):
    X, Y = table(task)
    machine = fitted(task, X, Y, "svm_linear").model
    np.testing.assert_allclose(as_linear(machine).predict(X), machine.predict(X))
    assert as_linear(fitted(task, X, Y, "svm_gaussian").model) is None
