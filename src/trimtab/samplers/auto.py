"""The default sampler."""

from dataclasses import dataclass

from trimtab.history import History
from trimtab.samplers.base import Context, Proposal
from trimtab.space import Categorical, Point, Space


@dataclass(frozen=True)
class AutoSampler:
    """Bayesian optimisation with a Gaussian process. It has nothing to set.

    `seed` takes the place of the study's.
    """

    seed: int | None = None

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        if len(history.judged) < 2 or history.best is None:
            return Proposal(_opening_point(space, history, context))
        from trimtab.samplers.bayesian import propose  # SciPy is slow to import

        return propose(space, history, context)


def _opening_point(space: Space, history: History, context: Context) -> Point:
    """First the centre, as users tend to put their ranges around a good guess. Then points far from it."""
    units = context.rng.random(len(space))
    is_number = [not isinstance(distribution, Categorical) for distribution in space.values()]
    stretch = 0.0 if context.number <= len(history.queued) else 1.4
    units[is_number] = (0.5 + stretch * (units[is_number] - 0.5)).clip(0.0, 1.0)
    return space.point_at(units.tolist(), context.fixed)
