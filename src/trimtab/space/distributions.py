"""The kinds of parameter: what values each can take, and where those lie on the unit interval."""

import copy
import itertools
import json
import math
import numbers
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from trimtab.seeds import spread_out
from trimtab.space.labels import PLAIN_TYPES, ObjectLabel, is_literal, label_of, value_of

Cell = int | float | str
"""A value as the history holds it: a number, or the label of a choice."""
Point = dict[str, Cell]
"""The cells of one configuration, by parameter name. An inactive parameter is absent."""
Condition = Mapping[str, Any]

MAX_CHOICES = 100_000
_CONTINUOUS_CELLS = 100_000
NO_DEFAULT: Any = ...
"""For choices, among which None may be the default."""


class Distribution(ABC):
    """The domain of one parameter. Immutable; equal when it holds the same values in the same way."""

    size: int | float
    """How many values there are: ``math.inf`` if continuous."""
    when: Condition | None = None
    objects: Mapping[str, Any] = {}
    """The choices that cannot be rebuilt from their labels."""
    limits: tuple[Any, Any] | None = None
    """How far refinement and `Study.set_space` may move a range. None if they must stay within it."""
    default_cell: Cell | None = None

    @property
    def default(self) -> Any:
        """The value that is tried first, if one was given."""
        return None if self.default_cell is None else self.value(self.default_cell)

    def _set_default(self, default: Any) -> None:
        if not self.holds(cell := self.cell(default)):
            raise ValueError(f"the default {default!r} is not one of the values of {self!r}")
        self.default_cell = cell

    def _hints(self) -> dict[str, Any]:
        hints = {"limits": self.limits and list(self.limits), "default": self.default_cell}
        return {name: hint for name, hint in hints.items() if hint is not None}

    @abstractmethod
    def at(self, unit: float) -> Cell:
        """The cell at a position from 0 to 1. Uniform positions give the distribution's own odds."""

    @abstractmethod
    def units(self, cells: Sequence[Cell | None]) -> np.ndarray:
        """The position of each cell: NaN where there is none, and outside 0 to 1 if out of range."""

    @abstractmethod
    def snap(self, units: np.ndarray) -> np.ndarray:
        """Each position moved to that of the cell which it selects."""

    @abstractmethod
    def holds(self, cell: Cell) -> bool:
        """Whether the cell is in the domain."""

    def allows(self, cell: Cell) -> bool:
        """Whether the cell is in the domain, or within the limits."""
        if self.limits is None or isinstance(cell, str):
            return self.holds(cell)
        return self.limits[0] <= cell <= self.limits[1]

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The description that a storage keeps."""

    def cells(self) -> Iterator[Cell]:
        """Every cell, lazily. A continuous domain gives a long, evenly spread selection."""
        return (self.at(spread_out(i + 1)) for i in range(_CONTINUOUS_CELLS))

    def cell(self, value: Any) -> Cell:
        """A user's value as a cell, whether or not it is in the domain."""
        if not is_number(value) or not math.isfinite(value):
            raise ValueError(f"{value!r} is not a finite number")
        return int(value) if isinstance(value, numbers.Integral) else float(value)

    def value(self, cell: Cell) -> Any:
        """A cell as the value that the user's code gets."""
        return cell

    def to_internal_repr(self, value: Any) -> float:
        """A value as the one number that samplers in Optuna's style work with. For a choice, its index."""
        return float(self.cell(value))

    def to_external_repr(self, number: float) -> Any:
        """The inverse of `to_internal_repr`."""
        return self.cell(number)

    def _contains(self, number: float) -> bool:
        return self.holds(self.cell(number))

    def single(self) -> bool:
        """Whether there is only one value."""
        return self.size == 1

    @cached_property
    def key(self) -> str:
        return sys.intern(json.dumps(self.to_json()))  # so that equal keys compare at once

    @cached_property
    def bare_key(self) -> str:
        """The same for two that differ only in their limits or default."""
        return json.dumps({name: part for name, part in self.to_json().items() if name not in ("limits", "default")})

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Distribution) and self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)


def as_floats(cells: Sequence[Cell | None]) -> np.ndarray:
    """Cells as numbers. The label of a numeric choice counts, since a parameter may change its kind."""
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        values = (value_of(cell) if isinstance(cell, str) else cell for cell in cells)
        return np.array([value if is_number(value) else None for value in values], dtype=float)


class _Range(Distribution):
    """Numbers between two bounds, continuous or on a grid that starts at `low`."""

    low: Any
    high: Any
    step: Any
    log: bool
    _start: float

    def _set_up(self, low: Any, high: Any, log: bool, step: Any, when: Condition | None) -> None:
        if low > high:
            raise ValueError(f"low ({low}) is above high ({high})")
        if log and low <= 0:
            raise ValueError(f"a log scale needs low above 0, not {low}")
        if step is not None and step <= 0:
            raise ValueError(f"step must be above 0, not {step}")
        if math.isinf(high - low):
            raise ValueError(f"the range from {low} to {high} is too wide for a float")
        self.low, self.high, self.log, self.step, self.when = low, high, bool(log), step, when
        self.size = 1 if low == high else math.inf if step is None else self._grid_size()
        # Each grid value owns half a step on either side, so that the ends are as likely as the rest.
        margin = (step or 0) / 2
        ends = low - margin, high if step is None else self._grid_cell(int(self.size) - 1) + margin
        self._start, end = map(math.log, ends) if log else ends
        self._width = (end - self._start) or 1.0

    def _set_hints(self, limits: Any, default: Any) -> None:
        if limits is not None:
            if not isinstance(limits, list | tuple) or len(limits) != 2:
                raise ValueError(f"limits must be a pair, (lowest, highest), not {limits!r}")
            lowest, highest = (self._bound("each of the limits", limit) for limit in limits)
            if not (lowest <= self.low and self.high <= highest):
                raise ValueError(f"the limits {tuple(limits)} must contain the range from {self.low} to {self.high}")
            if self.log and lowest <= 0:
                raise ValueError(f"a log scale needs limits above 0, not {tuple(limits)}")
            self.limits = lowest, highest
        if default is not None:
            self._set_default(default)

    @staticmethod
    @abstractmethod
    def _bound(what: str, number: Any) -> Any: ...

    @abstractmethod
    def _grid_size(self) -> int: ...

    @abstractmethod
    def _grid_cell(self, index: int) -> int | float: ...

    def at(self, unit: float) -> Cell:
        number = self._start + unit * self._width
        if self.log:
            number = math.exp(number)
        if self.step is not None:
            return self._grid_cell(min(max(round((number - self.low) / self.step), 0), int(self.size) - 1))
        if self.low < number < self.high and 0 < unit < 1:
            return number
        return self.low if unit < 0.5 else self.high

    def units(self, cells: Sequence[Cell | None]) -> np.ndarray:
        return self._positions(as_floats(cells))

    def _positions(self, values: np.ndarray) -> np.ndarray:
        return ((np.log(np.maximum(values, 1e-300)) if self.log else values) - self._start) / self._width

    def snap(self, units: np.ndarray) -> np.ndarray:
        if self.step is None:
            return np.zeros_like(units) if self.size == 1 else units
        values = self._start + units * self._width
        steps = np.rint(((np.exp(values) if self.log else values) - self.low) / self.step)
        return self._positions(self.low + np.minimum(np.maximum(steps, 0.0), float(self.size - 1)) * self.step)

    def holds(self, cell: Cell) -> bool:
        if isinstance(cell, str) or not self.low <= cell <= self.high:
            return False
        return self.step is None or cell == self._nearest(cell)

    def _nearest(self, number: float) -> int | float:
        return self._grid_cell(round((number - self.low) / self.step))

    def cells(self) -> Iterator[Cell]:
        if self.step is not None:
            return map(self._grid_cell, range(int(self.size)))
        return iter([self.low]) if self.size == 1 else super().cells()

    def to_json(self) -> dict[str, Any]:
        bounds = {"type": type(self).__name__, "low": self.low, "high": self.high, "log": self.log, "step": self.step}
        return bounds | self._hints()

    def __repr__(self) -> str:
        step = f", step={self.step}" if self.step is not None and (self.step != 1 or type(self) is Float) else ""
        limits = "" if self.limits is None else f", limits={self.limits}"
        default = "" if self.default_cell is None else f", default={self.default_cell}"
        return (
            f"{type(self).__name__}({self.low}, {self.high}{', log=True' if self.log else ''}{step}{limits}{default})"
        )


def _finite(what: str, number: Any) -> Any:
    if not is_number(number) or not math.isfinite(number):
        raise ValueError(f"{what} must be a finite number, not {number!r}")
    return number


class Float(_Range):
    """Real numbers from `low` to `high`, both included.

    With `step`, the values are ``low``, ``low + step`` and so on, as exact decimals. `when` makes the
    parameter active only for some values of others. Refinement may move the range as far as `limits`.
    The `default` is tried first.

    >>> list(Float(0, 0.35, step=0.1).cells())
    [0.0, 0.1, 0.2, 0.3]
    """

    def __init__(
        self,
        low: float,
        high: float,
        log: bool = False,
        step: float | None = None,
        *,
        when: Condition | None = None,
        limits: tuple[float, float] | None = None,
        default: float | None = None,
    ) -> None:
        if step is not None and log:
            raise ValueError("step cannot be combined with a log scale")
        step = None if step is None else self._bound("step", step)
        self._set_up(self._bound("low", low), self._bound("high", high), log, step, when)
        self._set_hints(limits, default)

    @staticmethod
    def _bound(what: str, number: Any) -> float:
        return float(_finite(what, number))

    @cached_property
    def _decimals(self) -> tuple[Decimal, Decimal]:
        return Decimal(repr(self.low)), Decimal(repr(self.step))

    def _grid_size(self) -> int:
        low, step = self._decimals
        return int((Decimal(repr(self.high)) - low) / step + Decimal("1e-9")) + 1

    def _grid_cell(self, index: int) -> float:
        low, step = self._decimals
        number = float(low + index * step)
        # A computed step, such as 1/3, misses the upper bound by a rounding error.
        return self.high if abs(number - self.high) <= 1e-9 * self.step else number

    def cell(self, value: Any) -> Cell:
        number = float(super().cell(value))
        if self.step is not None and abs(self._nearest(number) - number) <= 1e-9 * self.step:
            return self._nearest(number)
        return number


class Int(_Range):
    """Whole numbers from `low` to `high`, both included.

    >>> list(Int(2, 9, step=3).cells())
    [2, 5, 8]
    """

    def __init__(
        self,
        low: int,
        high: int,
        log: bool = False,
        step: int = 1,
        *,
        when: Condition | None = None,
        limits: tuple[int, int] | None = None,
        default: int | None = None,
    ) -> None:
        low, high, step = self._bound("low", low), self._bound("high", high), self._bound("step", step)
        if step != 1 and log:
            raise ValueError("step cannot be combined with a log scale")
        self._set_up(low, high, log, step, when)
        self._set_hints(limits, default)

    @staticmethod
    def _bound(what: str, number: Any) -> int:
        if _finite(what, number) != int(number):
            raise ValueError(f"{what} must be a whole number, not {number!r}")
        return int(number)

    def _grid_size(self) -> int:
        return (self.high - self.low) // self.step + 1

    def _grid_cell(self, index: int) -> int:
        return self.low + index * self.step

    def _nearest(self, number: float) -> int:
        return self._grid_cell((2 * (int(number) - self.low) + self.step) // (2 * self.step))  # exact past 2**53

    def cell(self, value: Any) -> Cell:
        number = super().cell(value)
        return int(number) if number == int(number) else number


class Categorical(Distribution):
    """A choice among values of any type.

    >>> Categorical([1, 1.0, True]).size
    3
    """

    size: int

    def __init__(self, choices: Iterable[Any], *, when: Condition | None = None, default: Any = NO_DEFAULT) -> None:
        if isinstance(choices, str | bytes) or not isinstance(choices, Iterable):
            raise ValueError(f"choices must be a list, not {choices!r}")
        given = list(itertools.islice(choices, MAX_CHOICES + 1))
        if not 0 < len(given) <= MAX_CHOICES:
            raise ValueError(f"there must be from 1 to {MAX_CHOICES:,} choices")
        if isinstance(choices, set | frozenset):
            given.sort(key=label_of)  # a set's order differs between processes
        values: dict[str, Any] = {}
        objects = {}
        for choice in given:
            label = first = label_of(choice)
            if type(choice) not in PLAIN_TYPES and type(choice) is not ObjectLabel and not is_literal(label):
                for twin in itertools.count(2):  # objects that look alike are told apart by their order
                    if values.get(label, choice) is choice:
                        break
                    label = f"<{first[1:-1]} #{twin}>"
                objects[label] = choice
            values.setdefault(label, choice)
        self._values, self.labels, self.choices = values, tuple(values), tuple(values.values())
        self.size, self.when, self.objects = len(self.labels), when, objects
        self._units = {label: (index + 0.5) / self.size for index, label in enumerate(self.labels)}
        if default is not NO_DEFAULT:
            self._set_default(default)

    def only(self, labels: Sequence[str]) -> "Categorical | None":
        """Those of its choices, by label alone. None if there are none."""
        default = value_of(str(self.default_cell)) if self.default_cell in labels else NO_DEFAULT
        return Categorical(map(value_of, labels), default=default) if labels else None

    def at(self, unit: float) -> Cell:
        return self.labels[min(int(unit * self.size), self.size - 1)]

    def units(self, cells: Sequence[Cell | None]) -> np.ndarray:
        known = self._units
        return np.array(
            [None if cell is None else known.get(cell if type(cell) is str else repr(cell), -1.0) for cell in cells],
            dtype=float,
        )

    def snap(self, units: np.ndarray) -> np.ndarray:
        return (np.minimum(np.floor(units * self.size), self.size - 1) + 0.5) / self.size

    def holds(self, cell: Cell) -> bool:
        return cell in self._values

    def cells(self) -> Iterator[Cell]:
        return iter(self.labels)

    def cell(self, value: Any) -> Cell:
        label = next((label for label, choice in self.objects.items() if choice is value), None) or label_of(value)
        if label not in self._values and is_number(value):  # 32.0 from a table means the choice 32
            return next((own for own, c in self._values.items() if is_number(c) and c == value), label)
        return label

    def value(self, cell: Cell) -> Any:
        assert isinstance(cell, str)
        if cell not in self._values:
            return value_of(cell)
        choice = self._values[cell]
        # A trial that changed a list or a dict would otherwise change the choice for all later ones.
        return choice if type(choice) in PLAIN_TYPES or cell in self.objects else copy.deepcopy(choice)

    def to_internal_repr(self, value: Any) -> float:
        if (label := self.cell(value)) not in self._values:
            raise ValueError(f"{value!r} is not one of the choices of {self!r}")
        return self.labels.index(label)

    def to_external_repr(self, number: float) -> Any:
        return self.choices[int(number)]

    def _contains(self, number: float) -> bool:
        return 0 <= number < self.size

    def to_json(self) -> dict[str, Any]:
        return {"type": "Categorical", "labels": list(self.labels)} | self._hints()

    def __repr__(self) -> str:
        default = "" if self.default_cell is None else f", default={self.default_cell}"
        return f"Categorical([{', '.join(self.labels)}]{default})"
