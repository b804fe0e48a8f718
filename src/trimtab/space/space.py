"""The one kind of space that every sampler works on, whether declared or learned."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from trimtab.space.declare import declare
from trimtab.space.distributions import Cell, Distribution, Point
from trimtab.space.layout import Layout, layout_of
from trimtab.space.parameter import Parameter

_ANY_OTHER = ""  # no label is empty, so this matches no case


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
        if isinstance(declaration, Space):
            self.parameters = declaration.parameters | declare(more)
        else:
            self.parameters = declare({**(declaration or {}), **more})

    @staticmethod
    def of(parameters: dict[str, Parameter]) -> "Space":
        space = Space()
        space.parameters = parameters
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
        for (name, parameter), unit in zip(self.parameters.items(), units, strict=True):
            distribution = parameter.given(point) if parameter.parents else parameter.default
            if distribution is not None:
                point[name] = fixed[name] if name in fixed else distribution.at(unit)
        return point

    @cached_property
    def only_layout(self) -> Layout | None:
        """The layout of every point, where they all have the same."""
        if any(parameter.parents for parameter in self.parameters.values()):
            return None
        return layout_of(self._active({}))

    def layout(self, point: Point) -> Layout:
        return self.only_layout or layout_of(self._active(point))

    def _active(self, point: Point) -> dict[str, Distribution]:
        found = ((name, parameter.given(point)) for name, parameter in self.parameters.items())
        return {name: distribution for name, distribution in found if distribution is not None}

    def misfits(self, point: Point) -> list[str]:
        """The names for which the point has a value that it should not, or lacks one that it should have."""
        misfits: list[str] = []
        for name, parameter in self.parameters.items():
            if parameter.varies or (parameter.function and not set(misfits).isdisjoint(parameter.parents)):
                continue
            distribution = parameter.given(point)
            if name in point if distribution is None else not (name in point and distribution.holds(point[name])):
                misfits.append(name)
        return misfits + [name for name in point if name not in self.parameters]

    def points(self, fixed: Mapping[str, Cell], is_dead_end: Callable[[Point], bool]) -> Iterator[Point]:
        """Every point that agrees with `fixed`, lazily, leaving out all that start with a dead end."""
        items = list(self.parameters.items())

        def extend(point: Point, depth: int) -> Iterator[Point]:
            name, parameter = items[depth]
            distribution = parameter.given(point)
            if distribution is None:
                return iter([point])
            return ({**point, name: cell} for cell in ([fixed[name]] if name in fixed else distribution.cells()))

        stack: list[Iterator[Point]] = [iter([{}])]
        while stack:
            point = next(stack[-1], None)
            if point is None:
                stack.pop()
            elif len(stack) > len(items):
                yield point
            elif not is_dead_end(point):
                stack.append(extend(point, len(stack) - 1))

    @property
    def is_certain(self) -> bool:
        """False if a range varies in an unknown way, so that there may be points beyond those listed."""
        return not any(parameter.varies for parameter in self.parameters.values())

    @cached_property
    def size(self) -> int | float:
        """How many configurations there are: ``math.inf`` with a continuous parameter."""
        parameters = list(self.parameters.values())
        if not self.is_certain or any(not p.parents and p.default and p.default.size == math.inf for p in parameters):
            return math.inf
        # Counts partial points, merging those that agree on all that later parameters depend on.
        counts: Counter[tuple[tuple[str, Cell], ...]] = Counter({(): 1})
        for index, (name, parameter) in enumerate(self.parameters.items()):
            later = parameters[index + 1 :]
            needed = {parent for p in later for parent in p.parents}
            telling = _telling_cells(name, later)
            counts, before = Counter(), counts
            for state, count in before.items():
                kept = tuple(item for item in state if item[0] in needed)
                distribution = parameter.given(dict(state))
                if distribution is None:
                    counts[kept] += count
                    continue
                if not isinstance(distribution.size, int):
                    return math.inf
                cells = list(distribution.cells() if telling is None else filter(distribution.holds, telling))
                counts.update({(*kept, (name, cell)): count for cell in cells})
                if distribution.size > len(cells):
                    counts[(*kept, (name, _ANY_OTHER))] += count * (distribution.size - len(cells))
        return counts.total()

    def narrowed_to(self, asked: Mapping[str, Distribution]) -> "Space":
        """The rest of a trial's space, once its objective has shown the distributions of some parameters."""
        shown = {
            name: Parameter(distribution, varies=name in self.parameters and self.parameters[name].sole is None)
            for name, distribution in asked.items()
        }
        return Space.of(shown | {name: p for name, p in self.parameters.items() if name not in asked})


def _telling_cells(name: str, later: list[Parameter]) -> set[Cell] | None:
    """The cells of `name` that later parameters single out. None if any of them may matter."""
    children = [parameter for parameter in later if name in parameter.parents]
    if any(child.function for child in children):
        return None
    cells = (case[child.parents.index(name)] for child in children for case in child.cases)
    return {cell for cell in cells if cell is not None}
