"""Holds some parameters still, while another sampler searches the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from trimtab.history import History
from trimtab.logging import warn
from trimtab.samplers.base import Context, Exhausted, Proposal, Sampler, check_sampler
from trimtab.samplers.random import random_new_point, random_point, uninformed
from trimtab.space import Point, Space
from trimtab.space.declare import naming


@dataclass(frozen=True)
class PartialFixedSampler:
    """Gives some parameters fixed values. `optimize` ends if no point with those values is left.

    Args:
        fixed_params: The values, by name. One that is out of range is used as given, with a warning.
        base_sampler: Chooses the other values. It learns from all trials, whatever their values of the fixed ones.
        seed: Takes the place of the study's. By default that of `base_sampler`.
    """

    fixed_params: Mapping[str, Any]
    base_sampler: Sampler
    seed: int | None = None
    why_exhausted: ClassVar[str] = "every point with the fixed values has been tried. Fix fewer parameters to go on"

    def __post_init__(self) -> None:
        if not isinstance(self.fixed_params, Mapping):
            raise TypeError(f"fixed_params must be a dict from names to values, not {self.fixed_params!r}")
        check_sampler("base_sampler", self.base_sampler)
        object.__setattr__(self, "fixed_params", dict(self.fixed_params))
        if self.seed is None:
            object.__setattr__(self, "seed", getattr(self.base_sampler, "seed", None))

    @property
    def handles_several_objectives(self) -> bool:
        return getattr(self.base_sampler, "handles_several_objectives", False)

    @property
    def without_results(self) -> "PartialFixedSampler":
        return replace(self, base_sampler=uninformed(self.base_sampler))

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        inner = replace(context, fixed=self._cells(space, random_point(space, context)) | dict(context.fixed))
        if inner.fixed.keys() >= space.keys():
            proposal = Proposal(random_point(space, inner))
        else:
            proposal = self.base_sampler.sample(space, history, inner)
        # Where a range depends on other values, only now is it known which one applies.
        inner.fixed = {**inner.fixed, **self._cells(space, proposal.point, warns=True), **context.fixed}
        point = space.point_at([0.5] * len(space), proposal.point | inner.fixed)
        if isinstance(proposal, Exhausted):
            return Exhausted(point, proposal.note)
        new = point if context.is_new(point) else random_new_point(space, history, inner)
        return Exhausted(point, proposal.note) if new is None else Proposal(new, proposal.note)

    def _cells(self, space: Space, example: Point, warns: bool = False) -> Point:
        """The fixed values as cells, of the ranges that apply at `example`."""
        cells: Point = {}
        for name, parameter in space.steps:
            if name not in self.fixed_params:
                continue
            value, active = self.fixed_params[name], parameter.given(example | cells)
            if (distribution := active or next(iter(parameter.distributions), None)) is not None:
                with naming(name):
                    cells[name] = distribution.cell(value)
            if warns and active and not active.holds(cells[name]):
                warn(f"The fixed value {value!r} of parameter {name!r} is not in {active!r}. It is used as given.")
        return cells
