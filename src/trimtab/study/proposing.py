"""The rules that hold for every sampler: given values are kept, and no point is repeated."""

import contextlib
import itertools
from collections.abc import Mapping
from typing import Any

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.samplers import Context, Exhausted, Proposal, Sampler
from trimtab.samplers.random import random_new_point
from trimtab.samplers.warm_start import inherited_start
from trimtab.seeds import keyed_rng
from trimtab.space import Point, Space


def propose(
    sampler: Sampler, space: Space, history: History, number: int, fixed: Point, time_left: float | None
) -> tuple[Proposal, bool]:
    """A point that agrees with `fixed`, and whether it is new. It is a repeat only if every such point is."""
    seed = history.settings["seed"]
    is_new = _always if history.settings["allow_repeats"] else history.visited.is_new
    context = Context(number, seed, keyed_rng(seed, number, len(fixed)), fixed, is_new, time_left)
    if not space or (fixed and fixed.keys() >= space.keys()):
        point = space.point_at([0.5] * len(space), fixed)
        return Proposal(point), is_new(point)
    if history.earlier and (start := inherited_start(sampler, space, history, context)):
        return Proposal(start), True
    proposal = sampler.sample(space, history, context)
    if isinstance(proposal, Exhausted):
        return proposal, False
    if is_new(proposal.point):
        return proposal, True
    other = random_new_point(space, history, context)
    return (proposal, False) if other is None else (Proposal(other, proposal.note), True)


def defaults_were_tried(history: History, space: Space, number: int) -> bool:
    """Whether a trial other than that one has had the default of each of its parameters."""

    def had_them(other: int) -> bool:
        point = history.point(other)
        shared = space.defaults.keys() & point.keys()
        return other != number and bool(shared) and all(point[name] == space.defaults[name] for name in shared)

    found: list[int] = cached(history, _first_with_defaults)
    found[:] = itertools.islice(filter(had_them, itertools.chain(found, range(len(history)))), 1)
    return bool(found)


def _first_with_defaults() -> list[int]:
    return []


def _always(point: Point) -> bool:
    return True


def inherited_cells(space: Space, given: Mapping[str, Any], retried: Point) -> Point:
    """What a trial takes over: all that the user queued, and what of an interrupted trial is still allowed."""
    cells: Point = {}
    for name, parameter in space.steps:
        distribution = parameter.given(cells)
        if name in retried and distribution is not None and distribution.allows(retried[name]):
            cells[name] = retried[name]
        distribution = distribution or space[name]
        if name in given and distribution is not None:
            with contextlib.suppress(ValueError):  # reported when the objective asks for it
                cells[name] = distribution.cell(given[name])
    return cells
