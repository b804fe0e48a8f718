"""The chance that more trials will gain anything that matters."""

import math
from collections.abc import Sequence

import numpy as np

from trimtab.history import Ending, History

_FIRST_RESULTS = 10
_SHARE_THAT_MATTERS = 0.01
_LEADERS = 10
# A gamma prior on the rate of gains. Its constants were fitted to tuning runs of three samplers.
_SHAPE, _EXPOSURE, _HALVING_SPREAD, _LEAST_ROOM = 1.5, 0.4, 0.5, 0.2


class Gains:
    """Follows one history, and looks at each trial once.

    A gain is a feasible result that beats each earlier gain by more than `min_gain`, in some objective. Small steps
    therefore add up to one. By default `min_gain` is 1% of the way from the median of the first results to the best.
    """

    def __init__(self, min_gain: float | Sequence[float] | None) -> None:
        self._given = None if min_gain is None else np.array(min_gain, dtype=float, ndmin=1)
        self._first: list[np.ndarray] = []
        self._typical = self._best = np.full(1, np.inf)
        self._records = np.empty((0, 1))
        self._seen = self._round = 0
        self.trials = 0
        """How many have been judged since the user last set the space."""
        self.latest = 0
        """How many of those it took to make the latest gain."""

    @property
    def min_gain(self) -> np.ndarray:
        return _SHARE_THAT_MATTERS * (self._typical - self._best) if self._given is None else self._given

    def catch_up(self, history: History) -> None:
        if self._given is not None and len(self._given) not in (1, len(history.directions)):
            raise ValueError(f"min_gain has {len(self._given)} values, for {len(history.directions)} objectives")
        start = next((one.first_number for one in reversed(history.rounds) if not one.automatic), 0)
        if start != self._round:
            self._round, self.trials, self.latest = start, 0, 0
        numbers, self._seen = history.judged[self._seen :], len(history.judged)
        for number, losses in zip(numbers, history.objectives(numbers), strict=True):
            self.trials += number >= start
            is_result = history.endings[number] is Ending.COMPLETE and history.violation(number) == 0
            if is_result and np.isfinite(losses).all() and self._is_gain(losses):
                self.latest = self.trials

    def _is_gain(self, losses: np.ndarray) -> bool:
        if len(self._first) < _FIRST_RESULTS:
            self._first.append(losses)
            self._typical = np.median(self._first, axis=0)
        self._best = np.minimum(self._best, losses)
        if (losses >= self._records - self.min_gain).all(axis=1).any():
            return False
        self._records = np.array([*self._records[(self._records < losses).any(axis=1)], losses])
        return True

    def chance(self, history: History, horizon: int) -> float:
        """Of a gain within `horizon` more trials.

        Gains thin out as a search goes on: at trial n they come at some rate over n, as records do among random
        draws. The longer since the last one, the lower that rate is likely to be.
        """
        if not self._first or not self.trials:
            return 1.0
        exposure = _EXPOSURE + math.log(self.trials / max(self.latest, 1))
        return 1 - (exposure / (exposure + math.log1p(horizon / self.trials))) ** (_SHAPE * self._room(history))

    def _room(self, history: History) -> float:
        """Below 1 where the best results lie closer together than a gain, so that a new best would be a small one."""
        least = float(self.min_gain[0])
        if history.best is None or not least or len(history.leaders) < _LEADERS or self._round:
            return 1.0
        spread = history.leaders[_LEADERS - 1][0] - history.leaders[0][0]
        return max(1 / (1 + _HALVING_SPREAD * least / spread) if spread else 0.0, _LEAST_ROOM)
