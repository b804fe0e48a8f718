"""A surrogate that starts from hunches, and trusts each as far as the trials bear it out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import expit

from trimtab.numerics import gp
from trimtab.samplers.hunches import Hunch
from trimtab.samplers.prospects import Belief, Surrogate
from trimtab.space.encoding import Features

_DOUBT = 0.5
_UNEXPLAINED = 0.5
_LEAST_SPREAD = 0.3
_LOG_ODDS_OF_USE = 1.5
_FAVOURITES = 3


class Guided:
    """The loss is taken for a weighted sum of the hunches, and `surrogate` fits the rest."""

    def __init__(self, surrogate: Surrogate, features: Features, hunches: list[Hunch]) -> None:
        self._surrogate, self._features, self._hunches = surrogate, features, hunches
        self._faiths = list(np.array([hunch.faith for hunch in hunches]).T)
        self.favourites: list[np.ndarray] = []
        """Of the hunches that are still trusted."""

    def coordinates(self, rows: np.ndarray) -> np.ndarray:
        """The features, and then each hunch's guess."""
        return np.column_stack([self._features(rows), *(hunch.shape(rows) for hunch in self._hunches)])

    def fit(self, name: str, x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> Belief:
        """The objectives must be fitted first, and in order. Hunches say nothing of what follows them."""
        own, guesses = np.hsplit(x, [-len(self._hunches)])
        weights, offset, scale = np.zeros(len(self._hunches)), 0.0, 1.0
        if self._faiths:
            geometry = gp.Geometry(self._features.groups, self._features.group_is_choice, self._features.numbers)
            scaled = own * np.exp(-geometry.prior()[0][geometry.groups])
            weights = trust(guesses, y, _covariance(scaled, slack), self._faiths.pop(0))
            self.favourites += [
                self._hunches[i].favourite for i in np.argsort(-weights)[:_FAVOURITES] if weights[i] > 0.05
            ]
            y = y - guesses @ weights
            offset, scale = float(y.mean()), max(float(y.std()), _LEAST_SPREAD)
        rest = self._surrogate.fit(name, own, (y - offset) / scale, slack / scale)
        return _Sum(rest, weights, offset, scale, guesses)


def _covariance(scaled: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Of what hunches leave unexplained. Neighbours share it, so a cluster of trials counts as one witness."""
    from scipy.spatial.distance import cdist

    r = 5**0.5 * cdist(scaled, scaled)
    return _UNEXPLAINED * (1 + r) * np.exp(-r) + np.diag(0.02 + 0.05 * slack**2) + 10.0


def trust(guesses: np.ndarray, y: np.ndarray, covariance: np.ndarray, faith: np.ndarray) -> np.ndarray:
    """The weights of the columns of `guesses` in `y`, times the chance that they explain any of it.

    No weight is negative, and `faith` is their prior mean.
    """
    from scipy.optimize import nnls  # slow to import, and a study without priors never needs it

    # `y` has variance 1 among these trials, however little the guesses differ there.
    unit = max(float(guesses.std(axis=0).mean()), _LEAST_SPREAD)
    root = np.linalg.cholesky(covariance)
    design, target = solve_triangular(root, guesses / unit, lower=True), solve_triangular(root, y, lower=True)
    firmness = len(faith) ** 0.5 / _DOUBT
    weights, _ = nnls(np.vstack([design, firmness * np.eye(len(faith))]), np.append(target, firmness * faith))
    explained = design @ weights
    evidence = explained @ (target - 0.5 * explained) - 0.5 * np.log1p(np.sum(design**2) / firmness**2)
    return weights / unit * expit(_LOG_ODDS_OF_USE + evidence)


@dataclass
class _Sum:
    rest: Belief
    weights: np.ndarray
    offset: float
    scale: float
    guesses: np.ndarray

    def __post_init__(self) -> None:
        self.fitted = self.guesses @ self.weights + self.offset + self.scale * self.rest.fitted

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own, guesses = np.hsplit(x, [-len(self.weights)])
        mean, std = self.rest.predict(own)
        return guesses @ self.weights + self.offset + self.scale * mean, self.scale * std

    def supposing(self, x: np.ndarray, y: np.ndarray) -> "_Sum":
        own, guesses = np.hsplit(x, [-len(self.weights)])
        rest = self.rest.supposing(own, (y - guesses @ self.weights - self.offset) / self.scale)
        return replace(self, rest=rest, guesses=np.vstack([self.guesses, guesses]))
