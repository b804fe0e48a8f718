"""Counts the points of a space without listing them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from trimtab.space.distributions import MAX_CHOICES, Cell
from trimtab.space.parameter import Step

_ANY_OTHER = ""  # no label is empty, so this matches no case


def count_points(steps: Sequence[Step], having: Mapping[str, Cell] | None = None) -> int | float:
    """How many points there are with all the cells in `having`.

    ``math.inf`` with a continuous parameter, or where the dependencies have too many cases to go through.
    """
    having = having or {}
    if any(not p.parents and p.default and p.default.size == math.inf for _, p in steps):
        return math.inf
    steps = _children_first(steps)
    last_use = {used: index for index, (name, p) in enumerate(steps) for used in (name, *p.parents)}
    last_use |= dict.fromkeys(having, len(steps))
    telling = _telling_cells(steps)
    # Counts partial points, merging those that agree on all that later steps depend on.
    counts: Counter[tuple[tuple[str, Cell], ...]] = Counter({(): 1})
    for index, (name, parameter) in enumerate(steps):
        counts, before = Counter(), counts
        singled_out = telling.get(name, set())
        for state, count in before.items():
            point = dict(state)
            kept = tuple(item for item in state if last_use[item[0]] > index)
            distribution = None if name in point else parameter.given(point)
            if distribution is None:
                counts[kept] += count
                continue
            size = distribution.size
            if not isinstance(size, int) or len(counts) + (size if singled_out is None else 0) > MAX_CHOICES:
                return math.inf
            if name in having:
                cells = [having[name]] if distribution.holds(having[name]) else []
            elif singled_out is None or size <= len(singled_out):
                cells = list(distribution.cells())
            else:
                cells = list(filter(distribution.holds, singled_out))
            counts.update({(*kept, (name, cell)): count for cell in cells})
            if name not in having and size > len(cells):
                counts[(*kept, (name, _ANY_OTHER))] += count * (size - len(cells))
    return sum(count for state, count in counts.items() if having.keys() <= dict(state).keys())


def _children_first(steps: Sequence[Step]) -> Sequence[Step]:
    """Each step as soon after its parents as can be, so that few values are in play at once."""
    ranks: dict[str, tuple[int, ...]] = {}
    for index, (name, parameter) in enumerate(steps):
        if name in ranks:  # the order is part of the meaning
            return steps
        ranks[name] = (*max((ranks.get(parent, ()) for parent in parameter.parents), default=()), index)
    return sorted(steps, key=lambda step: ranks[step[0]])


def _telling_cells(steps: Sequence[Step]) -> dict[str, set[Cell] | None]:
    """The cells of each parent that its children single out. None if any of them may matter."""
    telling: dict[str, set[Cell] | None] = {}
    for _, child in steps:
        for index, parent in enumerate(child.parents):
            cells = telling.setdefault(parent, set())
            if child.function:
                telling[parent] = None
            elif cells is not None:
                cells.update(cell for case in child.cases if (cell := case[index]) is not None)
    return telling
