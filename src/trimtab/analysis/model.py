"""The surrogate that analysis questions in place of the objective."""

import numpy as np

from trimtab.analysis.observations import Observations
from trimtab.numerics import gp
from trimtab.space.encoding import Features

_MOST_FOR_LENGTH_SCALES = 200
_ROWS_AT_ONCE = 512


class _OpenMinded(gp.Geometry):
    """A sampler must not write a parameter off early. Analysis has to be able to."""

    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        means, stds = super().prior()
        stds[: len(self.group_is_choice)] = 1.8
        return means, stds


class Model:
    """A Gaussian process over positions in a space. `targets` has mean 0 and variance 1."""

    def __init__(self, seen: Observations, targets: np.ndarray, slack: np.ndarray, steps: int = 10) -> None:
        """`slack` is the variance by which each target may be missed, beyond the noise of all."""
        self.encoding, dimensions = seen.encoding, seen.rows.shape[1]
        self._features = features = Features(seen.encoding, seen.rows, np.zeros(dimensions), np.ones(dimensions))
        geometry = _OpenMinded(features.groups, features.group_is_choice, features.numbers)
        x, some = features(seen.rows), slice(None, None, -(-len(targets) // _MOST_FOR_LENGTH_SCALES))
        theta = gp.Evidence(geometry, x[some], targets[some], slack[some]).improve(geometry.prior()[0], steps)
        self.posterior = gp.Posterior(geometry, theta, x, targets, slack)

    def _at(self, units: np.ndarray) -> np.ndarray:
        return self._features(self.encoding.legalise(units))

    def _pieces(self, units: np.ndarray) -> list[np.ndarray]:
        return np.array_split(self._at(units), -(-len(units) // _ROWS_AT_ONCE))

    def mean(self, units: np.ndarray) -> np.ndarray:
        return np.concatenate([self.posterior.mean(x) for x in self._pieces(units)])

    def optimism(self, units: np.ndarray, doubt: float) -> np.ndarray:
        """The mean, less that many standard deviations."""
        return np.concatenate([mean - doubt * std for mean, std in map(self.posterior.predict, self._pieces(units))])

    def joint(self, units: np.ndarray, snap: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The means and the covariance. Without `snap`, positions may lie off the grid or outside the space."""
        x = (
            self._at(units)
            if snap
            else self._features(np.where(np.isnan(self.encoding.legalise(units)), np.nan, units))
        )
        return self.posterior.mean(x), self.posterior.covariance(x)

    def changes(self, before: np.ndarray, after: np.ndarray, snap: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the change from each row to its partner."""
        means, covariance = self.joint(np.vstack([before, after]), snap)
        count, variances = len(before), covariance.diagonal()
        spread = variances[:count] + variances[count:] - 2 * covariance.diagonal(count)
        return means[count:] - means[:count], np.maximum(spread, 1e-12)
