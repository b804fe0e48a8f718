"""A particle swarm in the unit cube, whose particles move one at a time."""

from dataclasses import dataclass

import numpy as np

from trimtab.numerics.breeding import Breeder
from trimtab.numerics.results import BAD, Results

_MUTATIONS_A_MOVE = 0.8
Score = tuple[float, float]
_WORST: Score = BAD, -np.inf


@dataclass
class _Particle:
    position: np.ndarray
    velocity: np.ndarray
    best: np.ndarray
    best_score: Score = _WORST


class Swarm:
    """Trials take turns among the particles. A particle's velocity is its last move, so results say it all."""

    def __init__(self, mutator: Breeder, size: int, inertia: float, cognitive: float, social: float) -> None:
        self._mutator, self._size = mutator, size
        self._inertia, self._cognitive, self._social = inertia, cognitive, social
        self._particles: dict[int, _Particle] = {}
        self._best = np.full(len(mutator.sizes), np.nan)
        self._best_score = _WORST

    def absorb(self, results: Results) -> None:
        for index, (number, row) in enumerate(zip(results.numbers.tolist(), results.rows, strict=True)):
            unknown = np.full(len(row), np.nan)
            particle = self._particles.setdefault(number % self._size, _Particle(unknown, unknown, unknown))
            particle.velocity = _way(particle.position, row)
            particle.position = _updated(particle.position, row)
            score = results.score(index)
            if score < particle.best_score:
                particle.best, particle.best_score = _updated(particle.best, row), score
            if score < self._best_score:
                self._best, self._best_score = _updated(self._best, row), score

    def is_placed(self, number: int) -> bool:
        """Whether that trial's particle has a position, and a best one to move towards."""
        return number % self._size in self._particles and self._best_score < _WORST

    def move(self, number: int, rng: np.random.Generator, boldness: float) -> np.ndarray:
        particle = self._particles[number % self._size]
        here = _updated(self._best, particle.position)
        own, shared, pick, luck = rng.random((4, len(here)))
        moved = (
            here
            + self._inertia * particle.velocity
            + self._cognitive * own * _way(here, particle.best)
            + self._social * shared * _way(here, self._best)
        )
        # Nothing lies between two choices, so the three pulls become the odds of staying or jumping.
        pick *= self._inertia + self._cognitive + self._social
        chosen = np.where(pick < self._social, self._best, particle.best)
        chosen = np.where(pick < self._social + self._cognitive, _updated(here, chosen), here)
        moved = np.where(self._mutator.is_choice, chosen, moved)
        # Without some turbulence, a swarm that has gathered never moves again.
        rate = _MUTATIONS_A_MOVE / max(len(here), 2) + boldness / 2
        return self._mutator.mutated(moved, luck < rate, rng, boldness)


def _way(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    way = end - start
    return np.where(np.isnan(way), 0.0, way)


def _updated(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """An inactive parameter keeps its last value."""
    return np.where(np.isnan(new), old, new)
