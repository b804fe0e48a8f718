"""The trial that an objective is given."""

import operator
import pickle
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from trimtab.exceptions import TrialPruned
from trimtab.execution.detached import DetachedTrial
from trimtab.execution.results import as_number, named_numbers
from trimtab.history.records import given_cell, user_values
from trimtab.logging import warn
from trimtab.schedulers.base import Review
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
    resumes_after: int | None = None
    """The step of the checkpoint that it goes on from."""
    is_asked: bool = False


class Halt(BaseException):
    """Unwinds an objective between two steps, so that an early loss is never returned as a final one."""

    def __init__(self, pauses: bool) -> None:
        super().__init__(pauses)
        self.pauses = pauses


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

    def count_steps(self, number: int, count: int) -> None: ...

    def review(self, number: int) -> Review: ...

    def save_checkpoint(self, number: int, step: int, data: bytes) -> None: ...

    def load_checkpoint(self, number: int) -> bytes: ...

    def constrain(self, number: int, values: dict[str, float]) -> None: ...

    def set_gradient(self, number: int, gradient: dict[str, float]) -> None: ...


class Trial(Suggests):
    """One evaluation of the objective. ``suggest_*`` gives it values; in a declared space, `params` does."""

    __slots__ = (
        "__weakref__",
        "_asked",
        "_cells",
        "_constraints",
        "_has_news",
        "_has_steps",
        "_is_stepping",
        "_job",
        "_link",
        "_params",
        "_plan",
        "_replaceable",
        "_reported",
        "_saved_after",
        "_step",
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
        self._saved_after = job.resumes_after
        self._step = -1 if job.resumes_after is None else job.resumes_after
        self._reported: set[int] = set()
        self._replaceable: int | None = None
        self._has_steps = self._is_stepping = self._has_news = False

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
    def relative_params(self) -> dict[str, Any]:
        """The values that were planned together, for the parameters that the trial is expected to ask for."""
        return user_values(self._plan.point, {}) | self._params

    @property
    def _trial_id(self) -> int:
        return self.number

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

    def __deepcopy__(self, memo: Any = None) -> "Trial":
        """A copy of a model that refers to its trial, as through a pruning callback, refers to the same one."""
        return self

    __copy__ = __deepcopy__

    def __reduce__(self) -> tuple[Any, ...]:
        return DetachedTrial, (self._params, self.number, self.seed, self._user_attrs)

    def set_user_attr(self, key: str, value: Any) -> None:
        """Keep a value with this trial. In a file it must be JSON data, or a NumPy number or array."""
        self._link.set_attr(self.number, key, value)
        self._user_attrs[key] = value

    def report(self, value: float, step: int) -> None:
        """Record an intermediate value. The latest step can be replaced, but a second pass over steps is ignored."""
        try:
            number = as_number(value)
        except ValueError as error:
            raise TypeError(f"report() got {error}") from None
        is_whole_float = isinstance(step, float) and step % 1 == 0  # as the epochs of some trainers are
        if (step := int(step) if is_whole_float else operator.index(step)) < 0:
            raise ValueError(f"A step cannot be negative, but is {step}")
        if step in self._reported and step != self._replaceable:
            self._replaceable = None  # or the next trial's first fold would be judged against this one's last
            return warn("A trial reports its steps a second time, as for another fold. Only the first values count.")
        self._link.report(self.number, step, number)
        self._reported.add(step)
        self._replaceable = step
        self._has_news = True
        if not self._is_stepping and step > self._step:
            self._step = step

    def should_prune(self) -> bool:
        """Whether the study's pruner would stop this trial, given its reports. If so, raise `TrialPruned`."""
        review = self._link.review(self.number)
        return review is Review.STOP or (review is Review.PAUSE and not self._is_stepping)

    def steps(self, count: int) -> Iterator[int]:
        """The steps from 0 to `count` - 1 or, after a checkpoint, those that are left: always at least one.

        Between two steps the study's scheduler may stop or pause the trial, which unwinds the objective.
        For a trial from ``ask`` that raises `TrialPruned`.
        """
        if (count := operator.index(count)) < 1:
            raise ValueError(f"A trial needs at least one step, not {count}")
        if self._has_steps:
            raise RuntimeError("steps() can be called only once in a trial, as a checkpoint holds one position")
        self._has_steps = True
        self._link.count_steps(self.number, count)
        resumes_after = self._job.resumes_after
        return self._steps(0 if resumes_after is None else min(resumes_after + 1, count - 1), count)

    def _steps(self, first: int, count: int) -> Iterator[int]:
        is_pausing, self._is_stepping = False, True
        try:
            for step in range(first, count):
                self._step, self._has_news = step, False
                yield step
                if step == count - 1:
                    return
                review = self._link.review(self.number) if self._has_news else Review.CONTINUE
                is_pausing |= review is Review.PAUSE
                can_pause = self._saved_after is not None and not self._job.is_asked
                if review is Review.STOP or (is_pausing and not can_pause):
                    raise TrialPruned(f"Stopped after step {step}") if self._job.is_asked else Halt(pauses=False)
                if is_pausing and self._saved_after == step:  # or else steps would be trained twice
                    raise Halt(pauses=True)
        finally:
            self._is_stepping = False

    def save_checkpoint(self, state: Any) -> None:
        """Keep the state at the end of the current step, as a pickle in the study's storage."""
        import cloudpickle

        try:
            data = cloudpickle.dumps(state)
        except Exception as error:
            raise TypeError(f"save_checkpoint() needs a value that can be pickled: {error}") from error
        self._link.save_checkpoint(self.number, self._step, data)
        self._saved_after = self._step

    def load_checkpoint(self) -> Any:
        """The state that this trial goes on from: None, unless it was resumed, retried or forked."""
        if self._job.resumes_after is None:
            return None
        return pickle.loads(self._link.load_checkpoint(self.number))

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

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        if name in self._asked:
            return self._suggest_again(name, distribution)
        layout, point, tentative = self._plan
        planned, given = layout.distributions.get(name), self._job.given
        as_planned = planned is not None and planned.key == distribution.key
        if as_planned and not (given or tentative) and type(cell := point[name]) is not str:  # nearly every call
            self._asked[name] = distribution
            self._cells[name] = self._params[name] = cell
            return cell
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
