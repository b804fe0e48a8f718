"""The feasible trials that no other beats in every objective."""

import numpy as np


class Front:
    def __init__(self, objectives: int) -> None:
        self.numbers = np.empty(0, dtype=int)
        self._losses = np.empty((0, objectives))

    def offer(self, number: int, losses: np.ndarray) -> None:
        no_worse, no_better = (self._losses <= losses).all(axis=1), (self._losses >= losses).all(axis=1)
        if not (no_worse & ~no_better).any():
            kept = no_worse | ~no_better
            self.numbers, self._losses = np.append(self.numbers[kept], number), np.vstack([self._losses[kept], losses])
