"""The best trials of a study, kept up to date at a bounded cost a trial."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from trimtab.history import History
from trimtab.numerics.pareto import best_first
from trimtab.samplers.unfinished import comparable

ELITE = 100
_BLOCK = 16
_BEST_OF_A_BRANCH = 10


@dataclass
class Branch:
    """The trials that had the same parameters."""

    trials: int = 0
    leaders: list[tuple[float, int]] = field(default_factory=list)


class Standings:
    """A cache for one history. What it answers does not depend on when it was asked before."""

    def __init__(self) -> None:
        self._elite: list[int] = []
        self._in_elite = 0
        self._branches: dict[frozenset[str], Branch] = {}
        self._in_branches = 0

    def contenders(self, history: History, trials: int, also: Sequence[int] = ()) -> list[int]:
        """The best of the first `trials` to finish, and those in `also`, best first. `trials` must never fall."""
        while self._in_elite + _BLOCK <= trials:
            block = history.judged[self._in_elite : self._in_elite + _BLOCK]
            self._elite, self._in_elite = ranked(history, self._elite + block)[:ELITE], self._in_elite + _BLOCK
        return ranked(history, list(dict.fromkeys([*self._elite, *history.judged[self._in_elite : trials], *also])))

    def branches(self, history: History) -> list[Branch]:
        """Each branch that has a feasible result, with its best by the first objective."""
        new = [number for number in history.judged[self._in_branches :] if math.isfinite(history.losses[number])]
        for number, violation in zip(new, history.violations(new), strict=True):
            if violation <= 0:
                branch = self._branches.setdefault(frozenset(history.layouts[number].names), Branch())
                branch.trials += 1
                bisect.insort(branch.leaders, (history.losses[number], number))
                del branch.leaders[_BEST_OF_A_BRANCH:]
        self._in_branches = len(history.judged)
        return list(self._branches.values())


def ranked(history: History, numbers: list[int]) -> list[int]:
    """Best first, without those that failed or showed nothing."""
    losses, shortfalls = comparable(history, numbers)
    usable = (losses < np.inf).all(axis=1)
    return np.array(numbers, dtype=np.intp)[usable][best_first(losses[usable], shortfalls[usable])].tolist()
