"""How much of the objective's variance each parameter explains: functional ANOVA on a surrogate.

The variance is taken over the whole space, evenly, so it does not matter where the sampler chose to look.
What several parameters explain only together is shared equally among them (Shapley effects), except that a
parent gets no part of what its children explain.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from trimtab.analysis.observations import Observations, complete_numbers, objective_index, observed
from trimtab.analysis.ranges import hull, with_ranges
from trimtab.history import History
from trimtab.seeds import keyed_rng
from trimtab.space import Space
from trimtab.space.declare import nearest_hint

Surface = Callable[[np.ndarray], np.ndarray]
_MOST_TRIALS = 400
_PREDICTIONS = 40_000
_SLACK = 0.005  # so that the fine detail within a cluster of trials does not set the length scales
_KNEES = 1e3, 1.0, 0.03  # in typical losses: from no compression of poor results to a strong one


def importances(
    history: History, objective: int | str = 0, *, params: Iterable[str] | None = None, normalize: bool = True
) -> dict[str, float]:
    """Each parameter's share of one objective's variance, largest first."""
    trials = complete_numbers(history)
    losses = history.objectives(trials)[:, objective_index(history, objective)]
    return importances_for(history, trials, losses, params=params, normalize=normalize)


def importances_for(
    history: History,
    trials: Sequence[int],
    values: np.ndarray,
    *,
    params: Iterable[str] | None = None,
    normalize: bool = True,
    seed: int = 0,
) -> dict[str, float]:
    """The same for any number measured on those trials. With `normalize`, the shares of `params` sum to 1."""
    space = _searched_space(history)
    if isinstance(params, str):
        raise TypeError(f"params takes a list of names, such as [{params!r}]")
    names = list(space if params is None else params)
    for name in names:
        if name not in space:
            raise ValueError(f"The study has no parameter {name!r}.{nearest_hint(str(name), space)}")
    finite = values[np.isfinite(values)]
    if len(finite) < 2:
        raise ValueError(f"Importances need at least 2 complete trials with finite values, and there are {len(finite)}")
    seen = observed(history, space, trials, values.clip(finite.min(), finite.max())).take(~np.isnan(values))
    shares = dict(zip(space, _shares(seen, keyed_rng(seed, "importances")).tolist(), strict=True))
    total = sum(shares[name] for name in set(names)) if normalize else 1.0
    return {name: total and shares[name] / total for name in sorted(names, key=lambda name: -shares[name])}


def _searched_space(history: History) -> Space:
    """With the ranges of every round, as a parameter that has been narrowed matters no less for it."""
    space = history.space
    ranges = {name: distribution for name, distribution in space.items() if distribution is not None}
    for earlier in (history.own_space, *(round_.ranges for round_ in history.rounds)):
        ranges |= {name: hull(ranges[name], earlier[name]) for name in earlier if name in ranges}
    return with_ranges(space, {name: wide for name, wide in ranges.items() if wide is not space[name]})


def _shares(seen: Observations, rng: np.random.Generator) -> np.ndarray:
    from trimtab.numerics.threads import one_thread

    with one_thread():
        near = seen.near()
        seen = (near if len(near.numbers) >= len(seen.numbers) / 4 else seen).thinned(_MOST_TRIALS)
        varied = (np.fmax.reduce(seen.rows) > np.fmin.reduce(seen.rows)) & (seen.encoding.sizes > 1)
        if not varied.any() or seen.losses.min() == seen.losses.max():
            return np.zeros(len(varied))
        effects = shapley_effects(_surface(seen), seen.encoding.space, np.flatnonzero(varied), rng)
    return effects / (effects.sum() or 1.0)


def _surface(seen: Observations) -> Surface:
    """The model that best predicts trials left out, in proportion to the objective's own units."""
    from trimtab.analysis.model import Model

    gaps = seen.losses / 2 - seen.losses.min() / 2  # the full difference may overflow
    gaps /= gaps.max()
    weights = seen.sparseness()
    typical = float(np.average(gaps, weights=weights))

    def fitted(knee: float) -> tuple[float, Surface]:
        warped = np.log1p(gaps / knee)
        centre = np.average(warped, weights=weights)
        spread = np.sqrt(np.average((warped - centre) ** 2, weights=weights))
        targets = (warped - centre) / spread
        model = Model(seen, targets, np.full(len(gaps), _SLACK))

        def unwarped(predictions: np.ndarray) -> np.ndarray:
            return knee * np.expm1(np.minimum(centre + spread * predictions, np.log1p(1.5 / knee)))

        errors = unwarped(targets - model.posterior.misses()) - gaps
        return float(np.abs(errors) @ weights), lambda units: unwarped(model.mean(units))

    return min((fitted(knee * typical) for knee in _KNEES), key=lambda candidate: candidate[0])[1]


def shapley_effects(surface: Surface, space: Space, columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Redraws a point's coordinates one after another, in a random order in which children precede parents.

    A coordinate's change at the start, times its change once others have been redrawn, has the mean of twice the
    variance that involves it and none of those others. Its error is in proportion to its own size, so small
    effects come out as well as large ones.
    """
    count = int(np.clip(_PREDICTIONS // (2 * len(columns)), 32, 4096))
    strata = np.tile((np.arange(count) + 0.5)[:, None] / count, len(space))
    start, redrawn = rng.permuted(strata, axis=0), rng.permuted(strata, axis=0)
    turns, index = rng.permuted(strata, axis=0), {name: column for column, name in enumerate(space)}
    for name, parameter in reversed(space.steps):
        for parent in filter(index.__contains__, parameter.parents):
            turns[:, index[parent]] = np.maximum(turns[:, index[parent]], turns[:, index[name]] + 1e-9)

    def moved(units: np.ndarray, column: np.ndarray | int) -> np.ndarray:
        return np.where(np.arange(len(space)) == np.reshape(column, (-1, 1)), redrawn, units)

    first = previous = surface(start)
    alone = np.zeros_like(start)
    for column in columns:
        alone[:, column] = surface(moved(start, column)) - first
    units, effects = start, np.zeros(len(space))
    for column in columns[np.argsort(turns[:, columns], axis=1)].T:
        units = moved(units, column)
        latest = surface(units)
        np.add.at(effects, column, alone[np.arange(count), column] * (latest - previous))
        previous = latest
    return np.maximum(effects, 0.0)
