"""Checks that a space which looks exhausted is still the one that the objective asks for."""

from collections.abc import Mapping
from typing import Any

from trimtab.execution.attempt import Task, is_pruning
from trimtab.execution.trial import Job, Plan, Trial
from trimtab.history import Ending, History
from trimtab.history.events import Probed
from trimtab.space import Distribution, Point, Space
from trimtab.space.layout import layout_of
from trimtab.study.desk import Desk
from trimtab.study.journal import definitions


class _Unwind(BaseException):
    """Leaves the objective before it starts on its real work."""


class _Probe(Trial):
    """Replays a known point, and stops at its last parameter or at the first surprise. Writes nothing."""

    __slots__ = ("surprised",)

    def __init__(self, job: Job, desk: Desk) -> None:
        super().__init__(job, desk)
        self.surprised = False

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        expected = list(self._plan.layout.distributions.items())[len(self._asked) :][:1]
        if name not in self._asked and expected != [(name, distribution)]:
            self._asked[name], self._cells[name], self.surprised = distribution, distribution.at(0.5), True
            raise _Unwind
        value = super()._suggest(name, distribution)
        if len(self._asked) == len(self._plan.layout.names):
            raise _Unwind
        return value

    def set_user_attr(self, key: str, value: Any) -> None:
        self._user_attrs[key] = value

    def set_constraint(self, key: str, value: float) -> None:
        self._constraints[key] = value

    def set_gradient(self, gradient: Mapping[str, float]) -> None:
        """A probe is no trial, so it has no gradient."""

    def report(self, value: float, step: int) -> None:
        """A probe is no trial, so it has no curve."""


def objective_has_changed(desk: Desk, task: Task, run: str, since: int) -> bool:
    """Probes each branch that a trial before number `since` took, and logs the first change found."""
    history = desk.journal.read()
    if task.declared and len(history.space) == len(task.declared):
        return False
    space = history.space
    for point in _branches_to_probe(history, space, since):
        plan = Plan(layout_of({name: d for name, d in space.active(point).items() if name in point}), point)
        probe = _Probe(Job(len(history), history.settings["seed"], 0.0, plan, {}, {}), desk)
        returned = _replay(task, probe)
        if probe.surprised or returned:
            layout, cells = layout_of(probe._used().distributions), probe._used().cells
            probed = Probed(run, layout.key, cells, returned)
            desk.journal.write(lambda history: [*definitions(history, [layout]), probed])  # noqa: B023
            if desk.journal.history.space is not space:
                return True
    return False


def _replay(task: Task, probe: _Probe) -> bool:
    """True if the objective returned without asking for all that it used to."""
    try:
        if task.declared:
            probe._fill(task.declared)
        task.objective(probe)
    except _Unwind:
        return False
    except BaseException as error:
        if is_pruning(error) or isinstance(error, task.catch):
            return False
        raise
    return True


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
