"""Which points have been tried or are being tried, and which are left."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from trimtab.history.events import Ending
from trimtab.space import Cell, Layout, Point, Space
from trimtab.space.counting import count_points

_Cells = tuple[Cell, ...]
_Key = tuple[tuple[str, ...], _Cells]
_STRIKES_OUT = 2


@lru_cache(maxsize=1024)
def _sorting(names: tuple[str, ...]) -> tuple[tuple[str, ...], list[int] | None]:
    order = sorted(range(len(names)), key=names.__getitem__)
    return tuple(names[i] for i in order), None if order == list(range(len(names))) else order


def _key(names: tuple[str, ...], cells: Sequence[Cell]) -> _Key:
    """The same for equal points, whatever order their parameters were asked in."""
    names, order = _sorting(names)
    return names, tuple(cells if order is None else [cells[i] for i in order])


def _point(key: _Key) -> Point:
    return dict(zip(*key, strict=True))


class _Stops:
    """Where trials stopped after asking for just these names."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self.names, self._name_set = names, frozenset(names)
        self.strikes: dict[_Cells, int] = {}
        self._passed: set[_Cells] = set()

    def note_tried(self, names: tuple[str, ...], tried: Iterable[_Cells]) -> None:
        if len(names) > len(self.names) and self._name_set.issubset(names):
            indices = [names.index(name) for name in self.names]
            self._passed.update(tuple([cells[index] for index in indices]) for cells in tried)

    def is_dead_end(self, cells: tuple[Any, ...]) -> bool:
        return self.strikes.get(cells, 0) >= _STRIKES_OUT and cells not in self._passed


class Visited:
    """A trial that stops before asking for all its parameters can leave a dead end: values that are not
    tried again with any continuation. That takes one pruned trial or, as a failure may be chance, two
    failed ones, and no trial that ever got further.
    """

    def __init__(self) -> None:
        self._plans: dict[int, tuple[Layout, Sequence[Cell], _Key]] = {}
        self._planned: dict[_Key, int] = {}
        self._tried: defaultdict[tuple[str, ...], set[_Cells]] = defaultdict(set)
        self._stops: dict[tuple[str, ...], _Stops] = {}
        self._search: tuple[Space, Iterator[Point], Point | None] | None = None
        self._freed: list[_Key] = []

    def plan(self, number: int, layout: Layout, cells: Sequence[Cell]) -> None:
        key = _key(layout.names, cells)
        self._plans[number] = layout, cells, key
        self._planned[key] = self._planned.get(key, 0) + 1

    def unplan(self, number: int) -> None:
        key = self._release(number)[2]
        if self._search is not None:
            self._freed.append(key)

    def _release(self, number: int) -> tuple[Layout, Sequence[Cell], _Key]:
        plan = self._plans.pop(number)
        others = self._planned.pop(plan[2]) - 1
        if others:
            self._planned[plan[2]] = others
        return plan

    def settle(self, number: int, cut_short: bool, ending: Ending) -> Sequence[Cell]:
        """Marks a trial's point as tried, and returns its cells."""
        layout, cells, (names, in_order) = self._release(number)
        if ending is Ending.WITHDRAWN:
            self._search = None
            return cells
        if self._search is not None and self._is_dead_end(_point((names, in_order))):
            self._search = None  # a trial got past it, so it is none
        self._tried[names].add(in_order)
        for stops in self._stops.values():
            stops.note_tried(names, [in_order])
        if cut_short and cells and layout.discrete and ending in (Ending.PRUNED, Ending.BAD):
            if names not in self._stops:
                self._stops[names] = _Stops(names)
                for tried in self._tried.items():
                    self._stops[names].note_tried(*tried)
            strikes = self._stops[names].strikes
            strikes[in_order] = strikes.get(in_order, 0) + (_STRIKES_OUT if ending is Ending.PRUNED else 1)
        return cells

    def _is_dead_end(self, point: Point) -> bool:
        return any(stops.is_dead_end(tuple(map(point.get, names))) for names, stops in self._stops.items())

    def is_new(self, point: Point) -> bool:
        """A trial without parameters is never a repeat."""
        names, cells = key = _key(tuple(point), tuple(point.values()))
        return not point or not (
            cells in self._tried.get(names, ()) or key in self._planned or (self._stops and self._is_dead_end(point))
        )

    def first_new(self, space: Space, fixed: Mapping[str, Cell]) -> Point | None:
        """The first new point in the space's own order, or None if there is none."""
        if fixed:
            return next(filter(self.is_new, space.points(fixed, self._is_dead_end)), None)
        freed, self._freed = self._freed, []
        if self._search is None or self._search[0] is not space or any(map(self.is_new, map(_point, freed))):
            points: Iterator[Point] = filter(self.is_new, space.points({}, self._is_dead_end))
            self._search = space, points, next(points, None)
        # Going on from the last find keeps the total cost linear in the size of the space.
        _, points, point = self._search
        if point is not None and not self.is_new(point):
            self._search = space, points, next(points, None)
        return self._search[2]

    def count_in(self, space: Space) -> int:
        """How many distinct points of a finite space have been tried, or lie beyond a dead end."""
        count = 0
        for names, tried in self._tried.items():
            for cells in tried:
                point = _point((names, cells))
                misfits = space.misfits(point)
                if not misfits:
                    count += 1
                elif names in self._stops and self._stops[names].is_dead_end(cells):
                    count += int(count_points(space.steps, point))
        return count
