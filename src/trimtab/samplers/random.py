"""Random search."""

from dataclasses import dataclass
from typing import ClassVar

from trimtab.history import History
from trimtab.samplers.base import Context, Proposal, Sampler
from trimtab.space import Point, Space

_RANDOM_TRIES = 50


@dataclass(frozen=True)
class RandomSampler:
    """Draws each parameter by itself, uniformly on its own scale.

    `seed` takes the place of the study's.
    """

    seed: int | None = None
    handles_several_objectives: ClassVar[bool] = True

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        return Proposal(random_point(space, context))


def random_point(space: Space, context: Context) -> Point:
    return space.point_at(context.rng.random(len(space)).tolist(), context.fixed)


def random_new_point(space: Space, history: History, context: Context) -> Point | None:
    """A point that is no repeat: a random one while those are easy to find. None if none is left."""
    for _ in range(_RANDOM_TRIES):
        if context.is_new(point := random_point(space, context)):
            return point
    return history.visited.first_new(space, context.fixed)


def uninformed(sampler: Sampler) -> Sampler:
    """A sampler that ignores results, but keeps to the points that this one is limited to."""
    return getattr(sampler, "without_results", None) or RandomSampler()
