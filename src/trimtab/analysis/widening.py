"""Which ranges to widen while a study runs. Widening costs trials, so a first guess has the benefit of the doubt."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from trimtab.analysis import ranges
from trimtab.analysis.observations import outcomes
from trimtab.analysis.ranges import HIGH, LOW, Range, Ranges
from trimtab.history import History
from trimtab.seeds import keyed_rng
from trimtab.space import Distribution, Space

_MOST_TRIALS = 80
_PROBES_FROM = 100  # trying every side takes some twenty trials, which a shorter study cannot spare
_FAIR_TRY = 4
_UNPREDICTABLE = 0.8


class _Stance(NamedTuple):
    certainty: float
    """Of a gain beyond the edge, in standard deviations."""
    gain: float
    """As a share of the gap between a typical trial and the best."""
    growth: float


_TRUSTING = _Stance(2.0, 0.12, 0.5)
_DOUBTING = _Stance(0.3, 0.02, 0.75)  # once a best has been found outside the user's ranges
_STUCK = _Stance(-0.3, -1.0, 0.5)


def best_inside(history: History) -> dict[int, int]:
    """For each objective, the best trial that lies in the present space, if there is one."""
    space = history.space
    if len(history.directions) == 1:
        best = next((number for _, number in history.leaders if not space.misfits(history.point(number))), None)
        return {} if best is None else {0: best}
    front = [number for number in history.front if not space.misfits(history.point(number))]
    return {index: front[row] for index, row in enumerate(history.objectives(front).argmin(axis=0))} if front else {}


def widenings(history: History, is_stuck: bool) -> Ranges:
    """The new ranges. A search that is stuck and has learned nothing, as on a plateau, looks further every way."""
    rooms = {
        name: (current, ranges.limits_of(history.own_space[name], current))
        for name, current in history.space.items()
        if isinstance(current, Range) and current.size > 1
    }
    sides = {
        (name, side) for name, (d, limits) in rooms.items() for side in (LOW, HIGH) if ranges.has_room(d, side, limits)
    }
    bests = best_inside(history)
    growths = dict.fromkeys(sides, _STUCK.growth) if is_stuck and not history.leaders else {}
    for objective, number in bests.items() if sides else ():
        growths |= _growths(history, objective, number, sides, is_stuck)
    moved: dict[str, Range] = {}
    for (name, side), growth in sorted(growths.items()):
        current, limits = rooms[name]
        wider = ranges.widened(current, side, limits, growth)
        moved[name] = ranges.between(wider, moved[name].low, wider.high, limits) if name in moved else wider
    return dict(moved)


def _guesses(history: History) -> Space:
    """The ranges that the user last chose, in the objective or with `set_space`."""
    chosen = [one.overrides for one in history.rounds if not one.automatic]
    return chosen[-1].over(history.own_space) if chosen else history.own_space


def retreats(history: History, widened: Mapping[str, Distribution | None], since: int) -> Ranges:
    """Those ranges put back within the user's, on each side where the trials from `since` on found nothing beyond."""
    bests, guesses = [history.point(number) for number in best_inside(history).values()], _guesses(history)
    moved: Ranges = {}
    for name, current in widened.items() if bests else ():
        if isinstance(current, Range) and isinstance(guess := guesses[name], Range):
            used: list[Any] = [best[name] for best in bests if name in best]
            low, high = current.low, current.high
            if low < guess.low <= min(used, default=high) and _has_had_its_chance(history, name, guess, LOW, since):
                low = guess.low
            if high > guess.high >= max(used, default=low) and _has_had_its_chance(history, name, guess, HIGH, since):
                high = guess.high
            if (low, high) != (current.low, current.high):
                moved[name] = ranges.between(current, low, high, (low, high))
    return moved


def _has_had_its_chance(history: History, name: str, guess: Distribution | None, side: int, since: int = 0) -> bool:
    """Whether several trials beyond that end of the user's range did worse than the best. A tie is no evidence."""
    if guess is None:
        return False
    trials = [n for n in history.judged if n >= since and history.losses[n] != history.leaders[0][0]]
    return bool(np.sum(side * (guess.units(history.cells(name, trials)) - 0.5) > 0.5 + 1e-9) >= _FAIR_TRY)


def _growths(
    history: History, objective: int, number: int, sides: set[tuple[str, int]], is_stuck: bool
) -> dict[tuple[str, int], float]:
    space, best = history.space, history.point(number)
    edges = sorted(
        sides.intersection((name, ranges.edge_of(space[name], cell, ranges.NEAR_EDGE)) for name, cell in best.items())
    )
    guesses = _guesses(history)
    stance = _STUCK if is_stuck else _DOUBTING if guesses.misfits(best) else _TRUSTING
    if stance is _TRUSTING:
        edges = [(name, side) for name, side in edges if not _has_had_its_chance(history, name, guesses[name], side)]
    elif is_stuck and len(history) >= _PROBES_FROM:
        edges = sorted((name, side) for name, side in sides if name in best)
    if not edges and not is_stuck:
        return {}
    from trimtab.analysis.survey import Survey
    from trimtab.numerics.threads import one_thread

    seen = outcomes(history, space, objective).near().thinned(_MOST_TRIALS, share_of_good=0.4)
    if seen.is_flat:
        return dict.fromkeys(sides, _STUCK.growth) if is_stuck else {}
    with one_thread():
        survey = Survey(seen, keyed_rng(len(history), "refine"), steps=4)
        if is_stuck and survey.misfit > _UNPREDICTABLE:
            return dict.fromkeys(sides, stance.growth)
        slopes = {(name, side): survey.slope(seen.encoding.names.index(name), side) for name, side in edges}
    return {
        edge: stance.growth for edge, s in slopes.items() if s.certainty > stance.certainty and s.gain > stance.gain
    }
