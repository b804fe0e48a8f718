"""Random search."""

from dataclasses import dataclass

from trimtab.history import History
from trimtab.samplers.base import Context, Proposal
from trimtab.space import Space


@dataclass(frozen=True)
class RandomSampler:
    """Draws each parameter by itself, uniformly on its own scale.

    `seed` takes the place of the study's.
    """

    seed: int | None = None

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        return Proposal(space.point_at(context.rng.random(len(space)).tolist(), context.fixed))
