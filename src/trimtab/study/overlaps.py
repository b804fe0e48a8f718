"""Keeps parallel trials from ending as repeats while a learned space is still uncertain.

Two different plans can end as one point, if the objective returns without asking for what tells them apart.
That only shows when it returns. So where no trial has yet run to the end, trials confirm each discrete value,
and one waits while another stands at the same values, until that one asks for more or finishes.
"""

import time
from collections.abc import Mapping

from trimtab.execution.trial import Plan
from trimtab.history import Ending, History
from trimtab.history.events import is_asked
from trimtab.space import Cell, Distribution, Layout, Point
from trimtab.space.learning import Path

_FEW_VALUES = 40  # a parameter with more is hardly ever a condition
SMALL_SPACE = 500
"""With no more points than this, running trials so often start alike that all confirm their values."""
_SECONDS_FOR_FIRST_CALL = 0.5


class NotYet(Exception):
    """A trial's call cannot be answered until some other trial has got further."""


class ShownValues:
    """The values of few-valued parameters that some trial has taken all the way through the objective."""

    def __init__(self) -> None:
        self._paths: list[Path] = []
        self._count = 0
        self._shown: set[tuple[str, Cell]] = set()

    def lacks_any(self, history: History, layout: Layout, point: Point) -> bool:
        if history.paths is not self._paths:
            self._paths, self._count, self._shown = history.paths, 0, set()
        for path in self._paths[self._count :]:
            if path.whole:
                self._shown.update(_conditions(path.layout, dict(zip(path.layout.names, path.cells, strict=True))))
        self._count = len(self._paths)
        return not self._shown.issuperset(_conditions(layout, point))


def _conditions(layout: Layout, point: Point) -> list[tuple[str, Cell]]:
    """Only those before the first continuous parameter, after which no repeat is possible."""
    found = []
    for name, distribution in layout.distributions.items():
        if not isinstance(distribution.size, int):
            break
        if distribution.size <= _FEW_VALUES:
            found.append((name, point[name]))
    return found


def are_discrete(asked: Mapping[str, Distribution]) -> bool:
    return all(isinstance(distribution.size, int) for distribution in asked.values())


def other_trials(history: History, number: int | None) -> list[int]:
    """The running trials that will end by themselves, which those from ``ask`` need not."""
    return [other for other, run in history.running.items() if other != number and not is_asked(run)]


def is_crowded(history: History) -> bool:
    """Whether, before any result, as many trials run as the space is known to have points."""
    if history.judged or history.settings["allow_repeats"] or not (others := other_trials(history, None)):
        return False
    if history.space:
        return len(others) >= history.space.size
    # An objective that is slow to ask, or never does, must not keep the workers idle.
    return 0 <= time.time() - (history.start_times[others[0]] or 0.0) < _SECONDS_FOR_FIRST_CALL


def _extends(path: Path, values: Point) -> bool:
    count = len(values)
    return tuple(path.cells[:count]) == tuple(values.values()) and path.layout.names[:count] == tuple(values)


def was_passed(history: History, values: Point) -> bool:
    """Whether the objective has ever asked for more after these values."""
    return any(len(path.cells) > len(values) and _extends(path, values) for path in reversed(history.paths))


def is_enclosed(history: History, number: int, plan: Plan) -> bool:
    """Whether another trial, planned when less was known, has all of this plan's values and more."""
    others = other_trials(history, number) if plan.layout.discrete else ()
    larger = (other for other in others if len(history.layouts[other].names) > len(plan.point))
    return any(plan.point.items() <= history.point(other).items() for other in larger)


def is_taken(history: History, number: int, values: Point) -> bool:
    """Whether, since that trial was planned, another has ended or paused on just these values, or is planned to."""
    recent = [
        *history.judged[history.progress[number].judged_before :],
        *history.paused,
        *other_trials(history, number),
    ]
    same = [n for n in recent if len(history.layouts[n].names) == len(values) and history.point(n) == values]
    return bool(same) and (Ending.COMPLETE in (history.endings[n] for n in same) or not was_passed(history, values))


def is_occupied(history: History, number: int, values: Point) -> bool:
    """Whether another trial has been given just these values, and may be at work on them."""
    count, items = len(values), list(values.items())
    standing = (other for other in other_trials(history, number) if history.progress[other].asked == count)
    return any(list(history.point(other).items())[:count] == items for other in standing) and not was_passed(
        history, values
    )
