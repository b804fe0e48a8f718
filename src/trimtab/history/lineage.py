"""The trials that a fork descends from, and the values that its training went through."""

import bisect
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from trimtab.history.columns import Origin
from trimtab.history.history import History
from trimtab.history.records import user_values


class Stage(NamedTuple):
    first_step: int
    params: dict[str, Any]


class Schedule(list[Stage]):
    """Parameter values that change during training: a list of ``(first_step, params)``, earliest first.

    >>> schedule = Schedule([(0, {"rate": 0.1}), (10, {"rate": 0.01})])
    >>> schedule.at(9), schedule.at(10)
    ({'rate': 0.1}, {'rate': 0.01})
    """

    def __init__(self, stages: Iterable[tuple[int, Mapping[str, Any]]]) -> None:
        super().__init__(Stage(first_step, dict(params)) for first_step, params in stages)

    def at(self, step: int) -> dict[str, Any]:
        """The values in use during that step."""
        return self[max(bisect.bisect_right(self, step, key=lambda stage: stage.first_step) - 1, 0)].params


def first_attempt(history: History, number: int) -> int:
    """The trial itself or, for a retry, the one that first tried its point."""
    return history.attempts(number)[-1] if number in history.retry_of else number


def origin_of(history: History, number: int) -> Origin | None:
    """Where a fork, or a retry of one, began."""
    return history.origins.get(first_attempt(history, number))


def first_step(history: History, number: int) -> int:
    """The first that a trial trained with its own values: 0 unless it is a fork."""
    origin = origin_of(history, number)
    return 0 if origin is None else origin.step + 1


def lineage(history: History, number: int) -> list[int]:
    """The trials whose training this one took over, oldest first, and then itself."""
    numbers = [number]
    while (origin := origin_of(history, numbers[-1])) is not None:
        numbers.append(origin.parent)
    return numbers[::-1]


def schedule(history: History, number: int, objects: Mapping[str, Any]) -> Schedule:
    """One stage for each trial of the lineage. `objects` holds the choices that labels cannot rebuild."""
    return Schedule((first_step(history, n), user_values(history.point(n), objects)) for n in lineage(history, number))
