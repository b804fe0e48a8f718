"""Finished trials as arrays, and a bounded selection of them that adaptive sampling has not skewed."""

import numbers
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trimtab.history import Ending, History
from trimtab.history.rows import encode, is_inside
from trimtab.space import Space
from trimtab.space.declare import nearest_hint
from trimtab.space.encoding import Encoding

_MOST_COMPARED = 4000
_CLUSTER = 0.03  # a mean squared distance


class Observations(NamedTuple):
    encoding: Encoding
    numbers: np.ndarray
    rows: np.ndarray
    losses: np.ndarray
    """Lower is better. NaN where a trial failed, was pruned or missed a constraint."""

    def take(self, which: np.ndarray) -> "Observations":
        return Observations(self.encoding, self.numbers[which], self.rows[which], self.losses[which])

    @property
    def best_first(self) -> np.ndarray:
        """Indices: of the trials inside the space, then of those outside, then of those without a loss."""
        return np.lexsort((self.losses, ~is_inside(self.rows), np.isnan(self.losses)))

    @property
    def is_flat(self) -> bool:
        """Whether all trials ended alike."""
        return len(np.unique(self.losses)) < 2

    def near(self) -> "Observations":
        """Without the trials so far outside the space that they say nothing about it."""
        is_far = np.where(self.encoding.is_choice, False, np.abs(self.rows - 0.5) > 1.2)
        return self.take(np.flatnonzero(~is_far.any(axis=1)))

    def sparseness(self) -> np.ndarray:
        """Weights under which a cluster of trials counts about as much as one."""
        rows = np.nan_to_num(self.rows, nan=0.5)
        squares = np.einsum("ij,ij->i", rows, rows)
        distances = (squares[:, None] + squares - 2 * rows @ rows.T) / rows.shape[1]
        return 1 / np.exp(-distances / _CLUSTER).sum(axis=1)

    def thinned(self, size: int, share_of_good: float = 0.0) -> "Observations":
        """Trials far from each other. That share of them is taken from among the best."""
        if len(self.numbers) <= size:
            return self
        ranking, wanted = self.best_first[: np.isfinite(self.losses).sum()], int(size * share_of_good)
        in_order = np.argsort(self.numbers)
        chosen = [*ranking[: wanted // 3]]
        chosen += self._far_apart(ranking[len(chosen) : max(len(ranking) // 8, wanted)], wanted - len(chosen))
        chosen += self._far_apart(in_order[~np.isin(in_order, chosen)], size - len(chosen))
        return self.take(np.array(chosen))

    def _far_apart(self, among: np.ndarray, count: int) -> list[int]:
        if len(among) > _MOST_COMPARED:  # early trials are the most varied, so they are taken more densely
            spacing = np.linspace(0.0, 1.0, _MOST_COMPARED, endpoint=False) ** 2 * (len(among) - _MOST_COMPARED)
            among = among[np.arange(_MOST_COMPARED) + spacing.astype(int)]
        rows = np.nan_to_num(self.rows[among], nan=0.5).astype(np.float32)
        squares, gaps = np.einsum("ij,ij->i", rows, rows), np.full(len(among), np.inf)
        chosen = []
        for _ in range(min(count, len(among))):
            chosen.append(index := int(gaps.argmax()))
            gaps = np.minimum(gaps, squares - 2 * rows @ rows[index] + squares[index])
            gaps[index] = -np.inf
        return among[chosen].tolist()


def objective_index(history: History, objective: int | str) -> int:
    count = len(history.directions)
    if isinstance(objective, str):
        names = {
            name: i for key in ("metrics", "metric_names") for i, name in enumerate(history.settings.get(key) or ())
        }
        if objective not in names:
            raise ValueError(f"The study has no objective named {objective!r}.{nearest_hint(objective, names)}")
        return names[objective]
    if not isinstance(objective, numbers.Integral) or not 0 <= objective < count:
        raise ValueError(f"objective must be a metric's name, or an index from 0 to {count - 1}, not {objective!r}")
    return int(objective)


def complete_numbers(history: History) -> list[int]:
    return [number for number in history.judged if history.endings[number] is Ending.COMPLETE]


def observed(history: History, space: Space, trials: Sequence[int], losses: np.ndarray) -> Observations:
    encoding = Encoding(space)
    return Observations(encoding, np.array(trials, dtype=int), encode(encoding, history, trials), losses)


def outcomes(history: History, space: Space, objective: int) -> Observations:
    """Every judged trial. An infinitely good result counts as the best finite one."""
    trials = history.judged
    losses = history.objectives(trials)[:, objective]
    losses = np.maximum(losses, losses[np.isfinite(losses)].min(initial=np.inf))
    usable = np.isfinite(losses) & (history.violations(trials) == 0)
    return observed(history, space, trials, np.where(usable, losses, np.nan))
