"""The first trials of a warm-started study: the best points of the earlier studies."""

import numpy as np

from trimtab.history import History
from trimtab.history.columns import Earlier
from trimtab.samplers.base import Context, Sampler
from trimtab.space import Categorical, Cell, Distribution, Point, Space

_MOST_STARTS = 3


def opening_turn(space: Space, history: History, context: Context) -> int:
    """Counts from 0 the trials that are left to the sampler. The queued ones and the defaults come before them."""
    return context.number - len(history.queued) - bool(space.defaults)


def count_of_starts(history: History) -> int:
    return min(len(history.earlier), _MOST_STARTS)


def inherited_start(sampler: Sampler, space: Space, history: History, context: Context) -> Point | None:
    """The point for this trial, if it is among the first and that point is new."""
    turn = max(opening_turn(space, history, context), 0)
    # A sampler with a form `without_results` keeps to points of its own, such as a grid's.
    if turn >= count_of_starts(history) or hasattr(sampler, "without_results"):
        return None
    earlier = history.earlier[turn]
    best = earlier.points[best_index(earlier, turn)]
    if not best.keys() & space.keys():
        return None
    point: Point = {}
    for name, parameter in space.steps:
        if name not in point and (distribution := parameter.given(point)) is not None:
            point[name] = (
                context.fixed[name] if name in context.fixed else _nearest(distribution, best.get(name), context)
            )
    return point if context.is_new(point) else None


def best_index(earlier: Earlier, objective: int) -> int:
    """`objective` wraps around, so that successive starts go to different ends of a front."""
    return int(np.argmin([losses[objective % len(losses)] for losses in earlier.losses]))


def _nearest(distribution: Distribution, cell: Cell | None, context: Context) -> Cell:
    """Where the earlier study offers nothing usable: the middle of a range, or any choice."""
    unit = float(distribution.units([cell])[0])
    if isinstance(distribution, Categorical):
        return distribution.at(unit if unit >= 0 else context.rng.random())
    if cell is not None and distribution.holds(cell):
        return distribution.cell(cell)
    return distribution.at(0.5 if np.isnan(unit) else min(max(unit, 0.0), 1.0))
