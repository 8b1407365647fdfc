"""How a budget of seconds is shared out among the trials, further trials, the refit and the report."""

import time
from dataclasses import dataclass, field

from thetalab.search.batches import Deadline

# The shares of a budget by which the effort's own trials, and then the refit, must be over.
_TRIALS, _REFIT = 0.45, 0.8
# Of the further candidates, about this many end up with weight, and so are refitted.
_FURTHER_REFITTED = 6


@dataclass
class Budget:
    trials: Deadline = field(default_factory=Deadline)
    refit: Deadline = field(default_factory=Deadline)
    began: float = field(default_factory=time.time)

    @classmethod
    def of(cls, seconds: float | None, started: float) -> "Budget":
        """For a search that began at `started`, and has just read its table."""
        if seconds is None:
            return cls()
        # Explaining and reporting come last, and on a long table take half as long again as reading did.
        latest = seconds - 1.5 * (time.time() - started)
        trials, refit = (Deadline(started + min(share * seconds, latest)) for share in (_TRIALS, _REFIT))
        return cls(trials, refit)

    def left_after(self, refit_seconds: float) -> Deadline | None:
        """The time until a refit of this length must start, if there is any."""
        if self.refit.moment is None or self.refit.moment - refit_seconds < time.time():
            return None
        return Deadline(self.refit.moment - refit_seconds)


def refit_seconds(own: float, further: float, further_count: int, work: float) -> float:
    """From the seconds that the effort's trials and the further ones took. A refit is `work` trials' work."""
    return work * (own + further * min(1, _FURTHER_REFITTED / max(further_count, 1)))
