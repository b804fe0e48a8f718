"""The trial that an objective is given."""

import operator
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from trimtab.execution.results import as_number, named_numbers
from trimtab.history.records import given_cell
from trimtab.seeds import trial_seed
from trimtab.space import Cell, Distribution, Layout, Point, Space
from trimtab.space.declare import check_name, nearest_hint
from trimtab.space.suggest import Suggests


class Plan(NamedTuple):
    """The values chosen for the parameters that a trial is expected to ask for."""

    layout: Layout
    point: Point
    tentative: bool = False
    """Another trial could end as the same point, so each value is confirmed until one is continuous."""


class Job(NamedTuple):
    """All that a trial needs in order to run."""

    number: int
    study_seed: int
    start_time: float
    plan: Plan
    given: Mapping[str, Any]
    """The values that the user queued."""
    user_attrs: dict[str, Any]
    poses_as: int | None = None
    """For a probe, whose own number is no trial's: the one that the objective sees."""


class Link(Protocol):
    """A trial's way back to its study. A trial that asks for what was planned seldom needs `replan`.

    Workers forward any method, given positional arguments that can be pickled.
    """

    @property
    def study(self) -> Any: ...

    def replan(self, number: int, asked: dict[str, Distribution], cells: Point, as_planned: bool = False) -> Plan:
        """A plan that keeps `cells`, and has a value for the last entry of `asked`.

        With `as_planned` there is one already, which a tentative plan needs confirmed.
        """

    def set_attr(self, number: int, key: str, value: Any) -> None: ...

    def report(self, number: int, step: int, value: float) -> None: ...

    def constrain(self, number: int, values: dict[str, float]) -> None: ...

    def set_gradient(self, number: int, gradient: dict[str, float]) -> None: ...


class Trial(Suggests):
    """One evaluation of the objective. ``suggest_*`` gives it values; in a declared space, `params` does."""

    __slots__ = (
        "__weakref__",
        "_asked",
        "_cells",
        "_constraints",
        "_job",
        "_link",
        "_params",
        "_plan",
        "_user_attrs",
        "number",
    )

    def __init__(self, job: Job, link: Link) -> None:
        self.number = job.number
        self._job, self._link, self._plan = job, link, job.plan
        self._asked: dict[str, Distribution] = {}
        self._cells: Point = {}
        self._params: dict[str, Any] = {}
        self._constraints: dict[str, float] = {}
        self._user_attrs = dict(job.user_attrs)

    @property
    def study(self) -> Any:
        return self._link.study

    @property
    def seed(self) -> int:
        """A seed for the objective's own randomness: different for each trial, and the same in a rerun."""
        return trial_seed(self._job.study_seed, self.number)

    @property
    def params(self) -> dict[str, Any]:
        """The values given out so far."""
        return dict(self._params)

    @property
    def distributions(self) -> dict[str, Distribution]:
        return dict(self._asked)

    @property
    def user_attrs(self) -> dict[str, Any]:
        return dict(self._user_attrs)

    @property
    def constraints(self) -> dict[str, float]:
        return dict(self._constraints)

    @property
    def datetime_start(self) -> datetime:
        return datetime.fromtimestamp(self._job.start_time)

    def __getitem__(self, name: str) -> Any:
        return self._params[name]

    def __repr__(self) -> str:
        return f"Trial(number={self.number}, params={self._params})"

    def set_user_attr(self, key: str, value: Any) -> None:
        """Keep a value with this trial. In a file it must be JSON data, or a NumPy number or array."""
        self._link.set_attr(self.number, key, value)
        self._user_attrs[key] = value

    def report(self, value: float, step: int) -> None:
        """Record an intermediate value. A step that is reported again replaces the old value."""
        try:
            number = as_number(value)
        except ValueError as error:
            raise TypeError(f"report() got {error}") from None
        if operator.index(step) < 0:
            raise ValueError(f"A step cannot be negative, but is {step}")
        self._link.report(self.number, operator.index(step), number)

    def set_constraint(self, key: str, value: float) -> None:
        """Record a constraint, which is met when `value` is at most 0. A trial that misses one is never the best."""
        values = named_numbers("set_constraint()", {key: value})
        self._link.constrain(self.number, values)
        self._constraints |= values

    def set_gradient(self, gradient: Mapping[str, float]) -> None:
        """Record how the returned value changes with each named parameter, for `GradientSampler`."""
        slopes = named_numbers("set_gradient()", gradient)
        for name in slopes.keys() - self._asked.keys():
            raise ValueError(f"This trial has no parameter {name!r}.{nearest_hint(name, self._asked)}")
        self._link.set_gradient(self.number, slopes)

    def should_prune(self) -> bool:
        """Whether to stop early. A study does not stop trials by itself, so this is false."""
        return False

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        if name in self._asked:
            return self._suggest_again(name, distribution)
        planned = self._plan.layout.distributions.get(name)
        as_planned = planned is distribution or planned == distribution
        given = self._job.given
        if name in given:
            wanted = given_cell(name, given[name], distribution)
            as_planned = as_planned and self._plan.point[name] == wanted
        if not as_planned:
            check_name(name, len(self._asked))
            self._plan = self._link.replan(self.number, {**self._asked, name: distribution}, self._cells)
        elif self._plan.tentative and isinstance(distribution.size, int):
            self._plan = self._link.replan(self.number, {**self._asked, name: distribution}, self._cells, True)
        elif self._plan.tentative:
            self._plan = self._plan._replace(tentative=False)
        cell = self._cells[name] = self._plan.point[name]
        self._asked[name] = distribution
        if type(cell) is not str:
            value: Any = cell
        else:
            value = given[name] if name in given and not distribution.holds(cell) else distribution.value(cell)
        self._params[name] = value
        return value

    def _suggest_again(self, name: str, distribution: Distribution) -> Any:
        if distribution != self._asked[name] and not distribution.holds(self._cells[name]):
            raise ValueError(
                f"Parameter {name!r} is asked for as {distribution!r}, but this trial already has the value "
                f"{self._params[name]!r} from {self._asked[name]!r}. Use one range for one name."
            )
        return self._params[name]

    def _fill(self, declared: Space) -> None:
        """Asks for each active parameter of a declared space."""
        for name, parameter in declared.parameters.items():
            if (distribution := parameter.given(self._cells)) is not None:
                self._suggest(name, distribution)

    def _used(self) -> "Used":
        return Used(self._asked, tuple(self._cells.values()))


class Used(NamedTuple):
    """What a trial asked for and was given, in order."""

    distributions: dict[str, Distribution]
    cells: Sequence[Cell]
