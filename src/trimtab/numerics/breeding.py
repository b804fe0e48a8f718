"""A steady-state genetic algorithm in the unit cube, for one objective or several."""

from dataclasses import dataclass

import numpy as np

from trimtab.numerics.pareto import is_on_front
from trimtab.numerics.results import BAD, Results

_TOURNAMENT_SHARE = 0.35
_LONGEST_DIFFERENCE = 1.2
_MUTATIONS_A_CHILD = 1.3
_WIDEST_SPREAD, _NARROWEST_SPREAD = 0.4, 0.05
_REDRAW_PROB = 0.1


class Population:
    """The best results so far: by front and then by crowding, where there are several objectives."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._batch = max(size // 5, 1)  # ranking once a batch keeps a replay short
        self._survivors: Results | None = None
        self._newcomers: Results | None = None

    def absorb(self, results: Results) -> None:
        waiting = results.after(self._newcomers)
        while waiting.size >= self._batch:
            self._survivors = self._best_with(waiting.take(slice(self._batch)))
            waiting = waiting.take(slice(self._batch, None))
        self._newcomers = waiting

    def _best_with(self, newcomers: Results) -> Results:
        return newcomers.after(self._survivors).ranked().take(slice(self._size))

    def members(self) -> Results | None:
        """Best first, and without failures. None if that leaves nothing."""
        if self._newcomers is None:
            return None
        best = self._best_with(self._newcomers)
        return best.take(best.shortfalls < BAD) if best.shortfalls[0] < BAD else None


@dataclass(frozen=True)
class Breeder:
    sizes: np.ndarray
    """How many values each coordinate has."""
    is_choice: np.ndarray
    mutation_prob: float | None = None
    crossover_prob: float = 0.9
    swapping_prob: float = 0.5

    def child(self, members: Results, rng: np.random.Generator, boldness: float) -> np.ndarray:
        """`members` are best first."""
        dimensions = members.rows.shape[1]
        first, second = _parents(members, rng)
        child = first
        if rng.random() < self.crossover_prob:
            child = np.where(rng.random(dimensions) < self.swapping_prob, second, first)
            # A difference between two members has the scale and the direction of the valley that they lie in.
            better, worse = members.rows[np.sort(rng.integers(members.size, size=2))]
            shift = _LONGEST_DIFFERENCE * rng.random() * np.nan_to_num(better - worse)
            child = child + np.where(self.is_choice, 0.0, shift)
        if np.isnan(child).any():  # a mutation may switch these on: they come from the best member that has them
            donated = members.rows[np.isnan(members.rows).argmin(axis=0), np.arange(dimensions)]
            child = np.where(np.isnan(child), donated, child)
        active = ~np.isnan(first) & (self.sizes > 1)
        rate = _MUTATIONS_A_CHILD / max(int(active.sum()), 2) if self.mutation_prob is None else self.mutation_prob
        return self.mutated(child, rng.random(len(child)) < rate + boldness / 2, rng, boldness)

    def mutated(self, row: np.ndarray, where: np.ndarray, rng: np.random.Generator, boldness: float) -> np.ndarray:
        """Numbers move by steps of many sizes, and choices are drawn again. So is whatever is NaN."""
        scale, luck, fresh = rng.random((3, len(row)))
        spread = np.maximum(_WIDEST_SPREAD * (_NARROWEST_SPREAD / _WIDEST_SPREAD) ** scale, 0.7 / self.sizes)
        moved = row + spread * rng.standard_normal(len(row))
        moved = np.where(self.is_choice | (luck < _REDRAW_PROB + boldness / 2), fresh, moved)
        return np.where(np.isnan(row), fresh, np.where(where, moved, row))


def _parents(members: Results, rng: np.random.Generator) -> np.ndarray:
    """Two tournament winners. Tournaments grow with the population, so that a large one is not slow to improve."""
    winners = rng.integers(members.size, size=(2, max(round(_TOURNAMENT_SHARE * members.size), 2))).min(axis=1)
    if members.losses.shape[1] > 1 and (front := is_on_front(members.losses[members.shortfalls == 0]).sum()):
        # On the front a pair competes, or its ends would win every time.
        winners = np.where(winners < front, rng.integers(front, size=(2, 2)).min(axis=1), winners)
    return members.rows[winners]
