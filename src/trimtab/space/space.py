"""The one kind of space that every sampler works on, whether declared or learned."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

from trimtab.space.counting import count_points
from trimtab.space.declare import declare
from trimtab.space.distributions import Cell, Distribution, Point
from trimtab.space.layout import Layout, layout_of
from trimtab.space.parameter import Merged, Parameter, Step

_plain = lru_cache(maxsize=4096)(Parameter)


class Space(Mapping[str, Distribution | None]):
    """A set of configurations. As a mapping it gives each name's distribution, or None if that varies.

    >>> from trimtab import Int
    >>> Space({"booster": ["tree", "linear"], "depth": Int(2, 6, when={"booster": "tree"})}).size
    6
    """

    def __init__(self, declaration: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        if not isinstance(declaration, Mapping | None):
            raise TypeError(f"A space is a dict from names to ranges or choices, not {type(declaration).__name__}")
        self.parameters: dict[str, Parameter]
        self.steps: Sequence[Step]
        """How a point is built. Where branches differ in their order, a name has several: the first active counts."""
        if isinstance(declaration, Space) and not more:
            self.parameters, self.steps = declaration.parameters, declaration.steps
            return
        given = declaration.parameters if isinstance(declaration, Space) else declaration or {}
        self.parameters = declare({**given, **more})
        self.steps = list(self.parameters.items())

    @staticmethod
    def of(parameters: Mapping[str, Parameter]) -> "Space":
        return Space.in_steps(list(parameters.items()))

    @staticmethod
    def in_steps(steps: Sequence[Step]) -> "Space":
        space = Space()
        space.steps = steps
        for name, parameter in steps:
            first = space.parameters.get(name)
            space.parameters[name] = parameter if first is None else Merged.of(first, parameter)
        return space

    def __getitem__(self, name: str) -> Distribution | None:
        return self.parameters[name].sole

    def __iter__(self) -> Iterator[str]:
        return iter(self.parameters)

    def __len__(self) -> int:
        return len(self.parameters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        def entry(name: str, parameter: Parameter) -> str:
            given = f" given {', '.join(parameter.parents)}" if parameter.parents else ""
            return f"{name!r}: {parameter.sole or 'varying'}{given}"

        return f"Space({{{', '.join(entry(*item) for item in self.parameters.items())}}})"

    def to_json(self) -> dict[str, Any]:
        return {name: parameter.to_json() for name, parameter in self.parameters.items()}

    @staticmethod
    def from_json(described: Mapping[str, Any]) -> "Space":
        return Space.of({name: Parameter.from_json(entry) for name, entry in described.items()})

    def point_at(self, units: list[float], fixed: Mapping[str, Cell]) -> Point:
        """The point at one position from 0 to 1 a parameter. Cells in `fixed` are kept, where active."""
        point: Point = {}
        for (name, parameter), column in zip(self.steps, self._columns, strict=True):
            distribution = parameter.given(point) if parameter.parents else parameter.default
            if distribution is not None and name not in point:
                point[name] = fixed[name] if name in fixed else distribution.at(units[column])
        return point

    @cached_property
    def _columns(self) -> list[int]:
        columns = {name: column for column, name in enumerate(self.parameters)}
        return [columns[name] for name, _ in self.steps]

    @cached_property
    def only_layout(self) -> Layout | None:
        """The layout of every point, where they all have the same."""
        if any(parameter.parents for _, parameter in self.steps):
            return None
        return self._layout({})

    def layout(self, point: Point) -> Layout:
        return self.only_layout or self._layout(point)

    def _layout(self, point: Point) -> Layout:
        active = self.active(point)
        return layout_of(active if len(self.steps) == len(self) else {n: active[n] for n in self if n in active})

    def active(self, point: Point, checked: bool = False) -> dict[str, Distribution]:
        """The distributions that apply to a point. If `checked`, nothing follows from a value out of range."""
        found: dict[str, Distribution] = {}
        earlier: Point = {}
        for name, parameter in self.steps:
            if name not in found and (distribution := parameter.given(earlier)) is not None:
                found[name] = distribution
                if name in point and (not checked or distribution.holds(point[name])):
                    earlier[name] = point[name]
        return found

    def misfits(self, point: Point) -> list[str]:
        """The names for which the point has a value that it should not, or lacks one that it should have."""
        active = self.active(point, checked=True)
        return [
            name
            for name in active | point
            if name not in self._varying and not (name in active and name in point and active[name].holds(point[name]))
        ]

    def points(self, fixed: Mapping[str, Cell], is_dead_end: Callable[[Point], bool]) -> Iterator[Point]:
        """Every point that agrees with `fixed`, lazily, leaving out all that start with a dead end."""

        def extend(point: Point, depth: int) -> Iterator[Point]:
            name, parameter = self.steps[depth]
            distribution = parameter.given(point)
            if distribution is None or name in point:
                return iter([point])
            return ({**point, name: cell} for cell in ([fixed[name]] if name in fixed else distribution.cells()))

        stack: list[Iterator[Point]] = [iter([{}])]
        while stack:
            point = next(stack[-1], None)
            if point is None:
                stack.pop()
            elif len(stack) > len(self.steps):
                yield point
            elif not is_dead_end(point):
                stack.append(extend(point, len(stack) - 1))

    @cached_property
    def defaults(self) -> Point:
        """The cell of each parameter that has a default, in the branch that the defaults lead to if it is there."""
        cells: Point = {}
        for name, parameter in self.steps:
            distribution = parameter.given(cells) or self[name]
            if distribution is not None and distribution.default_cell is not None:
                cells.setdefault(name, distribution.default_cell)
        return cells

    @cached_property
    def _varying(self) -> set[str]:
        return {name for name, parameter in self.steps if parameter.varies}

    @property
    def is_certain(self) -> bool:
        """False if a range varies in an unknown way, so that there may be points beyond those listed."""
        return not self._varying

    @cached_property
    def size(self) -> int | float:
        """How many configurations there are: ``math.inf`` with a continuous parameter."""
        return count_points(self.steps) if self.is_certain else math.inf

    def narrowed_to(self, asked: Mapping[str, Distribution]) -> "Space":
        """The rest of a trial's space, once its objective has shown the distributions of some parameters."""
        shown = [(name, _plain(distribution)) for name, distribution in asked.items()]
        space = Space.in_steps([*shown, *(step for step in self.steps if step[0] not in asked)])
        for name, distribution in asked.items():
            if name in self.parameters and self[name] is None:  # so that models encode it as they did before
                space.parameters[name] = Parameter(distribution, varies=True)
        return space
