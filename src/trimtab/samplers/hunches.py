"""What is believed of the loss before any trial: from the parameters' defaults, and from earlier studies."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.history.columns import Earlier
from trimtab.logging import warn
from trimtab.numerics import gp
from trimtab.numerics.warping import warp
from trimtab.samplers.warm_start import best_index
from trimtab.space import Distribution, Space
from trimtab.space.encoding import Encoding, Features
from trimtab.space.parameter import Parameter

Shape = Callable[[np.ndarray], np.ndarray]
_SPACES_KEPT = 8
_HALVED_AFTER = 8, 24
_PROBES = 256
_REACH_OF_A_DEFAULT = 0.3
_FAITH_IN_DEFAULTS, _FAITH_IN_STUDIES = 0.5, 0.7
_FURTHEST = 5.0


class Hunch(NamedTuple):
    shape: Shape
    """A guess at the loss of encoded rows. `hunches_for` scales it to mean 0 and variance 1 over the space."""
    favourite: np.ndarray
    """The row that it expects most of, with NaN where it has no view."""
    faith: np.ndarray
    """For each objective, how much of the loss it is expected to explain."""


def hunches_for(number: int, encoding: Encoding, history: History) -> list[Hunch]:
    """More and more trials go without, as a hunch that keeps trials out of a region cannot be refuted there."""
    interval = 2 ** sum(len(history.judged) > count for count in _HALVED_AFTER)
    if not (history.earlier or encoding.space.defaults) or number % interval:
        return []
    return cached(history, _Hunches, history.earlier).about(encoding, len(history.directions))


class _Hunches:
    """A cache for one history. Fitting is slow, so it is done once for all spaces with the same ranges."""

    def __init__(self, earlier: list[Earlier]) -> None:
        self._fitted = lru_cache(maxsize=_SPACES_KEPT)(partial(_fitted, earlier))
        self._latest: tuple[Space, list[Hunch]] | None = None

    def about(self, encoding: Encoding, objectives: int) -> list[Hunch]:
        if self._latest is None or self._latest[0] is not encoding.space:
            probes = encoding.legalise(np.random.default_rng(0).random((_PROBES, len(encoding.names))))
            hunches = [*_from_defaults(encoding, objectives), *self._fitted(tuple(encoding.space.items()), objectives)]
            self._latest = encoding.space, list(filter(None, (_standardised(hunch, probes) for hunch in hunches)))
        return self._latest[1]


def _standardised(hunch: Hunch, probes: np.ndarray) -> Hunch | None:
    usual = hunch.shape(probes)
    mean, spread = usual.mean(), usual.std()
    return hunch._replace(shape=lambda rows: (hunch.shape(rows) - mean) / spread) if spread > 1e-6 else None


def _from_defaults(encoding: Encoding, objectives: int) -> list[Hunch]:
    if not encoding.space.defaults:
        return []
    default = encoding.partial_row(encoding.space.defaults)

    def distance(rows: np.ndarray) -> np.ndarray:
        """It levels off, as a default says nothing of which far point is better."""
        gaps = np.nan_to_num(rows - default) / _REACH_OF_A_DEFAULT
        return np.where(encoding.is_choice, 0.5 * (np.abs(gaps) > 1e-9), -np.expm1(-0.5 * gaps**2)).sum(axis=1)

    share = min(np.isfinite(default).sum() / max((encoding.sizes > 1).sum(), 1), 1)
    return [Hunch(distance, default, np.full(objectives, _FAITH_IN_DEFAULTS * share**0.5))]


def _fitted(
    studies: list[Earlier], ranges: tuple[tuple[str, Distribution | None], ...], objectives: int
) -> list[Hunch]:
    """A range that depends on other values has no one scale, so its parameter is left out."""
    encoding = Encoding(Space.of({name: Parameter(distribution) for name, distribution in ranges}))
    found = []
    for place, earlier in enumerate(studies):
        if all(encoding.space.keys().isdisjoint(point) for point in earlier.points):
            warn(f"warm_start[{place}] has none of this study's parameters, so it guides nothing.")
        rows = np.full((len(earlier.points), len(ranges)), np.nan)
        for column, (name, distribution) in enumerate(ranges):
            if distribution is not None:
                rows[:, column] = distribution.units([point.get(name) for point in earlier.points])
        for objective, losses in enumerate(np.array(earlier.losses).T):
            if (shape := _model_of(rows.clip(-_FURTHEST, 1 + _FURTHEST), losses, encoding)) is not None:
                faith = _FAITH_IN_STUDIES / len(studies) * (np.arange(objectives) == objective)
                found.append(Hunch(shape, rows[best_index(earlier, objective)], faith))
    return found


def _model_of(rows: np.ndarray, losses: np.ndarray, encoding: Encoding) -> Shape | None:
    """A failure counts as the worst result. Of a parameter that never varied, nothing is known."""
    filled, usable = np.nan_to_num(rows, nan=0.5), np.isfinite(losses)
    varied = np.fmax.reduce(rows, axis=0) > np.fmin.reduce(rows, axis=0)
    if not varied.any() or not usable.any():
        return None
    rows = np.where(varied, rows, np.nan)
    features = Features(encoding, rows, np.minimum(filled.min(axis=0), 0.0), np.maximum(filled.max(axis=0), 1.0))
    geometry = gp.Geometry(features.groups, features.group_is_choice, features.numbers)
    x, y = features(rows), warp(np.where(usable, losses, losses[usable].max()), 0.7)
    noise = 0.05 * np.maximum(y - np.quantile(y, 0.25), 0.0) ** 2  # poor results are fitted only loosely
    theta = gp.Evidence(geometry, x, y, noise).improve(geometry.prior()[0], steps=8).round(2)
    posterior = gp.Posterior(geometry, theta, x, y, noise)
    return lambda rows: posterior.predict(features(np.where(varied, rows, np.nan)))[0]
