"""One model with its own preprocessing. A predictor averages one or more of these."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.shared_frame import MOST_SHARED_ROWS, blocks_of
from thetalab.models import Model
from thetalab.postprocess import TargetScale

_CELLS_PER_BLOCK, _FEWEST_ROWS_PER_BLOCK = 2_000_000, 1000


@stored
@dataclass(frozen=True)
class Member:
    name: str
    """The model's name, such as `logistic`."""
    preprocessor: Preprocessor
    model: Model
    target_scale: TargetScale | None = None
    weight: float = 1.0
    fold: int | None = None
    """In an average of fold models, the fold whose rows this one did not learn from."""

    @property
    def rows_per_block(self) -> int:
        """How many rows it predicts at once, so that memory does not grow with the table."""
        width = max(1, len(self.preprocessor.scaler.centre))
        return min(max(_FEWEST_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // width), MOST_SHARED_ROWS)

    def outputs(self, frame: pd.DataFrame) -> Floats:
        """Values or probabilities for rows that are typed as in training."""
        if len(frame) > self.rows_per_block:
            return np.vstack([self.outputs(block) for block in blocks_of(frame, self.rows_per_block)])
        return self.in_target_units(self.model.predict(self.preprocessor.transform(frame)))

    def in_target_units(self, outputs: Floats) -> Floats:
        outputs = np.asarray(outputs, np.float64)
        return self.target_scale.back(outputs) if self.target_scale else outputs
