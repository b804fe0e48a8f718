"""Checks that a space which looks exhausted is still the one that the objective asks for."""

from collections.abc import Callable
from typing import Any

from trimtab.execution.attempt import Outcome
from trimtab.execution.trial import Job, Plan
from trimtab.history import Ending, History
from trimtab.history.events import Probed
from trimtab.space import Point, Space
from trimtab.space.layout import layout_of
from trimtab.study.journal import Journal, definitions

_NO_TRIAL = -1


def objective_has_changed(journal: Journal, attempt: Callable[[Job], Outcome], run: str, since: int) -> bool:
    """Probes each branch that a trial before number `since` took, and logs the first change found."""
    history = journal.read()
    space, own = history.space, history.own_space
    if history.declared and len(space) == len(history.declared):
        return False
    for point in _branches_to_probe(history, space, since):
        plan = Plan(layout_of({name: d for name, d in own.active(point).items() if name in point}), point)
        _, used, returned, *_ = attempt(Job(_NO_TRIAL, history.settings["seed"], 0.0, plan, {}, {}, len(history)))
        if used is None:  # its worker was lost, which shows nothing
            continue
        layout = layout_of(used.distributions)
        if returned or not plan.layout.starts_with(layout):
            probed = Probed(run, layout.key, used.cells, returned)
            journal.write(lambda history: [*definitions(history, [layout]), probed])  # noqa: B023
            if journal.history.own_space is not own:
                return True
    return False


def _branches_to_probe(history: History, space: Space, since: int) -> list[Point]:
    parents = {parent for _, parameter in space.steps for parent in parameter.parents}
    branches: dict[tuple[Any, ...], Point] = {}
    for number in filter(since.__gt__, history.judged):
        point = history.point(number)
        misfits = space.misfits(point)
        if not misfits or (history.endings[number] is not Ending.COMPLETE and point.keys().isdisjoint(misfits)):
            branches[history.layouts[number].key, *map(point.get, parents)] = point
    points = [point for point in branches.values() if point]
    # Where no trial lies in the space, its first point still shows whether the first ranges have changed.
    return points if branches or len(history) > since else [space.point_at([0.0] * len(space), {})]
