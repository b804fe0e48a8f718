"""Finds high scores in the unit cube by mutation, which copes with steps, choices and conditions alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_PARENTS = 6
_STEP_LENGTHS = np.geomspace(0.01, 1.5, 16)[:, None]


@dataclass(frozen=True)
class Region:
    """A box to search. A side of no width holds its coordinate fixed."""

    low: np.ndarray
    high: np.ndarray
    sizes: np.ndarray
    """How many values each coordinate has from 0 to 1."""
    is_choice: np.ndarray

    def clip(self, units: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(units, self.low), self.high)

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self.low + rng.random((count, len(self.low))) * (self.high - self.low)

    def mutate(self, rng: np.random.Generator, parents: np.ndarray, count: int, reach: float) -> np.ndarray:
        """Children that differ in one, two, half or all of their coordinates, by up to about `reach`."""
        rows, dimensions = np.arange(count), len(self.low)
        children = parents[rng.integers(len(parents), size=count)]
        rate = np.array([1 / dimensions, 2 / dimensions, 0.5, 1.0])[rows % 4, None]
        luck = rng.random((count, dimensions))
        luck[rows, rng.integers(dimensions, size=count)] = 0.0
        spread = np.maximum(reach * 16.0 ** -rng.random((count, 1)) * (self.high - self.low), 0.6 / self.sizes)
        moved = children + spread * rng.standard_normal((count, dimensions))
        if self.is_choice.any():
            moved = np.where(self.is_choice, rng.random((count, dimensions)), moved)
            rate = np.where(self.is_choice, np.minimum(rate, 1.5 / dimensions), rate)
        return self.clip(np.where(luck < rate, moved, children))


def ranked_candidates(
    score: Callable[[np.ndarray], np.ndarray],
    region: Region,
    anchors: np.ndarray,
    rng: np.random.Generator,
    batch: int,
    climbs: int,
) -> np.ndarray:
    """Every candidate tried, best first. The search starts at random and around `anchors`."""
    candidates = np.vstack([region.draw(rng, batch), region.mutate(rng, anchors, 2 * batch, 0.5)])
    scores = score(candidates)
    for round_ in range(2 + climbs):
        leaders = candidates[np.argsort(-scores)[:_PARENTS]]
        more = region.mutate(rng, leaders, batch, 0.3) if round_ < 2 else _uphill(score, region, leaders[0])
        candidates, scores = np.vstack([candidates, more]), np.concatenate([scores, score(more)])
    return candidates[np.argsort(-scores, kind="stable")]


def _uphill(score: Callable[[np.ndarray], np.ndarray], region: Region, start: np.ndarray) -> np.ndarray:
    """Points along the gradient. With many coordinates, chance alone finds no good direction."""
    width = np.where(region.is_choice, 0.0, region.high - region.low)
    nudges = np.where(width > 0, np.maximum(1e-3 * width, 1.0 / region.sizes), 0.0)
    nudges = np.where(start + nudges > region.high, -nudges, nudges)
    scores = score(region.clip(np.vstack([start, start + np.diag(nudges)])))
    gradient = (scores[1:] - scores[0]) * width / np.where(nudges == 0, 1.0, nudges)
    gradient[((start <= region.low) & (gradient < 0)) | ((start >= region.high) & (gradient > 0))] = 0.0
    return region.clip(start + _STEP_LENGTHS * width * gradient / (np.linalg.norm(gradient) or 1.0))
