"""Finished trials as arrays, for methods that only compare them."""

from typing import NamedTuple

import numpy as np

from trimtab.numerics.pareto import best_first

# Shortfalls of trials outside the space, and without a result. The logarithm of any violation is below them all.
OUTSIDE, PRUNED, BAD = 1000.0, 2000.0, 3000.0


class Results(NamedTuple):
    numbers: np.ndarray
    rows: np.ndarray
    """Positions from 0 to 1, and NaN where a trial has no value."""
    losses: np.ndarray
    """One column an objective."""
    shortfalls: np.ndarray
    """0 for a feasible trial with a result or a forecast of one. A smaller shortfall is better, whatever the losses."""

    @property
    def size(self) -> int:
        return len(self.numbers)

    def take(self, which: slice | np.ndarray) -> "Results":
        return Results(*(column[which] for column in self))

    def after(self, earlier: "Results | None") -> "Results":
        return self if earlier is None else Results(*map(np.concatenate, zip(earlier, self, strict=True)))

    def ranked(self) -> "Results":
        return self.take(best_first(self.losses, self.shortfalls))

    def score(self, index: int) -> tuple[float, float]:
        """For one objective: lower is better, in the order of `ranked`."""
        return float(self.shortfalls[index]), float(self.losses[index, 0])
