"""Particle swarm optimisation."""

from dataclasses import dataclass

from trimtab.history import History
from trimtab.numerics.breeding import Breeder
from trimtab.numerics.swarm import Swarm
from trimtab.samplers.base import Context, Proposal
from trimtab.samplers.opening import opening_units
from trimtab.samplers.replay import replayed
from trimtab.space import Space
from trimtab.space.arguments import check_count, check_number
from trimtab.space.encoding import Encoding


@dataclass(frozen=True, kw_only=True)
class PSOSampler:
    """Each trial moves one of `n_particles` particles, without waiting for the others.

    A particle keeps the share `inertia` of its last move. It is pulled towards its own best point by up to
    `cognitive` times the distance, and towards the swarm's by up to `social` times. `seed` takes the place of
    the study's.
    """

    n_particles: int = 8
    inertia: float = 0.3
    cognitive: float = 1.2
    social: float = 1.8
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count(self, "n_particles", 2)
        check_number(self, "inertia", 0, 1)
        check_number(self, "cognitive", 0)
        check_number(self, "social", 0)

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        replay = replayed(self, space, history, self._swarm)
        if not replay.learner.is_placed(context.number):
            return replay.propose(space, context, lambda _: opening_units(replay.encoding, history, context))
        return replay.propose(space, context, lambda bold: replay.learner.move(context.number, context.rng, bold))

    def _swarm(self, encoding: Encoding) -> Swarm:
        mutator = Breeder(encoding.sizes, encoding.is_choice)
        return Swarm(mutator, self.n_particles, self.inertia, self.cognitive, self.social)
