"""Gaussian process regression for coordinates centred on 0 and targets of unit variance.

The kernel is a Matérn 3/2 with a length scale for each group of coordinates, plus trends in each
coordinate alone: a slope, a curve, and a curvature that all share. A few trials are enough to fit the
trends, and they carry what those trials showed to places where no trial has been.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

# The normal priors on the logs of the variances: slopes, curves, shared curvature, Matérn, noise.
_VARIANCE_MEANS = np.array([0.7, -0.7, -2.5, 0.0, -4.0])
_VARIANCE_STDS = np.array([1.2, 1.2, 2.0, 1.0, 2.0])
_NUMBER_SCALE = 0.42  # times the root of the dimension, as distances grow that way
_CHOICE_SCALE = 2.0
_SCALE_STD = 0.7
_LOG_LIMITS = -13.0, 7.0


class Geometry(NamedTuple):
    """What the coordinates mean."""

    groups: np.ndarray
    """The index of each coordinate's length scale."""
    group_is_choice: np.ndarray
    numbers: int
    """This many coordinates come first and are numbers. The rest mark choices."""

    def prior(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations of the log length scales, and then of the log variances."""
        count = len(self.group_is_choice)
        scales = np.log(np.where(self.group_is_choice, _CHOICE_SCALE, _NUMBER_SCALE * count**0.5))
        return np.concatenate([scales, _VARIANCE_MEANS]), np.concatenate([np.full(count, _SCALE_STD), _VARIANCE_STDS])

    def trends(self, x: np.ndarray) -> list[np.ndarray]:
        """The basis functions of each trend, scaled so that a trend's variance is about 1 in any dimension."""
        weight = len(self.group_is_choice) ** -0.5
        numbers = x[:, : self.numbers]
        squares = numbers * numbers
        parabolas = (squares - 1 / 12) * (10.0 * weight)
        cubics = numbers * (squares - 0.15) * (13.0 * weight)  # Legendre's, so independent of the slopes
        slopes = x * np.where(np.arange(x.shape[1]) < self.numbers, 3.5 * weight, 0.8 * weight)
        return [slopes, np.hstack([parabolas, cubics]), parabolas.sum(axis=1, keepdims=True)]


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """√5 times the distance between each row of `a` and each of `b`."""
    squared = a @ (-10.0 * b.T)
    squared += 5.0 * np.einsum("ij,ij->i", a, a)[:, None]
    squared += 5.0 * np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.abs(squared, out=squared), out=squared)


def _matern(a: np.ndarray, b: np.ndarray, variance: float) -> tuple[np.ndarray, np.ndarray]:
    """The kernel, and its exponential factor."""
    r = _distances(a, b)
    decay = np.subtract(np.log(variance), r)
    np.exp(decay, out=decay)
    r += 1.0
    r *= decay
    return r, decay


def _inverse_root(kernel: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The inverse of the lower Cholesky factor of the kernel with noise on its diagonal."""
    for jitter in np.logspace(-11, -1, 6) * kernel.diagonal().max():
        noisy = kernel.copy()
        noisy.flat[:: len(kernel) + 1] += noise + jitter
        factor, failed = lapack.dpotrf(noisy.T, lower=1, overwrite_a=1)
        if not failed:
            return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
    raise np.linalg.LinAlgError("The kernel is not positive definite")


class Evidence:
    """The negative log posterior of hyperparameters `theta`, up to a constant."""

    def __init__(self, geometry: Geometry, x: np.ndarray, y: np.ndarray, extra_noise: np.ndarray) -> None:
        self._geometry, self._x, self._y, self._extra_noise = geometry, x, y, extra_noise
        self._mean, self._std = geometry.prior()
        self._trends = [basis @ basis.T for basis in geometry.trends(x)]

    def value(self, theta: np.ndarray) -> float:
        *variances, matern, self._noise = np.exp(theta[-5:])
        self._z = self._x * np.exp(-theta[self._geometry.groups])
        kernel, self._decay = _matern(self._z, self._z, matern)
        self._parts = [*(v * trend for v, trend in zip(variances, self._trends, strict=True)), kernel]
        self._root = _inverse_root(sum(self._parts, np.ones(1)), self._noise + self._extra_noise)
        self._white, self._surprise = self._root @ self._y, (theta - self._mean) / self._std
        fit = self._white @ self._white + self._surprise @ self._surprise
        return float(0.5 * fit - np.log(self._root.diagonal()).sum())

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """At the last `value`: the gradient, and the average information, which stands in for the Hessian."""
        z, squares, slope = self._z, self._z**2, 5.0 * self._decay
        inverse, alpha = self._root.T @ self._root, self._white @ self._root
        by_group = np.eye(len(self._mean) - 5)[self._geometry.groups]
        weighted, column = inverse * slope, alpha[:, None]
        # Expanding (zi - zj)² gives each coordinate's terms by matrix products, with no array of all pairs.
        traces = 2.0 * (weighted.sum(axis=1) @ squares - np.einsum("ij,ij->j", z, weighted @ z))
        pushes = squares * (slope @ column) - 2.0 * z * (slope @ (z * column)) + slope @ (squares * column)
        pushes = np.column_stack([pushes @ by_group, *(part @ alpha for part in self._parts), self._noise * alpha])
        others = [*(np.vdot(inverse, part) for part in self._parts), self._noise * np.trace(inverse)]
        gradient = 0.5 * (np.concatenate([traces @ by_group, others]) - alpha @ pushes) + self._surprise / self._std
        whitened = self._root @ pushes
        return gradient, 0.5 * whitened.T @ whitened + np.diag(self._std**-2.0)

    def improve(self, theta: np.ndarray, steps: int) -> np.ndarray:
        """Damped Newton steps. From the last trial's fit, two do the work of ten steps of L-BFGS."""
        best, lowest = theta, self.value(theta)
        step = None
        for _ in range(steps):
            if step is None:
                gradient, information = self.derivatives()
                step = np.linalg.solve(information, gradient)
                step /= max(1.0, np.abs(step).max() / 1.5)
            theta = np.clip(best - step, *_LOG_LIMITS)
            gain = lowest - self.value(theta)
            if gain > 0:
                best, lowest, step = theta, lowest - gain, None
            else:
                step *= 0.35
            if abs(gain) < 0.05:
                break
        return best


class Posterior:
    """The belief about the noiseless function, given observations and hyperparameters."""

    def __init__(
        self, geometry: Geometry, theta: np.ndarray, x: np.ndarray, y: np.ndarray, extra_noise: np.ndarray
    ) -> None:
        self._geometry, self._theta, self._data = geometry, theta, (x, y, extra_noise)
        self._scales = np.exp(-theta[geometry.groups])
        self._amplitudes = np.exp(0.5 * theta[-5:-2])
        self._variance, noise = np.exp(theta[-2:])
        self._z, self._basis = x * self._scales, self._basis_at(x)
        kernel = _matern(self._z, self._z, self._variance)[0] + self._basis @ self._basis.T
        self._root = _inverse_root(kernel, noise + extra_noise)
        self._alpha = self._root @ y @ self._root
        self.fitted = y - (noise + extra_noise) * self._alpha
        """The mean at each observation."""

    def _basis_at(self, x: np.ndarray) -> np.ndarray:
        trends = zip(self._amplitudes, self._geometry.trends(x), strict=True)
        return np.hstack([*(amplitude * basis for amplitude, basis in trends), np.ones((len(x), 1))])

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation at each row."""
        basis = self._basis_at(x)
        cross = _matern(x * self._scales, self._z, self._variance)[0]
        cross += basis @ self._basis.T
        whitened = cross @ self._root.T
        variance = self._variance + np.einsum("ij,ij->i", basis, basis) - np.einsum("ij,ij->i", whitened, whitened)
        return cross @ self._alpha, np.sqrt(np.maximum(variance, 1e-12))

    def supposing(self, x: np.ndarray, y: np.ndarray) -> "Posterior":
        """The belief after these observations too."""
        old_x, old_y, extra_noise = self._data
        noise = np.concatenate([extra_noise, np.zeros(len(y))])
        return Posterior(self._geometry, self._theta, np.vstack([old_x, x]), np.concatenate([old_y, y]), noise)

    def mean(self, x: np.ndarray) -> np.ndarray:
        """As `predict` gives it, at a fraction of the cost."""
        local = _matern(x * self._scales, self._z, self._variance)[0] @ self._alpha
        return local + self._basis_at(x) @ (self._alpha @ self._basis)

    def covariance(self, x: np.ndarray) -> np.ndarray:
        """Between every two rows."""
        z, basis = x * self._scales, self._basis_at(x)
        whitened = (_matern(z, self._z, self._variance)[0] + basis @ self._basis.T) @ self._root.T
        return _matern(z, z, self._variance)[0] + basis @ basis.T - whitened @ whitened.T

    def misses(self) -> np.ndarray:
        """By how much each observation exceeds what all the others predict for it."""
        return self._alpha * self.miss_variances()

    def miss_variances(self) -> np.ndarray:
        """What the model expects the square of each miss to be."""
        return 1.0 / np.einsum("ij,ij->j", self._root, self._root)
