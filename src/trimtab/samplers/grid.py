"""Searches that try every point once: of a grid, or of a whole finite space."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, ClassVar

import numpy as np

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.logging import warn
from trimtab.samplers.base import Context, Exhausted, Proposal
from trimtab.samplers.random import random_new_point, random_point
from trimtab.samplers.short_paths import ShortPaths
from trimtab.space import Cell, Distribution, Point, Space
from trimtab.space.declare import naming, nearest_hint
from trimtab.space.parameter import Parameter


@dataclass(frozen=True)
class GridSampler:
    """Tries each combination of the listed values once, in a random order, and then ends `optimize`.

    Args:
        search_space: The values of each parameter. Any that its range does not hold are left out, with a
            warning, unless that range varies unpredictably. Without it, the grid is the whole space, which
            must be finite.
        seed: Takes the place of the study's.

    >>> import trimtab as tt
    >>> study = tt.create_study(sampler=GridSampler({"x": [-0.5, 0.0, 0.5]}))
    >>> study.optimize(lambda trial: abs(trial.suggest_float("x", -1, 1) - 0.4))
    >>> len(study.trials), study.best_params
    (3, {'x': 0.5})
    """

    search_space: Mapping[str, Iterable[Any]] | None = None
    seed: int | None = None
    handles_several_objectives: ClassVar[bool] = True
    why_exhausted: ClassVar[str] = "every point of the grid has been tried. Add values to the grid to go on"

    def __post_init__(self) -> None:
        if self.search_space is None:
            return
        if not isinstance(self.search_space, Mapping):
            raise TypeError(f"search_space must be a dict from names to lists of values, not {self.search_space!r}")
        listed = {name: _as_list(name, values) for name, values in self.search_space.items()}
        object.__setattr__(self, "search_space", listed)

    @property
    def without_results(self) -> "GridSampler":
        return self

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        return _untried_point(space, self.search_space, history, context)


@dataclass(frozen=True)
class BruteForceSampler:
    """Tries every point of a finite space once, in a random order, and then ends `optimize`.

    The space may have conditions, and may be of any size, as its points are never listed in memory.

    Args:
        seed: Takes the place of the study's.
        avoid_premature_stop: Has no effect, as the search never stops while a running trial could show more.
    """

    seed: int | None = None
    avoid_premature_stop: bool = False
    handles_several_objectives: ClassVar[bool] = True

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        return _untried_point(space, None, history, context)


def _as_list(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"The grid of {name!r} must be a list of values, not {values!r}")
    listed = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if not listed:
        raise ValueError(f"The grid of {name!r} has no values")
    return sorted(listed, key=repr) if isinstance(values, set | frozenset) else listed


_Values = Mapping[str, Iterable[Any]] | None


def _untried_point(space: Space, values: _Values, history: History, context: Context) -> Proposal:
    """These searches end even in a study that allows repeats."""
    short = cached(history, ShortPaths).catch_up(history)
    grid = cached(history, _grid, space, values, short.asked, history.space.is_certain)
    is_covered = partial(short.covers, beyond=list(context.fixed))

    def is_new(point: Point) -> bool:
        return history.visited.is_new(point) and not is_covered(point)

    found = random_new_point(grid, history, replace(context, is_new=is_new))
    if found is not None and is_covered(found):
        found = next(filter(is_new, grid.points(context.fixed, is_covered)), None)
    point = {name: cell for name, cell in (found or random_point(grid, context)).items() if name in space.parameters}
    return Exhausted(point) if found is None else Proposal(point)


def _grid(space: Space, values: _Values, asked: dict[str, Distribution], is_certain: bool) -> Space:
    """The same space, with each range cut down to its listed values, and any listed parameter that it has lost."""

    def cut_down(name: str, parameter: Parameter) -> Parameter:
        whole = space.parameters.get(name, parameter)
        cut: Any = cache(partial(_Axis, name, values, whole.sole is not None, whole.varies and not is_certain))
        return Parameter(
            None if parameter.parents or parameter.default is None else cut(parameter.default),
            parameter.parents,
            function=lambda case: (distribution := parameter.in_case(case)) and cut(distribution),
        )

    lost = [(name, Parameter(d)) for name, d in asked.items() if name in (values or ()) and name not in space]
    return Space.in_steps([(name, cut_down(name, parameter)) for name, parameter in [*space.steps, *lost]])


class _Axis:
    """The values that a grid gives to one range. It does as much of a distribution's job as listing points takes."""

    def __init__(self, name: str, values: _Values, is_sole: bool, is_guess: bool, whole: Distribution) -> None:
        self._name, self._values, self._whole = name, values, whole
        self._is_sole, self._is_guess = is_sole, is_guess

    def at(self, unit: float) -> Cell:
        listed = self._listed
        return self._whole.at(unit) if listed is None else listed[int(unit * len(listed))]

    def cells(self) -> Iterator[Cell]:
        return self._whole.cells() if self._listed is None else iter(self._listed)

    @cached_property
    def _listed(self) -> Sequence[Cell] | None:
        """None for the whole range. Checked on first use, since a parameter with a fixed value needs no grid."""
        name, values, whole = self._name, self._values, self._whole
        if values is None and whole.size == math.inf:
            raise ValueError(
                f"Parameter {name!r} is continuous, so not all of its values can be tried. Give it a step, or list "
                "values with GridSampler(search_space)."
            )
        if values is None or (name not in values and whole.single()):
            return None
        if name not in values:
            raise ValueError(f"The grid has no values for parameter {name!r}.{nearest_hint(name, values)}")
        with naming(name):
            cells = {whole.cell(value): value for value in values[name]}
        held = [cell for cell in cells if self._is_guess or whole.holds(cell)]
        if not held:
            raise ValueError(f"None of the grid's values for parameter {name!r} is in {whole!r}")
        if self._is_sole and (others := [value for cell, value in cells.items() if not whole.holds(cell)]):
            warn(f"The grid's values {others} for parameter {name!r} are not in {whole!r}, so they are left out.")
        return held
