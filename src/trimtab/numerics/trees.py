"""Beliefs from ensembles of scikit-learn's trees: their mean, and how much they disagree."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

Member = Callable[[np.ndarray], np.ndarray]
Grower = Callable[[np.ndarray, np.ndarray, np.random.RandomState], list[Member]]
_LEAST_STD = 0.02


def _fitted(tree: Any, x: np.ndarray, y: np.ndarray) -> Member:
    # Validation would cost several times what growing so small a tree does.
    tree.fit(x, y, check_input=False)
    return lambda at: tree.predict(at, check_input=False)


def grow_forest(x: np.ndarray, y: np.ndarray, state: np.random.RandomState) -> list[Member]:
    """Random thresholds make the trees' mean change smoothly between trials."""
    return [_fitted(ExtraTreeRegressor(max_features=0.8, random_state=state), x, y) for _ in range(16)]


def grow_boosted(x: np.ndarray, y: np.ndarray, state: np.random.RandomState) -> list[Member]:
    """Several boosted models, each of which sees the trials in its own random subsamples."""

    def boosted() -> Member:
        stages, residuals = [], y.copy()
        for _ in range(10):
            rows = state.permutation(len(y))[: max(len(y) * 4 // 5, 1)]
            tree = DecisionTreeRegressor(max_depth=4, splitter="random", random_state=state)
            stages.append(_fitted(tree, x[rows], residuals[rows]))
            residuals -= 0.35 * stages[-1](x)
        return lambda at: 0.35 * np.sum([stage(at) for stage in stages], axis=0)

    return [boosted() for _ in range(4)]


class TreeBelief:
    def __init__(self, grow: Grower, x: np.ndarray, y: np.ndarray, state: np.random.RandomState) -> None:
        self._grow, self._x, self._y, self._state = grow, x, y, state
        with sklearn.config_context(skip_parameter_validation=True):
            self._members = grow(np.ascontiguousarray(x, dtype=np.float32), y, state)
        self.fitted = y

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        at = np.ascontiguousarray(x, dtype=np.float32)
        opinions = np.array([member(at) for member in self._members])
        return opinions.mean(axis=0), opinions.std(axis=0) + _LEAST_STD

    def supposing(self, x: np.ndarray, y: np.ndarray) -> "TreeBelief":
        """Trees gain no certainty from a result that they expected, so these count as no better than typical."""
        y = np.concatenate([self._y, np.maximum(y, np.median(self._y))])
        return TreeBelief(self._grow, np.vstack([self._x, x]), y, self._state)


class Trees:
    """A surrogate that grows new trees for each fit."""

    def __init__(self, grow: Grower, rng: np.random.Generator) -> None:
        self._grow, self._state = grow, np.random.RandomState(rng.bit_generator)

    def fit(self, name: str, x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> TreeBelief:
        return TreeBelief(self._grow, x, y, self._state)
