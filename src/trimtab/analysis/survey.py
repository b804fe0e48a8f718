"""Questions about one parameter at a time, answered by a model that pays most heed to the good trials."""

from typing import NamedTuple

import numpy as np

from trimtab.analysis.model import Model
from trimtab.analysis.observations import Observations
from trimtab.history.rows import is_inside, moved_inside
from trimtab.numerics.maximiser import Region
from trimtab.numerics.warping import warp

_NOISE_FOR_SLACK = 0.02
_PAIRS = 96
_STRIDE = 0.1
_TRIES, _FINALISTS, _DRAWS = 240, 160, 1000
_CAUTION = 1.5  # a model knows less than it thinks: its standard deviations are multiplied by this


class Effect(NamedTuple):
    """Of redrawing one parameter in a good trial, in standard deviations of the results."""

    size: float
    doubt: float


class Slope(NamedTuple):
    """What the best trial would gain by crossing one end of a range."""

    gain: float
    """As a share of the gap between a typical trial and the best."""
    certainty: float
    """The gain in its own standard deviations."""


class Survey:
    def __init__(self, seen: Observations, rng: np.random.Generator, steps: int = 10) -> None:
        """Trials without a loss count as the worst."""
        self.seen = seen
        self._rng, encoding = rng, seen.encoding
        losses = np.nan_to_num(seen.losses, nan=np.nanmax(seen.losses))
        if losses.min() == losses.max():  # all that tells trials apart is whether they gave a result
            losses = np.isnan(seen.losses).astype(float)
        self._targets = targets = warp(losses, 0.7)
        self._gaps = losses / 2 - losses.min() / 2
        slack = np.maximum(targets - np.quantile(targets, 0.25), 0.0)
        self._model = Model(seen, targets, _NOISE_FOR_SLACK * slack**2, steps)
        self._ranked = seen.rows[seen.best_first]
        dimensions = len(encoding.names)
        self._region = Region(np.zeros(dimensions), np.ones(dimensions), encoding.sizes, encoding.is_choice)
        self.misfit = float(np.mean(self._model.posterior.misses() ** 2))
        """The share of the results' variance that the model cannot predict."""

    def _active(self, column: int) -> np.ndarray:
        return self._ranked[~np.isnan(self._ranked[:, column])]

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        rows = moved_inside(self.seen.encoding, rows)
        return np.where(np.isnan(rows), self._rng.random(rows.shape), rows.clip(0.0, 1.0 - 1e-12))

    def effect(self, column: int) -> Effect:
        active = self._active(column)
        before = self._filled(active[np.arange(_PAIRS) * (len(active) + 1) * 2 // (3 * _PAIRS) % len(active)])
        after = before.copy()
        after[:, column] = self._rng.permutation(np.arange(_PAIRS) + 0.5) / _PAIRS
        means, variances = self._model.changes(before, after)
        return Effect(float(np.sqrt(np.mean(means**2))), float(np.sqrt(variances.mean())))

    def spread_among_users(self, column: int) -> float:
        """Of the results of the trials inside the space that have the parameter, as a share of that of all."""
        targets = self._targets[is_inside(self.seen.rows) & ~np.isnan(self.seen.rows[:, column])]
        return float(targets.std() / self._targets.std()) if len(targets) > 1 else 0.0

    def slope(self, column: int, side: int) -> Slope:
        """`side` is -1 for the lower end, and 1 for the upper."""
        rows = np.repeat(self._filled(self._active(column)[:1]), 2, axis=0)
        rows[:, column] = (1 + side) / 2 * (1 - 1e-12)
        end = self.seen.encoding.legalise(rows)[0, column]
        rows[:, column] = end - side * _STRIDE, end + side * _STRIDE
        (change,), (variance,) = self._model.changes(rows[:1], rows[1:], snap=False)
        targets, gaps = np.sort(self._targets), np.sort(self._gaps)
        gain = np.sign(-change) * np.interp(targets[0] + abs(change), targets, gaps)
        # A median of trials spread evenly, so that neither the sampler's clusters nor outliers set the scale.
        weights = self.seen.sparseness()[np.argsort(self._gaps)].cumsum()
        typical = gaps[np.searchsorted(weights, weights[-1] / 2)] or gaps[-1] or 1.0
        return Slope(float(gain / typical), float(-change / np.sqrt(variance)))

    def odds_of_holding_the_best(self, column: int, bounds: np.ndarray) -> np.ndarray:
        """For each stretch between two neighbouring bounds, among the points where the parameter is active.

        The most promising points of each stretch compete in functions drawn from the model.
        """
        count = len(bounds) - 1
        finalists = self._finalists(column, bounds)
        means, covariance = self._model.joint(finalists.reshape(-1, finalists.shape[2]))
        means[self._is_inactive(finalists, column).ravel()] = np.inf
        variances, axes = np.linalg.eigh(covariance)
        root = axes * np.sqrt(np.maximum(variances, 0.0)) @ axes.T
        draws = means + _CAUTION * self._rng.standard_normal((_DRAWS, len(means))) @ root
        return np.bincount(draws.argmin(axis=1) // finalists.shape[1], minlength=count) / _DRAWS

    def _is_inactive(self, groups: np.ndarray, column: int) -> np.ndarray:
        legal = self.seen.encoding.legalise(groups.reshape(-1, groups.shape[2]))
        return np.isnan(legal[:, column]).reshape(groups.shape[:2])

    def _finalists(self, column: int, bounds: np.ndarray) -> np.ndarray:
        """Points that may be the best, by stretch. Each stretch tries the others' leaders, to keep the race fair."""
        count, active, rng = len(bounds) - 1, self._active(column), self._rng
        tries, kept = max(_TRIES // count, 8), max(_FINALISTS // count, 3)
        stretches = np.searchsorted(bounds[1:-1], active[:, column])
        groups = np.stack(
            [self._filled(np.resize(np.vstack([active[:2], active[stretches == i][:3]]), (5, active.shape[1])))
             for i in range(count)]
        )  # fmt: skip
        scores = np.empty((count, 0))
        fresh, groups = groups, groups[:, :0]
        for reach in (0.8, 0.5, 0.25, None, 0.0):
            units = bounds[:-1, None] + np.diff(bounds)[:, None] * rng.uniform(0.001, 0.999, fresh.shape[:2])
            is_within = (fresh[..., column] > bounds[:-1, None]) & (fresh[..., column] < bounds[1:, None])
            fresh[..., column] = np.where(is_within, fresh[..., column], units)
            promise = self._model.optimism(fresh.reshape(-1, fresh.shape[2]), 2 * _CAUTION).reshape(count, -1)
            promise[self._is_inactive(fresh, column)] = np.inf
            groups, scores = np.hstack([groups, fresh]), np.hstack([scores, promise])
            order = np.argsort(scores, axis=1, kind="stable")
            groups, scores = np.take_along_axis(groups, order[..., None], 1), np.take_along_axis(scores, order, 1)
            if reach is None:
                fresh = np.tile(groups[np.argsort(scores[:, 0])[:12], 0], (count, 1, 1))
            elif reach:
                fresh = np.stack([self._region.mutate(rng, group[:4], tries, reach) for group in groups])
        # The best trials stay in: an optimist alone would pick only points that are in doubt.
        means = self._model.mean(groups.reshape(-1, groups.shape[2])).reshape(count, -1)
        surest = np.where(np.isfinite(scores), means, np.inf).argmin(axis=1)
        return np.hstack([groups[:, : kept - 1], groups[np.arange(count), surest][:, None]])
