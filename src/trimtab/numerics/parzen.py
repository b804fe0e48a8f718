"""Parzen estimators on the unit cube. NaN marks a coordinate that is inactive."""

import math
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

    def log_densities(self, points: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """One row a point and one column a centre. A coordinate that either lacks is left out."""
        numbers = len(self.widths)
        x, mean = points[:, :numbers] / self.widths, centres[:, :numbers] / self.widths
        own = -0.5 * x * x - (np.log(self.widths) + _LOG_ROOT_TWO_PI)
        x_lacks, mean_lacks = np.isnan(x), np.isnan(mean)
        x[x_lacks] = own[x_lacks] = mean[mean_lacks] = 0.0
        # The squared distance, multiplied out, so that all pairs take one matrix product.
        logs = np.concatenate([x, own, x_lacks - 1.0], axis=1) @ (
            np.concatenate([mean, ~mean_lacks, 0.5 * mean * mean], axis=1).T
        )
        if len(self.choices):
            x, mean = points[:, numbers:], centres[:, numbers:]
            logs += (math.log(self.blur) * ~np.isnan(x)) @ ~np.isnan(mean).T
            logs += (x[:, None] == mean) @ np.log1p(self.choices * (1 - self.blur) / self.blur)
        return logs


class Mixture(NamedTuple):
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
        return self._replace(kernel=Kernel(widths * 2**doublings, choices, 1 - (1 - blur) ** (doublings + 1)))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        columns = self.centres.shape[1]
        centres = np.concatenate([self.centres, np.full((1, columns), np.nan)])
        limits = self.weights.cumsum() / (self.weights.sum() + self.prior)
        picked = limits.searchsorted(rng.random(count if self.joint else (count, columns)))
        return self.kernel.draw(centres[picked] if self.joint else centres[picked, np.arange(columns)], rng)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        if not self.joint:
            joint, alone = self._replace(joint=True), np.eye(points.shape[1], dtype=bool)
            return np.sum([joint.log_density(np.where(mask, points, np.nan)) for mask in alone], axis=0)
        logs = self.kernel.log_densities(points, self.centres)
        top = logs.max(axis=1, initial=0.0)
        # Below this limit exp underflows, and is many times slower.
        scaled = np.exp(np.maximum(logs - top[:, None], -600.0))
        total = scaled @ self.weights + self.prior * np.exp(-np.minimum(top, 600.0))
        return top + np.log(total / (self.weights.sum() + self.prior))


def spread(rows: np.ndarray) -> np.ndarray:
    """Each column's standard deviation over its active rows: 0 if there are none."""
    lacks = np.isnan(rows)
    counts = np.maximum(len(rows) - lacks.sum(axis=0), 1)
    offsets = np.where(lacks, 0.0, rows)
    offsets -= offsets.sum(axis=0) / counts
    offsets[lacks] = 0.0
    return np.sqrt((offsets * offsets).sum(axis=0) / counts)
