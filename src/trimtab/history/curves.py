"""A trial's reports as a curve, and how the curves of a study relate to what its objective returns."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from trimtab.history.history import History

LARGEST = 1e100
"""Anything larger counts as this, which leaves room for arithmetic."""


class Reading(Enum):
    """What stands for a trial's result so far."""

    LATEST = "latest"
    BEST = "best"
    MEAN = "mean"
    """As over folds or test cases, which may come in any order."""


class Curve(NamedTuple):
    times: np.ndarray
    """Each finite report's step plus 1, in the order of reporting."""
    losses: np.ndarray
    """Oriented by the study's direction, whether or not that suits the reported metric."""
    last_gap: int
    """The time of the last report that was not finite, or 0."""
    is_in_order: bool

    @classmethod
    def of(cls, history: History, number: int) -> "Curve":
        reports = history.reports.get(number, {})
        steps, values, last_gap = list(reports), list(reports.values()), 0
        times, losses = np.array(steps, dtype=float) + 1.0, np.array(values) * history.directions[0].sign
        if not sum(map(abs, values)) <= LARGEST:
            finite = np.isfinite(losses)
            last_gap = int(times[~finite].max(initial=0))
            times, losses = times[finite], losses[finite].clip(-LARGEST, LARGEST)
        return cls(times, losses, last_gap, steps == sorted(steps))

    def read(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """Ascending times, and the result so far at each."""
        if reading is Reading.MEAN:
            counts = np.arange(1.0, len(self.times) + 1)
            return counts, self.losses.cumsum() / counts
        order = slice(None) if self.is_in_order else self.times.argsort()
        losses = self.losses[order]
        return self.times[order], np.minimum.accumulate(losses) if reading is Reading.BEST else losses


def reading_of(curves: Sequence[Curve], losses: Sequence[float]) -> tuple[Reading, bool]:
    """How these whole curves lead to their final losses, and whether they are of the same metric."""
    pairs = list(zip(curves, losses, strict=True))
    if all(_is_close(curve.losses.min(), loss) for curve, loss in pairs):
        return Reading.BEST, True
    if all(_is_close(curve.losses.mean(), loss) for curve, loss in pairs):
        return Reading.MEAN, True
    if 2 * sum(curve.is_in_order for curve in curves) < len(curves):
        return Reading.MEAN, False
    return Reading.LATEST, sum(_ends_near(curve.losses, loss) for curve, loss in pairs) >= 0.75 * len(pairs)


def _is_close(value: float, loss: float) -> bool:
    return abs(value - loss) <= 1e-6 * abs(loss)


def _ends_near(values: np.ndarray, loss: float) -> bool:
    """A curve that worsens may be of an opposite metric that happens to end nearby, so it must end nearer."""
    tail = values[len(values) // 4 :] if values[-1] < values[0] else values[-4:]
    return _is_close(values[-1], loss) or bool(abs(values[-1] - loss) <= np.ptp(tail))
