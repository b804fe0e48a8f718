"""Gaussian process regression: Matérn 5/2 with a length scale for each group of coordinates."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

_JITTER = 1e-8


@dataclass(frozen=True)
class Prior:
    """Independent normal priors on the log length scales, the log signal variance and the log noise variance."""

    mean: np.ndarray
    std: np.ndarray


def _scaled_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """√5 times the distance between each row of `a` and each of `b`."""
    squared = a @ (-10.0 * b.T)
    squared += 5.0 * np.einsum("ij,ij->i", a, a)[:, None]
    squared += 5.0 * np.einsum("ij,ij->i", b, b)
    return np.sqrt(np.maximum(squared, 0.0, out=squared), out=squared)


def _matern(r: np.ndarray) -> np.ndarray:
    return (1.0 + r * (1.0 + r / 3.0)) * np.exp(-r)


def _inverse_cholesky(kernel: np.ndarray, noise: float | np.ndarray) -> np.ndarray:
    """The inverse of the lower factor of the kernel with noise added to its diagonal."""
    jitter = _JITTER * kernel[0, 0]
    while True:
        noisy = kernel.copy()
        noisy.flat[:: len(kernel) + 1] += noise + jitter
        factor, failed = lapack.dpotrf(noisy.T, lower=1, overwrite_a=1)
        if not failed:
            return lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        jitter *= 100.0


def negative_log_posterior(
    theta: np.ndarray, x: np.ndarray, groups: np.ndarray, y: np.ndarray, prior: Prior
) -> tuple[float, np.ndarray]:
    """Up to a constant, and with its gradient."""
    z = x * np.exp(-theta[:-2])[groups]
    signal, noise = np.exp(theta[-2:])
    r = _scaled_distances(z, z)
    decay = signal * np.exp(-r)
    slope = (1.0 + r) * decay
    kernel = slope + r * r * decay / 3.0
    root = _inverse_cholesky(kernel + 1.0, noise)
    inverse = root.T @ root
    alpha = inverse @ y
    w = inverse - np.outer(alpha, alpha)
    slope *= w
    by_coordinate = slope.sum(axis=1) @ (z * z) - np.einsum("ij,ij->j", z, slope @ z)
    gradient = np.empty_like(theta)
    gradient[:-2] = 5.0 / 3.0 * np.bincount(groups, by_coordinate, len(theta) - 2)
    gradient[-2] = 0.5 * np.vdot(w, kernel)
    gradient[-1] = 0.5 * noise * np.trace(w)
    surprise = (theta - prior.mean) / prior.std
    value = 0.5 * y @ alpha - np.log(root.diagonal()).sum() + 0.5 * surprise @ surprise
    return float(value), gradient + surprise / prior.std


def fit(start: np.ndarray, x: np.ndarray, groups: np.ndarray, y: np.ndarray, prior: Prior, steps: int):
    bounds = [(-5.0, 5.0)] * (len(start) - 2) + [(-5.0, 7.0), (-14.0, 2.0)]
    options = {"maxiter": steps, "maxfun": steps + 4, "ftol": 1e-4}
    result = minimize(
        negative_log_posterior, start, (x - 0.5, groups, y, prior), "L-BFGS-B", True, bounds=bounds, options=options
    )
    return result.x, result.fun


class Posterior:
    def __init__(
        self, theta: np.ndarray, x: np.ndarray, groups: np.ndarray, y: np.ndarray, const=1.0, mean=0.0
    ) -> None:
        self._scales = np.exp(-theta[:-2])[groups]
        self._signal, self.noise = np.exp(theta[-2:])
        self._z = (x - 0.5) * self._scales
        self._const, self._mean = const, mean
        self._root = _inverse_cholesky(self._kernel(self._z), self.noise)
        self._alpha = self._root.T @ (self._root @ (y - mean))
        self.fitted = y - self.noise * self._alpha

    def _kernel(self, z):
        return self._signal * _matern(_scaled_distances(z, self._z)) + self._const

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cross = self._kernel((x - 0.5) * self._scales)
        whitened = cross @ self._root.T
        variance = self._signal + self._const - np.einsum("ij,ij->i", whitened, whitened)
        return cross @ self._alpha + self._mean, np.sqrt(np.maximum(variance, 1e-12))
