"""Parzen estimators on the unit cube. NaN marks a coordinate that is inactive."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

_LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class Kernel(NamedTuple):
    """A product of one factor a column. The numbers come first, and then the choices."""

    widths: np.ndarray
    """The standard deviation of each number's normal factor."""
    choices: np.ndarray
    """How many values each choice has. A value's position is the middle of its share of 0 to 1."""
    blur: float
    """The chance that a choice is drawn afresh, and not kept."""

    def draw(self, centres: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A point near each centre, clipped to the cube. It is uniform where the centre is inactive."""
        numbers, uniform = len(self.widths), rng.random(centres.shape)
        points = centres.copy()
        points[:, :numbers] += self.widths * rng.standard_normal((len(centres), numbers))
        if len(self.choices):
            points[:, numbers:][rng.random((len(centres), len(self.choices))) < self.blur] = np.nan
        return np.where(np.isnan(points), uniform, np.minimum(np.maximum(points, 0.0), 1.0))


@dataclass(frozen=True)
class Mixture:
    """A kernel at each centre, and the uniform density with the weight `prior`."""

    kernel: Kernel
    centres: np.ndarray
    weights: np.ndarray
    prior: float
    joint: bool = True
    """Otherwise each column is a mixture of its own."""

    def widened(self, doublings: int) -> "Mixture":
        if not doublings:
            return self
        widths, choices, blur = self.kernel
        return replace(self, kernel=Kernel(widths * 2**doublings, choices, 1 - (1 - blur) ** (doublings + 1)))

    def including(self, centres: np.ndarray) -> "Mixture":
        """With more centres, each of weight 1."""
        weights = np.concatenate([self.weights, np.ones(len(centres))])
        return replace(self, centres=np.concatenate([self.centres, centres]), weights=weights)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        centres, limits = self._lottery
        columns = centres.shape[1]
        picked = limits.searchsorted(rng.random(count if self.joint else (count, columns)))
        return self.kernel.draw(centres.take(picked, 0) if self.joint else centres[picked, np.arange(columns)], rng)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """A coordinate that a point or a centre lacks is left out of that pair."""
        if self.joint:
            return self._log_joint(points)
        alone = np.eye(points.shape[1], dtype=bool)
        return np.sum([self._log_joint(np.where(mask, points, np.nan)) for mask in alone], axis=0)

    def _log_joint(self, points: np.ndarray) -> np.ndarray:
        widths, choices, blur = self.kernel
        x = points[:, : len(widths)]
        active = ~np.isnan(x)
        x = np.where(active, x, 0.0)
        logs = self._coefficients @ np.concatenate([x * x, x, active], axis=1).T
        if len(choices):
            x, centres = points[:, len(widths) :], self.centres[:, len(widths) :]
            logs += ~np.isnan(centres) @ (math.log(blur) * ~np.isnan(x)).T
            logs += (centres[:, None] == x) @ np.log1p(choices * (1 - blur) / blur)
        top = logs.max(axis=0, initial=0.0)
        logs -= top
        # Further down, exp underflows and is many times slower.
        scaled = np.exp(np.maximum(logs, -600.0, out=logs), out=logs)
        return top + np.log((self.weights @ scaled + self.prior * np.exp(-np.minimum(top, 600.0))) / self._total)

    @cached_property
    def _total(self) -> float:
        return float(self.weights.sum()) + self.prior

    @cached_property
    def _lottery(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres and, for the prior, an inactive one; and where each one's share of 0 to 1 ends."""
        nowhere = np.full((1, self.centres.shape[1]), np.nan)
        return np.concatenate([self.centres, nowhere]), self.weights.cumsum() / self._total

    @cached_property
    def _coefficients(self) -> np.ndarray:
        """Those of x², x and 1 in each log normal density, so that all pairs take one matrix product."""
        widths = self.kernel.widths
        means = self.centres[:, : len(widths)]
        squared = np.where(np.isnan(means), np.nan, -0.5 / widths**2)
        linear = -2.0 * squared * means
        constant = squared * means * means - (np.log(widths) + _LOG_ROOT_TWO_PI)
        coefficients = np.concatenate([squared, linear, constant], axis=1)
        coefficients[np.isnan(coefficients)] = 0.0
        return coefficients


def spread(rows: np.ndarray) -> np.ndarray:
    """Each column's standard deviation over its active rows: 0 if there are none."""
    lacks = np.isnan(rows)
    counts = np.maximum(len(rows) - lacks.sum(axis=0), 1)
    offsets = np.where(lacks, 0.0, rows)
    offsets -= offsets.sum(axis=0) / counts
    offsets[lacks] = 0.0
    return np.sqrt((offsets * offsets).sum(axis=0) / counts)
