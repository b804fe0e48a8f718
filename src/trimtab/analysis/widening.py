"""Which ranges to widen while a study runs. Widening costs trials, so a first guess has the benefit of the doubt."""

from typing import NamedTuple

from trimtab.analysis import ranges
from trimtab.analysis.observations import outcomes
from trimtab.analysis.ranges import HIGH, LOW, Range, Ranges
from trimtab.history import History
from trimtab.seeds import keyed_rng

_MOST_TRIALS = 80
_UNPREDICTABLE = 0.8


class _Stance(NamedTuple):
    certainty: float
    """Of a gain beyond the edge, in standard deviations."""
    gain: float
    """As a share of the gap between a typical trial and the best."""
    growth: float


_TRUSTING = _Stance(1.5, 0.06, 0.5)
_DOUBTING = _Stance(0.3, 0.02, 0.75)  # once a best has been found outside the objective's own ranges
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


def _growths(
    history: History, objective: int, number: int, sides: set[tuple[str, int]], is_stuck: bool
) -> dict[tuple[str, int], float]:
    space, best = history.space, history.point(number)
    edges = sorted(
        sides.intersection((name, ranges.edge_of(space[name], cell, ranges.NEAR_EDGE)) for name, cell in best.items())
    )
    if not edges and not is_stuck:
        return {}
    from trimtab.analysis.model import one_thread
    from trimtab.analysis.survey import Survey

    seen = outcomes(history, space, objective).near().thinned(_MOST_TRIALS, share_of_good=0.4)
    if seen.is_flat:
        return dict.fromkeys(sides, _STUCK.growth) if is_stuck else {}
    stance = _STUCK if is_stuck else _DOUBTING if history.own_space.misfits(best) else _TRUSTING
    with one_thread():
        survey = Survey(seen, keyed_rng(len(history), "refine"), steps=4)
        if is_stuck and survey.misfit > _UNPREDICTABLE:
            return dict.fromkeys(sides, stance.growth)
        slopes = {(name, side): survey.slope(seen.encoding.names.index(name), side) for name, side in edges}
    return {
        edge: stance.growth for edge, s in slopes.items() if s.certainty > stance.certainty and s.gain > stance.gain
    }
