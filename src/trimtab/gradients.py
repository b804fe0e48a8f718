"""Validation losses of linear models with one penalty a feature, and their gradients for `GradientSampler`.

At a fit, the gradient of the training objective is zero whatever the penalties. Differentiating that identity
gives the gradient for every penalty from one more linear solve.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["Fit", "logistic", "ridge"]

_MOST_NEWTON_STEPS = 200


class Fit(NamedTuple):
    loss: float
    """On the validation rows."""
    gradient: np.ndarray
    """The derivative of `loss` by each penalty."""
    coef: np.ndarray
    intercept: float


def ridge(x_train: ArrayLike, y_train: ArrayLike, x_valid: ArrayLike, y_valid: ArrayLike, penalties: ArrayLike) -> Fit:
    """Minimises ``sum(residuals**2) + sum(penalties * coef**2)``. The loss is the mean squared error.

    A penalty is scikit-learn's ``alpha``. The intercept has none.

    >>> fit = ridge([[-1.0], [1.0]], [-1.0, 1.0], [[1.0]], [1.0], penalties=[2.0])
    >>> fit.loss, fit.gradient.tolist()
    (0.25, [0.125])
    """
    data = _checked(x_train, y_train, x_valid, y_valid, penalties)
    hessian = data.train.T @ data.train + np.diag(data.penalties)
    weights = np.linalg.solve(hessian, data.train.T @ data.y_train)
    errors = data.valid @ weights - data.y_valid
    return data.fit(weights, hessian, np.mean(errors**2), 2 * errors)


def logistic(
    x_train: ArrayLike, y_train: ArrayLike, x_valid: ArrayLike, y_valid: ArrayLike, penalties: ArrayLike
) -> Fit:
    """Minimises ``sum(log losses) + sum(penalties * coef**2) / 2`` for labels 0 and 1. The loss is the mean log loss.

    A penalty is scikit-learn's ``1 / C``. The intercept has none.
    """
    data = _checked(x_train, y_train, x_valid, y_valid, penalties)
    if set(np.unique(data.y_train)) != {0, 1} or not np.isin(data.y_valid, (0, 1)).all():
        raise ValueError("Labels must be 0 or 1, and y_train must have both")

    def objective(weights: np.ndarray) -> float:
        return _log_losses(data.train @ weights, data.y_train).sum() + data.penalties @ weights**2 / 2

    def derivatives(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = data.train @ weights
        chances = _sigmoid(scores)
        hessian = data.train.T * (chances * _sigmoid(-scores)) @ data.train + np.diag(data.penalties)
        return data.train.T @ (chances - data.y_train) + data.penalties * weights, hessian

    weights = _newton(objective, derivatives, np.zeros(len(data.penalties)))
    scores = data.valid @ weights
    loss = _log_losses(scores, data.y_valid).mean()
    return data.fit(weights, derivatives(weights)[1], loss, _sigmoid(scores) - data.y_valid)


class _Data(NamedTuple):
    """Features are centred, for accuracy, and have a last column of ones without a penalty."""

    train: np.ndarray
    y_train: np.ndarray
    valid: np.ndarray
    y_valid: np.ndarray
    penalties: np.ndarray
    centre: np.ndarray

    def fit(self, weights: np.ndarray, hessian: np.ndarray, loss: float, slopes: np.ndarray) -> Fit:
        """`slopes` are the derivatives of each validation row's loss by its score."""
        gradient = -np.linalg.solve(hessian, self.valid.T @ slopes / len(slopes)) * weights
        return Fit(float(loss), gradient[:-1], weights[:-1], float(weights[-1] - self.centre @ weights[:-1]))


def _checked(*arrays: ArrayLike) -> _Data:
    x_train, y_train, x_valid, y_valid, penalties = (np.asarray(array, dtype=float) for array in arrays)
    if penalties.ndim != 1 or not (np.isfinite(penalties) & (penalties > 0)).all():
        raise ValueError("penalties must be a list of finite numbers above 0, one for each feature")
    for part, x, y in (("train", x_train, y_train), ("valid", x_valid, y_valid)):
        if y.ndim != 1 or not len(y) or x.shape != (len(y), len(penalties)):
            raise ValueError(
                f"x_{part} needs a row for each value of y_{part} and a column for each of the {len(penalties)} "
                f"penalties, but their shapes are {x.shape} and {y.shape}"
            )
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            raise ValueError(f"x_{part} and y_{part} must be finite")
    centre = x_train.mean(axis=0)
    train, valid = (np.column_stack([x - centre, np.ones(len(x))]) for x in (x_train, x_valid))
    return _Data(train, y_train, valid, y_valid, np.append(penalties, 0.0), centre)


def _sigmoid(scores: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0.0, -scores))


def _log_losses(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.logaddexp(0.0, (1 - 2 * labels) * scores)


def _newton(
    objective: Callable[[np.ndarray], float],
    derivatives: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    weights: np.ndarray,
) -> np.ndarray:
    """To full precision, since the gradient by the penalties is only right at the minimum."""
    for _ in range(_MOST_NEWTON_STEPS):
        gradient, hessian = derivatives(weights)
        step, value = np.linalg.solve(hessian, gradient), objective(weights)
        if gradient @ step <= 1e-12 * value:
            return weights - step
        while objective(weights - step) > value:
            step /= 2
        weights = weights - step
    raise ValueError("The fit did not converge. Scale the features, or raise the smallest penalties.")
