import numpy as np
from models.samples import fitted, table
from scipy.optimize import least_squares

from thetalab.models import model_spec
from thetalab.objectives import losses

PSEUDO_HUBER = """
import numpy as np
from thetalab.objectives.loss import Loss

def evaluate(Z, Y):
    root = np.hypot(1, Z - Y)
    return root - 1, (Z - Y) / root

LOSS = Loss(evaluate, lambda Z, Y: np.hypot(1, Z - Y) ** -3, predict=lambda Z: Z, tasks=("regression",))
"""


def test_a_new_loss_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "pseudo_huber.py").write_text(PSEUDO_HUBER)
    monkeypatch.setattr(losses, "__path__", [*losses.__path__, str(tmp_path)])
    X, Y = table("regression")
    spec = model_spec(loss="pseudo_huber", check_gradient=True)
    model = fitted("regression", X, Y[:, :1], spec, penalty="none").model
    expected = least_squares(lambda t: t[0] + X @ t[1:] - Y[:, 0], np.zeros(6), loss="soft_l1", ftol=1e-14).x
    np.testing.assert_allclose(np.append(model.intercept, model.weights), expected, atol=1e-5)
