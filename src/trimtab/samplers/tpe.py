"""The tree-structured Parzen estimator: sample where good trials are dense and the others are not."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.history.forecast import forecasts
from trimtab.numerics.parzen import Kernel, Mixture, spread
from trimtab.samplers.base import ConstraintsFunc, Context, Proposal
from trimtab.samplers.encoded import EncodedTrials
from trimtab.samplers.random import random_point
from trimtab.samplers.standings import ELITE, Branch, Standings
from trimtab.samplers.window import pending_rows
from trimtab.space import Point, Space
from trimtab.space.arguments import check_count, check_number
from trimtab.space.distributions import is_number

_GOOD_SHARE = 0.15
_MOST_GOOD = 25
_LATEST = 48
_BLUR = 0.3
_BRANCH_TURNS = 0.2
_BRANCH_TURNS_FROM = 50
_LONG_STUDY = 128
_SCOUTING_TURNS = 0.15
_ROUNDS = 4

_Mixtures = tuple[Mixture, Mixture]
"""Of the good trials, and of the others."""


class _Good(NamedTuple):
    numbers: list[int]
    """Best first."""
    among: int
    """How many trials they are the best of."""


@dataclass
class _LatestFit:
    sampler: "TPESampler"
    encoded: EncodedTrials
    trials: int = 0
    mixtures: _Mixtures | None = None


@dataclass(frozen=True)
class TPESampler:
    """A fast model-based search for any space, whose cost a trial does not grow with the study.

    Failed, infeasible and running trials count as bad ones. With several objectives, the good trials are
    those on the best fronts.

    Args:
        n_startup_trials: Sample at random until this many trials have finished.
        n_ei_candidates: How many points are drawn near good trials, of which the most promising is tried.
        gamma: Given the number of finished trials, how many count as good: at most 100. By default 15%, up to 25.
        weights: Given the size of a group of trials, the weight of each, oldest first. By default good trials
            are weighted by rank, and the others equally.
        prior_weight: The uniform density counts as this many trials of each group.
        multivariate: False models each parameter by itself.
        constant_liar: False ignores running trials, other than not to repeat them.
        constraints_func: Gives a finished trial's constraint values. It is feasible if none is above 0.
        seed: Takes the place of the study's.

    Optuna's `group`, `consider_prior`, `consider_magic_clip`, `consider_endpoints` and
    `warn_independent_sampling` are accepted, and have no effect.
    """

    _: KW_ONLY
    n_startup_trials: int = 10
    n_ei_candidates: int = 24
    gamma: Callable[[int], int] | None = None
    weights: Callable[[int], Sequence[float] | np.ndarray] | None = None
    prior_weight: float | None = None
    multivariate: bool | None = None
    constant_liar: bool = True
    constraints_func: ConstraintsFunc | None = None
    seed: int | None = None
    group: bool = False
    consider_prior: bool | None = None
    consider_magic_clip: bool | None = None
    consider_endpoints: bool | None = None
    warn_independent_sampling: bool | None = None
    handles_several_objectives: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_count(self, "n_startup_trials", 0)
        check_count(self, "n_ei_candidates", 1)
        check_number(self, "prior_weight", 1e-12, optional=True)
        for name in ("gamma", "weights", "constraints_func"):
            if (function := getattr(self, name)) is not None and not callable(function):
                raise TypeError(f"{name} must be a function, not {function!r}")

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        if len(history.judged) < max(self.n_startup_trials, 1):
            return Proposal(random_point(space, context))
        encoded = cached(history, EncodedTrials, space)
        encoding, order, rng = encoded.encoding, encoded.order, context.rng
        good, bad = self._current(encoded, history, context)
        if len(history.judged) >= _LONG_STUDY and len(good.centres) and rng.random() < _SCOUTING_TURNS:
            point = _scouting_point(encoded, good, context)
            if context.is_new(point):
                return Proposal(point)
        if self.constant_liar and len(history.running) > (context.number in history.running):
            bad = bad.including(pending_rows(encoding, history, context.number).take(order, axis=1))
        pinned = encoding.partial_row(context.fixed).clip(0.0, 1.0) if context.fixed else None
        units = np.empty((self.n_ei_candidates, len(order)))
        for widening in range(_ROUNDS):  # on a discrete space, all points near the good ones may have been tried
            units[:, order] = good.widened(widening).draw(len(units), rng)
            if pinned is not None:
                units = np.where(np.isnan(pinned), units, pinned)
            points = encoding.legalise(units).take(order, axis=1)
            for index in (bad.log_density(points) - good.log_density(points)).argsort():
                if context.is_new(point := encoding.point(units[index], context.fixed)):
                    return Proposal(point)
        return Proposal(point)

    def _current(self, encoded: EncodedTrials, history: History, context: Context) -> _Mixtures:
        trials, rng = len(history.judged), context.rng
        # A branch that looked poor at first may be the best once it is tuned, so each gets turns of its own.
        has_turns = encoded.encoding.space.only_layout is None and len(history.directions) == 1
        if has_turns and trials >= _BRANCH_TURNS_FROM and rng.random() < _BRANCH_TURNS:
            branches = cached(history, Standings).branches(history)
            branch = branches[rng.integers(len(branches))] if branches else Branch()
            numbers = [number for _, number in branch.leaders[: self._good_count(branch.trials)]]
            if numbers and encoded.are_inside(history, numbers):
                return self._fitted(encoded, history, _Good(numbers, branch.trials), trials)
        # One more result changes little in a long study, so a fit then serves for 2, 4 and at last 8 trials.
        trials -= trials % (1 << min((trials // _LONG_STUDY).bit_length(), 3))
        latest = cached(history, _LatestFit, self, encoded)
        if latest.mixtures is None or latest.trials != trials:
            latest.mixtures = self._fitted(encoded, history, self._good(encoded, history, trials), trials)
            latest.trials = trials
        return latest.mixtures

    def _fitted(self, encoded: EncodedTrials, history: History, best: _Good, trials: int) -> _Mixtures:
        good, chosen = best.numbers if self.weights is None else sorted(best.numbers), set(best.numbers)
        bad = [number for number in _selection(history.judged, trials) if number not in chosen]
        rows = encoded.rows(history, good + bad).take(encoded.order, axis=1)
        kernel = _kernel(encoded, rows[: len(good)], best.among)
        prior, joint = self.prior_weight or 1.0, self.multivariate is not False
        return (
            Mixture(kernel, rows[: len(good)], self._weights(1.0 / np.arange(1, len(good) + 1)), prior, joint),
            Mixture(kernel, rows[len(good) :], self._weights(np.ones(len(bad))), prior, joint),
        )

    def _weights(self, default: np.ndarray) -> np.ndarray:
        """With a mean of 1."""
        count, weights = len(default), default
        if not count:
            return default
        if self.weights is not None:
            weights = np.asarray(self.weights(count), dtype=float)
            if weights.shape != (count,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
                raise ValueError(
                    f"weights({count}) must give {count} weights of 0 or more, not all 0, but gave {weights}"
                )
        return weights * (count / weights.sum())

    def _good_count(self, trials: int) -> int:
        if self.gamma is None:
            return min(math.ceil(_GOOD_SHARE * trials), _MOST_GOOD)
        count = self.gamma(trials)
        if not is_number(count) or not 0 <= count < math.inf:
            raise ValueError(f"gamma({trials}) must give a number of trials, not {count!r}")
        return min(math.ceil(count), ELITE)

    def _good(self, encoded: EncodedTrials, history: History, trials: int) -> _Good:
        """The best of the first `trials` that finished."""
        count, later = self._good_count(trials), history.judged[trials:]
        if len(history.directions) == 1 and not (history.reports and forecasts(history).pruned):
            leaders = history.leaders[: count + len(later)]
            numbers = [number for loss, number in leaders if loss < math.inf and number not in later][:count]
            if len(numbers) == count and encoded.are_inside(history, numbers):
                return _Good(numbers, trials)
        contenders = cached(history, Standings).contenders(history, trials)
        if encoded.are_inside(history, contenders[:count]):
            return _Good(contenders[:count], trials)
        # The space has changed. Trials outside it may be unbeatable, so they guide only while few lie inside.
        contenders = cached(history, Standings).contenders(history, trials, also=_selection(history.judged, trials))
        encoded.rows(history, contenders)
        inside = [number for number in contenders if number not in encoded.outside]
        numbers = inside[: self._good_count(len(inside))]
        if len(inside) < _LATEST:
            numbers += [number for number in contenders[:count] if number in encoded.outside][: max(len(numbers), 3)]
        return _Good(numbers, len(inside))


def _scouting_point(encoded: EncodedTrials, good: Mixture, context: Context) -> Point:
    """The weightiest good trial with one value drawn afresh: a way out of a basin once the kernels are narrow."""
    centre, fresh = np.empty(len(encoded.order)), context.rng.random(len(encoded.order))
    centre[encoded.order] = good.centres[good.weights.argmax()]
    centre[context.rng.integers(len(centre))] = np.nan
    return encoded.encoding.point(np.where(np.isnan(centre), fresh, centre), context.fixed)


def _selection(judged: list[int], trials: int) -> list[int]:
    """Of the first `trials`, an even selection of the older ones, and the latest."""
    older = max(trials - _LATEST, 0)
    return judged[: older : math.ceil(older / _LATEST) or 1] + judged[older:trials]


def _kernel(encoded: EncodedTrials, good_rows: np.ndarray, trials: int) -> Kernel:
    """Its widths follow the spread of the good trials, above a floor that sinks slowly enough not to trap them."""
    floor = 0.15 * (10 / max(trials, 5)) ** 0.7
    widths = np.hypot(0.5 * spread(good_rows[:, : len(encoded.steps)]), floor)
    return Kernel(np.maximum(widths, 0.4 * encoded.steps), encoded.choices, _BLUR)
