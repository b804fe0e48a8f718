"""Trials as users see them once they are recorded."""

import copy
from abc import ABCMeta
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import FrozenInstanceError, dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any

from trimtab.history.events import Ending, StudyDirection, TrialState
from trimtab.history.history import History
from trimtab.logging import warn
from trimtab.seeds import trial_seed
from trimtab.space import Cell, Distribution
from trimtab.space.declare import naming, nearest_hint
from trimtab.space.labels import PLAIN_TYPES, value_of
from trimtab.space.overrides import clipped
from trimtab.space.suggest import Suggests


class Replays(Suggests):
    """Answers ``suggest_*`` from given values, so that an objective can be run outside a study."""

    __slots__ = ()
    params: dict[str, Any]
    constraints: dict[str, float]

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        if name not in self.params:
            raise ValueError(f"This trial has no value for parameter {name!r}.{nearest_hint(name, self.params)}")
        cell = given_cell(name, self.params[name], distribution, getattr(self, "distributions", {}).get(name))
        return distribution.value(cell) if distribution.holds(cell) else self.params[name]

    def __getitem__(self, name: str) -> Any:
        return self.params[name]

    def report(self, value: float, step: int) -> None:
        """Has no effect outside a study."""

    def set_constraint(self, key: str, value: float) -> None:
        """Changes this object only."""
        self.constraints[key] = value

    def set_gradient(self, gradient: Mapping[str, float]) -> None:
        """Has no effect outside a study."""

    def should_prune(self) -> bool:
        """Always false outside a study."""
        return False

    def steps(self, count: int) -> Iterator[int]:
        """Every step, as nothing stops a trial outside a study."""
        return iter(range(count))

    def save_checkpoint(self, state: Any) -> None:
        """Has no effect outside a study."""

    def load_checkpoint(self) -> Any:
        """Always None outside a study."""


def given_cell(name: str, value: Any, distribution: Distribution, drawn_from: Distribution | None = None) -> Cell:
    """The cell for a value that the user chose. One that is out of range is used anyway, with a warning."""
    with naming(name):
        cell = distribution.cell(value)
    if not (distribution.allows(cell) or (drawn_from and clipped(drawn_from, distribution) == drawn_from)):
        warn(
            f"Parameter {name!r}: the given value {value!r} is out of range for {distribution!r}. It is used as given."
        )
    return cell


def sole_direction(directions: Sequence[StudyDirection]) -> StudyDirection:
    if len(directions) > 1:
        raise RuntimeError("This study has several objectives. Use directions")
    return directions[0]


class _TakesOptunasKeywords(ABCMeta):
    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        keywords.pop("trial_id", None)
        if (value := keywords.pop("value", None)) is not None:
            keywords["values"] = _values(value, keywords.get("values"))
        return super().__call__(*arguments, **keywords)


@dataclass(frozen=True, slots=True)
class FrozenTrial(Replays, metaclass=_TakesOptunasKeywords):
    """A snapshot of one trial. Changing its dicts does not change the study.

    It also answers ``suggest_*``, so ``objective(study.best_trial)`` runs the winner again.
    """

    number: int
    state: TrialState
    values: list[float] | None = None
    params: dict[str, Any] = field(default_factory=dict)
    distributions: dict[str, Distribution] = field(default_factory=dict, repr=False)
    datetime_start: datetime | None = None
    datetime_complete: datetime | None = None
    user_attrs: dict[str, Any] = field(default_factory=dict)
    system_attrs: dict[str, Any] = field(default_factory=dict)
    """Where they apply: ``fail_reason``, ``traceback``, ``inconclusive``, ``fixed_params``, ``retry_of``,
    ``forked_from`` and ``confirms``."""
    intermediate_values: dict[int, float] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)
    """What the objective returned, if that was a dict."""
    constraints: dict[str, float] = field(default_factory=dict)
    """The trial is feasible if each is at most 0."""
    study_seed: int = field(default=0, repr=False, compare=False)

    def __lt__(self, other: "FrozenTrial") -> bool:
        return self.number < other.number

    def __le__(self, other: "FrozenTrial") -> bool:
        return self.number <= other.number

    @property
    def _trial_id(self) -> int:
        return self.number

    @property
    def seed(self) -> int:
        """As `Trial.seed` was, so that running the trial again gives the same result."""
        return trial_seed(self.study_seed, self.number)

    @property
    def value(self) -> float | None:
        if self.values is not None and len(self.values) > 1:
            raise RuntimeError("This trial has several values. Use .values")
        return None if self.values is None else self.values[0]

    @property
    def duration(self) -> timedelta | None:
        if self.datetime_start is None or self.datetime_complete is None:
            return None
        return self.datetime_complete - self.datetime_start

    @property
    def last_step(self) -> int | None:
        return max(self.intermediate_values, default=None)

    @property
    def fail_reason(self) -> str | None:
        """Why the trial failed, if it did."""
        return self.system_attrs.get("fail_reason")

    def set_user_attr(self, key: str, value: Any) -> None:
        """Changes this snapshot only."""
        self.user_attrs[key] = value


def _refuse_change(trial: FrozenTrial, name: str, value: Any) -> None:
    field_name = "values" if name == "value" else name
    raise FrozenInstanceError(f"A trial's record cannot be changed. Use dataclasses.replace(trial, {field_name}=...)")


FrozenTrial.__setattr__ = _refuse_change  # type: ignore[assignment,method-assign]
_new_record = partial(type.__call__, FrozenTrial)  # skips the metaclass, as a study may list very many


class FixedTrial(Replays):
    """Runs an objective on given values, without a study.

    >>> FixedTrial({"x": 0.25}).suggest_float("x", 0, 1)
    0.25
    """

    def __init__(self, params: Mapping[str, Any], number: int = 0) -> None:
        self.params, self.number, self.seed = dict(params), number, number
        self.user_attrs: dict[str, Any] = {}
        self.system_attrs: dict[str, Any] = {}
        self.distributions: dict[str, Distribution] = {}
        self.constraints, self.datetime_start = {}, datetime.now()

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        value = super()._suggest(name, distribution)
        self.distributions[name] = distribution
        return value

    def set_user_attr(self, key: str, value: Any) -> None:
        self.user_attrs[key] = value


def create_trial(
    *,
    state: TrialState = TrialState.COMPLETE,
    value: float | None = None,
    values: Sequence[float] | None = None,
    params: Mapping[str, Any] | None = None,
    distributions: Mapping[str, Distribution] | None = None,
    user_attrs: Mapping[str, Any] | None = None,
    system_attrs: Mapping[str, Any] | None = None,
    intermediate_values: Mapping[int, float] | None = None,
    constraints: Mapping[str, float] | None = None,
) -> FrozenTrial:
    """A record of a trial that ran elsewhere, for `Study.add_trial`."""
    return FrozenTrial(
        number=-1,
        state=TrialState(state),
        values=_values(value, values),
        params=dict(params or {}),
        distributions=dict(distributions or {}),
        user_attrs=dict(user_attrs or {}),
        system_attrs=dict(system_attrs or {}),
        intermediate_values=dict(intermediate_values or {}),
        constraints=listed_constraints(system_attrs or {}) | dict(constraints or {}),
    )


def _values(value: float | None, values: Sequence[float] | None) -> list[float] | None:
    if value is not None and values is not None:
        raise ValueError("Give value or values, not both")
    return [value] if value is not None else None if values is None else list(values)


def listed_constraints(system_attrs: Mapping[str, Any]) -> dict[str, float]:
    """Optuna keeps what a ``constraints_func`` gave as a list in a system attribute."""
    return {str(index): float(value) for index, value in enumerate(system_attrs.get("constraints") or ())}


_parsed = lru_cache(maxsize=4096)(value_of)


def user_values(cells: Mapping[str, Cell], objects: Mapping[str, Any]) -> dict[str, Any]:
    """Cells as values. `objects` holds the choices that cannot be rebuilt from their labels."""
    if str not in map(type, cells.values()):
        return dict(cells)

    def choice(label: str) -> Any:
        if label in objects:
            return objects[label]
        value = _parsed(label)
        return value if type(value) in PLAIN_TYPES else copy.deepcopy(value)

    return {name: choice(cell) if isinstance(cell, str) else cell for name, cell in cells.items()}


def _distributions(history: History, number: int) -> dict[str, Distribution]:
    """Those that the trial's values were drawn from."""
    own = history.layouts[number].distributions
    overrides = history.overrides_of(history.confirms.get(number, number)) if history.rounds else None
    if overrides is None:
        return dict(own)
    return {name: overrides.applied(name, distribution) for name, distribution in own.items()}


DERIVED_ATTRS = frozenset(
    {"confirms", "fail_reason", "fixed_params", "forked_from", "inconclusive", "retry_of", "traceback"}
)
"""The system attributes that follow from other events."""


def record_of(history: History, number: int, objects: Mapping[str, Any], deepcopy: bool = True) -> FrozenTrial:
    system_attrs: dict[str, Any] = dict(history.system_attrs.get(number, ()))
    if number in history.failures:
        system_attrs["fail_reason"], traceback = history.failures[number]
        if traceback:
            system_attrs["traceback"] = traceback
        if history.endings[number] is not Ending.BAD:
            system_attrs["inconclusive"] = True
    if number in history.queued:
        system_attrs["fixed_params"] = user_values(history.queued[number], objects)
    if number in history.retry_of:
        system_attrs["retry_of"] = history.retry_of[number]
    if number in history.confirms:
        system_attrs["confirms"] = history.confirms[number]
    if number in history.origins:
        system_attrs["forked_from"] = history.origins[number]._asdict()

    def copied(column: Mapping[int, dict[str, Any]]) -> dict[str, Any]:
        return {} if number not in column else copy.deepcopy(column[number]) if deepcopy else dict(column[number])

    values, start, end = history.values[number], history.start_times[number], history.end_times[number]
    return _new_record(
        number,
        history.states[number],
        None if values is None else list(values),
        user_values(history.point(number), objects),
        _distributions(history, number),
        None if start is None else datetime.fromtimestamp(start),
        None if end is None else datetime.fromtimestamp(end),
        copied(history.trial_attrs),
        system_attrs,
        dict(history.reports.get(number, ())),
        copied(history.metrics),
        dict(history.constraints.get(number, ())),
        history.seed_of(number),
    )
