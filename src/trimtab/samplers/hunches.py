"""What is believed of the loss before any trial: from the parameters' defaults, and from earlier studies."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.history.history import Earlier
from trimtab.logging import warn
from trimtab.numerics import gp
from trimtab.numerics.warping import warp
from trimtab.samplers.warm_start import best_index
from trimtab.space import Space
from trimtab.space.encoding import Encoding, Features

Shape = Callable[[np.ndarray], np.ndarray]
_SPACES_KEPT = 8
_ALWAYS_GUIDED_UNTIL = 8
_PROBES = 256
_REACH_OF_A_DEFAULT = 0.3
_FAITH_IN_DEFAULTS, _FAITH_IN_STUDIES = 0.5, 0.7
_FURTHEST = 5.0


class Hunch(NamedTuple):
    shape: Shape
    """A guess at the loss of encoded rows, with mean 0 and variance 1 over the space."""
    favourite: np.ndarray
    """The row that it expects most of, with NaN where it has no view."""
    faith: np.ndarray
    """For each objective, how much of the loss it is expected to explain."""


def hunches_for(number: int, encoding: Encoding, history: History) -> list[Hunch]:
    """Soon every other trial goes without, as a hunch that keeps trials out of a region cannot be refuted there."""
    if not (history.earlier or encoding.space.defaults) or (number % 2 and len(history.judged) > _ALWAYS_GUIDED_UNTIL):
        return []
    kept: dict[Any, list[Hunch]] = cached(history, _by_space, history.earlier)
    key = tuple(encoding.space.items()), tuple(encoding.space.defaults.items())
    kept[key] = kept.pop(key) if key in kept else _hunches(encoding, history)
    if len(kept) > _SPACES_KEPT:
        del kept[next(iter(kept))]
    return kept[key]


def _by_space(earlier: list[Earlier]) -> dict[Any, list[Hunch]]:
    return {}


def _hunches(encoding: Encoding, history: History) -> list[Hunch]:
    objectives, found = len(history.directions), []
    probes = encoding.legalise(np.random.default_rng(0).random((_PROBES, len(encoding.names))))

    def add(shape: Shape, favourite: np.ndarray, faith: np.ndarray) -> None:
        usual = shape(probes)
        mean, spread = usual.mean(), usual.std()
        if spread > 1e-6:
            found.append(Hunch(lambda rows: (shape(rows) - mean) / spread, favourite, faith))

    if encoding.space.defaults:
        row = encoding.partial_row(encoding.space.defaults)
        share = np.isfinite(row).sum() / max((encoding.sizes > 1).sum(), 1)
        add(_distance_from(row, encoding), row, np.full(objectives, _FAITH_IN_DEFAULTS * min(share, 1) ** 0.5))
    for place, earlier in enumerate(history.earlier):
        if history.space.keys().isdisjoint(name for point in earlier.points for name in point):
            warn(f"warm_start[{place}] has none of this study's parameters, so it guides nothing.")
        rows, losses = _rows_of(earlier, encoding.space), np.array(earlier.losses)
        for objective, column in enumerate(losses.T):
            # Objectives are matched by their order or, where that says nothing, by evidence alone.
            match = np.eye(objectives)[objective] if objective < objectives else np.zeros(objectives)
            if (shape := _model_of(rows, column, encoding)) is not None:
                add(shape, rows[best_index(earlier, objective)], _FAITH_IN_STUDIES * match / len(history.earlier))
    return found


def _distance_from(default: np.ndarray, encoding: Encoding) -> Shape:
    """It levels off, as a default says nothing of which far point is better."""

    def shape(rows: np.ndarray) -> np.ndarray:
        gaps = np.nan_to_num(rows - default) / _REACH_OF_A_DEFAULT
        return np.where(encoding.is_choice, 0.5 * (gaps != 0), -np.expm1(-0.5 * gaps**2)).sum(axis=1)

    return shape


def _rows_of(earlier: Earlier, space: Space) -> np.ndarray:
    """A range that depends on other values has no one scale, so its parameter is left out."""
    rows = np.full((len(earlier.points), len(space)), np.nan)
    for column, (name, distribution) in enumerate(space.items()):
        if distribution is not None:
            rows[:, column] = distribution.units([point.get(name) for point in earlier.points])
    return rows.clip(-_FURTHEST, 1 + _FURTHEST)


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
