"""Which points have been tried or are being tried, and which are left."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from trimtab.history.events import Ending
from trimtab.space import Cell, Layout, Point, Space

_Key = tuple[tuple[str, ...], tuple[Cell, ...]]


@lru_cache(maxsize=1024)
def _sorting(names: tuple[str, ...]) -> tuple[tuple[str, ...], list[int] | None]:
    order = sorted(range(len(names)), key=names.__getitem__)
    return tuple(names[i] for i in order), None if order == list(range(len(names))) else order


def _key(names: tuple[str, ...], cells: Sequence[Cell]) -> _Key:
    """The same for equal points, whatever order their parameters were asked in."""
    names, order = _sorting(names)
    return names, tuple(cells if order is None else [cells[i] for i in order])


class Visited:
    """A trial that stops before asking for all its parameters can leave a dead end: values that are not
    tried again with any continuation. That takes one pruned trial or, as a failure may be chance, two
    failed ones, and no trial that ever got further.
    """

    def __init__(self) -> None:
        self._plans: dict[int, tuple[Layout, Sequence[Cell], _Key]] = {}
        self._planned: Counter[_Key] = Counter()
        self._tried: set[_Key] = set()
        self._strikes: Counter[_Key] = Counter()
        self._dead_ends: dict[tuple[str, ...], set[tuple[Cell | None, ...]]] = {}
        self._name_sets: set[tuple[str, ...]] = set()
        self._search: tuple[Space, Iterator[Point], Point | None] | None = None

    def plan(self, number: int, layout: Layout, cells: Sequence[Cell]) -> None:
        key = _key(layout.names, cells)
        self._plans[number] = layout, cells, key
        self._planned[key] = self._planned.get(key, 0) + 1

    def unplan(self, number: int) -> None:
        self._release(number)
        self._search = None  # it may have passed over the point that is now free

    def _release(self, number: int) -> tuple[Layout, Sequence[Cell], _Key]:
        plan = self._plans.pop(number)
        others = self._planned.pop(plan[2]) - 1
        if others:
            self._planned[plan[2]] = others
        return plan

    def settle(self, number: int, cut_short: bool, ending: Ending) -> Sequence[Cell]:
        """Marks a trial's point as tried, and returns its cells."""
        layout, cells, key = self._release(number)
        self._tried.add(key)
        self._name_sets.add(key[0])
        if cut_short and cells and layout.discrete and ending in (Ending.PRUNED, Ending.BAD):
            self._strikes[key] += 2 if ending is Ending.PRUNED else 1
            if self._strikes[key] >= 2 and not self._was_passed(key):
                self._dead_ends.setdefault(key[0], set()).add(key[1])
        return cells

    def _was_passed(self, key: _Key) -> bool:
        start = set(zip(*key, strict=True))
        longer = {names for names in self._name_sets if set(names) > set(key[0])}
        return bool(longer) and any(n in longer and start.issubset(zip(n, c, strict=True)) for n, c in self._tried)

    def _is_dead_end(self, point: Point) -> bool:
        return any(tuple(map(point.get, names)) in ends for names, ends in self._dead_ends.items())

    def is_new(self, point: Point) -> bool:
        """A trial without parameters is never a repeat."""
        key = _key(tuple(point), tuple(point.values()))
        return not point or not (
            key in self._tried or key in self._planned or (self._dead_ends and self._is_dead_end(point))
        )

    def first_new(self, space: Space, fixed: Mapping[str, Cell]) -> Point | None:
        """The first new point in the space's own order, or None if there is none."""
        if fixed:
            return next(filter(self.is_new, space.points(fixed, self._is_dead_end)), None)
        if self._search is None or self._search[0] is not space:
            points: Iterator[Point] = filter(self.is_new, space.points({}, self._is_dead_end))
            self._search = space, points, next(points, None)
        # Going on from the last find keeps the total cost linear in the size of the space.
        _, points, point = self._search
        if point is not None and not self.is_new(point):
            self._search = space, points, next(points, None)
        return self._search[2]

    def count_in(self, space: Space) -> int:
        """How many distinct points of the space have been tried to their end."""
        return sum(not space.misfits(dict(zip(*key, strict=True))) for key in self._tried)
