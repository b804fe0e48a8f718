"""The default sampler."""

from dataclasses import dataclass

from trimtab.history import History
from trimtab.samplers.base import Context, Proposal
from trimtab.space import Space


@dataclass(frozen=True)
class AutoSampler:
    """Bayesian optimisation with a Gaussian process. It has nothing to set.

    `seed` takes the place of the study's.
    """

    seed: int | None = None

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        from trimtab.samplers.bayesian import propose  # SciPy is slow to import

        return propose(space, history, context)
