"""One run of the `cmaes` library's optimiser in the unit cube, extended to grids, choices and missing values."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import cmaes  # type: ignore[import-untyped]
import numpy as np

from trimtab.numerics.results import BAD, Results

_LEAST_SPREAD_IN_STEPS = 0.35
_CHOICE_RATE = 0.35
_REDRAWS_A_TRIAL = 0.6
_GUESSES = 12


class Grid(NamedTuple):
    snap: Callable[[np.ndarray], np.ndarray]
    spacing: Callable[[float], float]
    """The distance between neighbouring values, around a position."""


class Gaussian:
    """The numbers. It learns from any points, not only from those that it has just drawn."""

    def __init__(self, mean: np.ndarray, sigma: float, popsize: int, grids: Mapping[int, Grid]) -> None:
        self._mean, self._grids = mean, grids
        self._optimiser = cmaes.CMA(mean, sigma, population_size=popsize)
        self._read_shape()

    def _read_shape(self) -> None:
        self.has_converged = self._optimiser.should_stop()
        # The library has no public view of its covariance, and without one no step can be judged too long.
        covariance = self._optimiser._sigma**2 * self._optimiser._C
        variances, axes = np.linalg.eigh(covariance)
        lengths = np.sqrt(np.maximum(variances, 1e-15 * variances[-1]))
        self._root, self._whitener = axes * lengths, axes / lengths
        self.has_converged |= bool(lengths[-1] < 1e-11 or variances[0] < 1e-14 * variances[-1])
        # A coordinate on a grid is stretched to reach the next value now and then, or it would freeze.
        self._stretch = np.ones(len(lengths))
        for column, grid in self._grids.items():
            least = _LEAST_SPREAD_IN_STEPS * grid.spacing(self._mean[column])
            self._stretch[column] = max(least / np.sqrt(covariance[column, column]), 1.0)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return self._mean + self._stretch * (self._root @ rng.standard_normal(len(self._mean)))

    def learn(self, rows: np.ndarray, rng: np.random.Generator) -> None:
        """`rows` are one generation, best first."""
        steps, dimensions = self._steps(rows, rng), len(self._mean)
        # A queued, late or emboldened trial may lie far out, and would blow the step size up (Hansen's injection).
        longest = dimensions**0.5 + 2 * dimensions / (dimensions + 2)
        steps *= longest / np.maximum(np.linalg.norm(steps @ self._whitener, axis=1, keepdims=True), longest)
        before = self._optimiser.mean.copy()
        self._optimiser.tell([(before + step, rank) for rank, step in enumerate(steps)])
        self._mean = (self._mean + self._stretch * (self._optimiser.mean - before)).clip(0.0, 1.0)
        self._read_shape()

    def _steps(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The draws behind these rows. What rounding or a condition has hidden is guessed, given the rest.

        Rounded values would make the spread collapse, since they are all alike once it is below one step.
        """
        hidden = np.isnan(rows)
        steps = np.where(hidden, 0.0, (rows - self._mean) / self._stretch)
        precision = self._whitener @ self._whitener.T
        for column in sorted({*self._grids, *np.flatnonzero(hidden.any(axis=0)).tolist()}):
            own = precision[column, column]
            expected = steps[:, column] - steps @ precision[column] / own
            guesses = expected[:, None] + rng.standard_normal((len(rows), _GUESSES)) / own**0.5
            fits = np.broadcast_to(hidden[:, [column]], guesses.shape)
            if column in self._grids:
                units = (self._mean[column] + self._stretch[column] * guesses).clip(0.0, 1.0)
                snapped = self._grids[column].snap(units.ravel()).reshape(units.shape)
                fits = fits | (np.abs(snapped - rows[:, [column]]) < 1e-12)
            found = fits.any(axis=1)
            steps[found, column] = guesses[found, fits.argmax(axis=1)[found]]
        return steps


class Odds:
    """The choices. Their odds move towards the better half of each generation, and never reach zero."""

    def __init__(self, sizes: list[int], start: np.ndarray, dimensions: int) -> None:
        self._odds = [np.full(size, 1 / size) for size in sizes]
        self._margin = min(_REDRAWS_A_TRIAL / dimensions, 0.2)
        for odds, unit in zip(self._odds, start, strict=True):
            self._shift(odds, np.array([unit]), np.ones(1))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        units = np.empty(len(self._odds))
        for column, odds in enumerate(self._odds):
            edges = np.cumsum((1 - self._margin) * odds + self._margin / len(odds))
            units[column] = (np.searchsorted(edges, rng.random() * edges[-1]) + 0.5) / len(odds)
        return units

    def learn(self, rows: np.ndarray) -> None:
        weights = np.log((len(rows) + 1) / 2 / np.arange(1, len(rows) // 2 + 1))
        for odds, units in zip(self._odds, rows[: len(weights)].T, strict=True):
            self._shift(odds, units, weights / weights.sum())

    @staticmethod
    def _shift(odds: np.ndarray, units: np.ndarray, weights: np.ndarray) -> None:
        known = ~np.isnan(units)
        odds *= 1 - _CHOICE_RATE * weights[known].sum()
        np.add.at(odds, (units[known] * len(odds)).astype(int), _CHOICE_RATE * weights[known])


class Run:
    """From one start until it converges or stalls."""

    def __init__(
        self, start: np.ndarray, sigma: float, popsize: int, choices: Mapping[int, int], grids: Mapping[int, Grid]
    ) -> None:
        """`choices` gives the size of each column that is one. A column's `start` may be NaN, for no preference."""
        self.popsize, self._dimensions = popsize, len(start)
        self._choices = list(choices)
        self._numbers = [column for column in range(len(start)) if column not in choices]
        self._odds = Odds(list(choices.values()), start[self._choices], len(start))
        own_grids = {index: grids[column] for index, column in enumerate(self._numbers) if column in grids}
        mean = np.nan_to_num(start[self._numbers], nan=0.5)
        self._gaussian = Gaussian(mean, sigma, popsize, own_grids) if self._numbers else None
        self._record, self._stalled = (BAD, np.inf), 0
        self._patience = 20 + 30 * len(start) / popsize

    @property
    def is_over(self) -> bool:
        return self._stalled > self._patience or (self._gaussian is not None and self._gaussian.has_converged)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        units = np.empty(self._dimensions)
        units[self._choices] = self._odds.draw(rng)
        if self._gaussian is not None:
            units[self._numbers] = self._gaussian.draw(rng)
        return units

    def learn(self, generation: Results, rng: np.random.Generator) -> None:
        ranked = generation.ranked()
        # The runner-up, because one lucky trial may stay unbeaten while the run makes steady progress.
        self._stalled = 0 if ranked.score(1) < self._record else self._stalled + 1
        self._record = min(self._record, ranked.score(1))
        self._odds.learn(ranked.rows[:, self._choices])
        if self._gaussian is not None and not self._gaussian.has_converged:
            self._gaussian.learn(ranked.rows[:, self._numbers], rng)
