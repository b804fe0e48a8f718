"""Ranges that take the place of the objective's own, within the limits that it allows."""

import dataclasses
import math
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any

from trimtab.space.distributions import Categorical, Distribution, Float, Int, is_number
from trimtab.space.layout import Layout
from trimtab.space.parameter import Parameter
from trimtab.space.quantiles import Quantiles
from trimtab.space.space import Space

Replaced = Mapping[str, Collection[str] | None]
"""By name, the `bare_key` of each own range that an override replaces: None for any, and empty if none is known."""


class Overrides:
    """An override lapses where the objective asks for another range than the one that it replaced."""

    def __init__(self, ranges: Mapping[str, Distribution], replaced: Replaced) -> None:
        self._ranges = ranges
        self._replaced = {name: None if keys is None else set(keys) for name, keys in replaced.items()}
        self.unbound: dict[str, str | None] = {name: None for name, keys in self._replaced.items() if keys == set()}
        """Names that no trial had asked for. They replace what the first run to ask for them shows."""
        self._latest: tuple[Space, Space] | None = None

    def bind(self, layout: Layout, run: str) -> None:
        for name, first_run in list(self.unbound.items()):
            if first_run not in (None, run):
                del self.unbound[name]
                self._latest = None
            elif name in layout.distributions:
                self.unbound[name] = run
                self._replaced[name] = {*(self._replaced[name] or ()), layout.distributions[name].bare_key}

    def has_lapsed(self, name: str, own: Distribution) -> bool:
        keys = self._replaced.get(name)
        return keys is not None and name not in self.unbound and own.bare_key not in keys

    def applied(self, name: str, own: Distribution) -> Distribution:
        if name not in self._ranges or self.has_lapsed(name, own):
            return own
        return clipped(self._ranges[name], own) or own

    def over(self, space: Space) -> Space:
        """The space that is searched. The same one comes back for the same, since samplers cache by identity."""
        if self._ranges.keys().isdisjoint(space):
            return space
        if self._latest is None or self._latest[0] is not space:
            searched = Space.in_steps([(name, self._parameter(name, parameter)) for name, parameter in space.steps])
            for name, parameter in space.parameters.items():
                if parameter.varies and not searched.parameters[name].varies:
                    searched.parameters[name] = self._parameter(name, parameter)
            self._latest = space, searched
        return self._latest[1]

    def _parameter(self, name: str, own: Parameter) -> Parameter:
        def applied(distribution: Distribution | None) -> Distribution | None:
            return distribution and self.applied(name, distribution)

        if name not in self._ranges:
            return own
        function: Callable[..., Any] | None = own.function and (lambda case: applied(own.in_case(case)))
        cases = {case: applied(distribution) for case, distribution in own.cases.items()}
        return dataclasses.replace(own, default=applied(own.default), cases=cases, function=function)


def replaced_in(own: Space, names: Collection[str]) -> dict[str, list[str] | None]:
    def keys(parameter: Parameter | None) -> list[str] | None:
        if parameter is not None and (parameter.varies or parameter.function):
            return None
        return [] if parameter is None else [distribution.bare_key for distribution in parameter.distributions]

    return {name: keys(own.parameters.get(name)) for name in names}


@lru_cache(maxsize=4096)
def clipped(wanted: Distribution, own: Distribution) -> Distribution | None:
    """What of `wanted` the objective allows, in the kind of value that it expects. None if nothing."""
    if isinstance(own, Categorical):
        choices = zip(own.labels, own.choices, strict=True)
        return own.only([label for label, choice in choices if wanted.holds(label) or _has(wanted, choice)])
    low, high = own.limits or (own.at(0.0), own.at(1.0))
    assert not isinstance(low, str) and not isinstance(high, str)
    kind = Int if isinstance(low, int) else Float
    if isinstance(wanted, Float | Int):
        return _clipped_range(wanted, own, kind, low, high)
    values = wanted.choices if isinstance(wanted, Categorical) else wanted.to_json()["table"]
    cells = [own.cell(value) for value in values if is_number(value) and low <= value <= high]
    table: list[Any] = sorted(cell for cell in cells if kind is Float or isinstance(cell, int))
    if len(set(table)) == 1:
        return kind(table[0], table[0], limits=own.limits)
    return Quantiles(table, discrete=wanted.size < math.inf) if table else None


def _has(wanted: Distribution, choice: Any) -> bool:
    return is_number(choice) and math.isfinite(choice) and wanted.holds(wanted.cell(choice))


def _clipped_range(wanted: Float | Int, own: Distribution, kind: Any, low: float, high: float) -> Distribution | None:
    step = wanted.step
    if step is not None and wanted.low < low:  # it stays on its own grid
        low = float(wanted.cell(wanted.low + math.ceil((low - wanted.low) / step - 1e-9) * step))
    low, high = max(low, wanted.low), min(high, wanted.high)
    if kind is Int:
        low, high, step = math.ceil(low), math.floor(high), max(round(step or 1), 1)
    if low > high:
        return None
    log = wanted.log and (step is None or (kind is Int and step == 1))
    bare = kind(low, high, log, step)
    default = own.default if own.default_cell is not None and bare.holds(own.default_cell) else None
    return kind(low, high, log, step, limits=own.limits, default=default)
