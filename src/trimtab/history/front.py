"""The feasible trials that no other beats in every objective."""

import numpy as np

_BATCH = 256


class Front:
    def __init__(self, objectives: int) -> None:
        self.numbers = np.empty(0, dtype=int)
        self._losses = np.empty((0, objectives))

    def offer_all(self, numbers: list[int], losses: np.ndarray) -> None:
        """In batches, each of which first loses at once all that the front so far beats."""
        for start in range(0, len(numbers), _BATCH):
            batch, rivals = losses[start : start + _BATCH], self._losses[None, -_BATCH:]
            beats = np.logical_and((rivals <= batch[:, None]).all(axis=2), (rivals < batch[:, None]).any(axis=2))
            for index in np.flatnonzero(np.count_nonzero(beats, axis=1) == 0).tolist():
                self._offer(numbers[start + index], batch[index])

    def _offer(self, number: int, losses: np.ndarray) -> None:
        no_worse, no_better = (self._losses <= losses).all(axis=1), (self._losses >= losses).all(axis=1)
        if not (no_worse & ~no_better).any():
            kept = no_worse | ~no_better
            self.numbers, self._losses = np.append(self.numbers[kept], number), np.vstack([self._losses[kept], losses])
