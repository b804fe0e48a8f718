"""Changes to one parameter's range that respect its scale, its grid and its limits."""

import dataclasses
import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from trimtab.space import Categorical, Cell, Distribution, Float, Int, Space
from trimtab.space.distributions import is_number
from trimtab.space.parameter import Parameter

Range = Float | Int
Ranges = dict[str, Distribution]
Limits = tuple[Any, Any]
LOW, HIGH = -1, 1
SIDE_NAMES = {LOW: "lower", HIGH: "upper"}
_EDGE = 0.05
NEAR_EDGE = 0.2
"""Few trials land on an edge by chance, so a best within this share of the range is worth asking a model about."""


def limits_of(own: Distribution | None, current: Range) -> Limits:
    """How far a range may go, given the one that the objective asks for."""
    own = own if isinstance(own, Range) else current
    return own.limits or (own.low, own.at(1.0))


def rebuilt(old: Range, low: Any, high: Any, step: Any = None) -> Range:
    """The same kind of range between other ends. It keeps its limits, and its default if that is still inside."""
    kind: Any = type(old)
    arguments = low, high, old.log, step or old.step
    has_default = old.default_cell is not None and kind(*arguments).holds(old.default_cell)
    limits = old.limits and (min(old.limits[0], low), max(old.limits[1], high))
    return kind(*arguments, limits=limits, default=old.default if has_default else None)


def edge_of(distribution: Distribution | None, cell: Cell | None, margin: float = _EDGE) -> int:
    """`LOW` or `HIGH` for a value at or beyond that end of a range of numbers, and otherwise 0."""
    if not isinstance(distribution, Range) or distribution.size == 1 or not isinstance(cell, int | float):
        return 0
    first, last, unit = distribution.units([distribution.at(0.0), distribution.at(1.0), cell])
    return LOW if unit <= max(first + 1e-9, margin) else HIGH if unit >= min(last - 1e-9, 1 - margin) else 0


def between(old: Range, low: float, high: float, limits: Limits) -> Range:
    """The range that covers these numbers with round ends, on the same grid, as far as `limits` allow."""
    if old.step is None:
        scales = (low, high) if old.log else (high - low,) * 2
        low, high = (
            end if end in (old.low, old.high) else _rounded(end, scale, side)
            for end, scale, side in zip((low, high), scales, (LOW, HIGH), strict=True)
        )
        return rebuilt(old, max(low, limits[0]), min(high, limits[1]))
    start, step = _exact(old.low), _exact(old.step)
    first = max(_whole((_exact(low) - start) / step, LOW), _whole((_exact(limits[0]) - start) / step, HIGH))
    last = min(_whole((_exact(high) - start) / step, HIGH), _whole((_exact(limits[1]) - start) / step, LOW))
    low, high = (type(old.low)(start + index * step) for index in (first, last))
    return rebuilt(old, max(low, limits[0]), min(high, limits[1]))


def _exact(number: float) -> Fraction:
    return Fraction(str(number))


def _whole(number: Fraction, side: int) -> int:
    """The next whole number on that side, forgiving a rounding error."""
    return (math.ceil if side == HIGH else math.floor)(round(number, 6))


def _rounded(number: float, scale: float, side: int) -> float:
    """Moved outwards by less than a tenth of `scale`."""
    unit = Fraction(10) ** (math.floor(math.log10(scale or 1.0)) - 1)
    return float(_whole(_exact(number) / unit, side) * unit)


def widened(old: Range, side: int, limits: Limits, growth: float = 1.0) -> Range:
    """With `growth` times its width added on one side, as far as `limits` allow."""
    end, limit = (old.low, limits[0]) if side == LOW else (old.high, limits[1])
    if old.log:
        reach = min(growth * math.log(old.high / old.low), abs(math.log(limit) - math.log(end)))
        end *= math.exp(side * reach)
    else:
        end += side * min(growth * (old.high - old.low), abs(limit - end))
    return between(old, end, old.high, limits) if side == LOW else between(old, old.low, end, limits)


def has_room(old: Range, side: int, limits: Limits) -> bool:
    room = old.low - limits[0] if side == LOW else limits[1] - old.at(1.0)
    return bool(room > 0 and room >= (old.step or 0) * (1 - 1e-9))


def is_at_limit(old: Range, side: int) -> bool:
    """Whether limits were given, and that end has reached them."""
    return old.limits is not None and not has_room(old, side, old.limits)


def finer(old: Range) -> Range | None:
    """A grid that holds every old value and some between them, if there is one."""
    if old.step is None or old.size == 1 or (isinstance(old, Int) and old.step == 1):
        return None
    if isinstance(old, Float):
        return rebuilt(old, old.low, old.high, old.step / 2)
    return rebuilt(old, old.low, old.high, old.step // next((n for n in (2, 3, 5, 7) if old.step % n == 0), old.step))


def hull(first: Distribution, second: Distribution | None) -> Distribution:
    """`first`, extended to hold what `second` does."""
    if first == second:
        return first
    if isinstance(first, Categorical) and isinstance(second, Categorical):
        return first if set(second.labels) <= set(first.labels) else Categorical([*second.choices, *first.choices])
    if isinstance(first, Range) and isinstance(second, type(first)) and first.log == second.log:
        ends = min(first.low, second.low), max(first.high, second.high)
        return between(first, *ends, ends)
    return first


def numbers_among(distribution: Distribution | None) -> list[float] | None:
    """The choices in order, where they are three or more numbers."""
    if isinstance(distribution, Categorical) and distribution.size > 2 and all(map(is_number, distribution.choices)):
        return sorted(distribution.choices)
    return None


def with_ranges(space: Space, ranges: Mapping[str, Distribution]) -> Space:
    """The space with those ranges in place of its own, under the same conditions."""

    def changed(parameter: Parameter, new: Distribution) -> Parameter:
        cases = {case: old and new for case, old in parameter.cases.items()}
        return dataclasses.replace(parameter, default=parameter.default and new, cases=cases)

    return Space.in_steps([(name, changed(p, ranges[name]) if name in ranges else p) for name, p in space.steps])
