"""Genetic algorithms. A child is bred whenever a worker is free, so no generation waits for a slow trial."""

from dataclasses import dataclass
from typing import ClassVar

from trimtab.history import History
from trimtab.numerics.breeding import Breeder, Population
from trimtab.samplers.base import ConstraintsFunc, Context, Proposal
from trimtab.samplers.opening import opening_units
from trimtab.samplers.replay import replayed
from trimtab.space import Space
from trimtab.space.arguments import check_count, check_number

_MOST_FOUNDERS = 10


@dataclass(frozen=True, kw_only=True)
class GeneticSampler:
    """Breeds each trial from the `population_size` best so far, after at most ten random ones.

    With `crossover_prob`, a child takes each parameter from a second parent with `swapping_prob`, and its
    numbers move along the difference between two members. Then each parameter mutates with `mutation_prob`,
    which by default changes one or two. `seed` takes the place of the study's.
    """

    handles_several_objectives: ClassVar[bool] = True

    population_size: int = 20
    mutation_prob: float | None = None
    crossover_prob: float = 0.9
    swapping_prob: float = 0.5
    seed: int | None = None

    def __post_init__(self) -> None:
        check_count(self, "population_size", 2)
        check_number(self, "mutation_prob", 0, 1, optional=True)
        check_number(self, "crossover_prob", 0, 1)
        check_number(self, "swapping_prob", 0, 1)

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        replay = replayed(self, space, history, lambda _: Population(self.population_size))
        encoding, members = replay.encoding, replay.learner.members()
        if members is None or len(history.judged) < min(self.population_size, _MOST_FOUNDERS):
            return replay.propose(space, context, lambda _: opening_units(encoding, history, context))
        breeder = Breeder(
            encoding.sizes, encoding.is_choice, self.mutation_prob, self.crossover_prob, self.swapping_prob
        )
        return replay.propose(space, context, lambda boldness: breeder.child(members, context.rng, boldness))


@dataclass(frozen=True, kw_only=True)
class NSGAIISampler(GeneticSampler):
    """The genetic algorithm for several objectives, with a population large enough to hold a front.

    Feasible trials rank by Pareto front and then by crowding distance, and the others by their violation.
    `constraints_func` gives a finished trial's constraints, each at most 0 if it is feasible.
    """

    population_size: int = 50
    constraints_func: ConstraintsFunc | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.constraints_func is not None and not callable(self.constraints_func):
            raise TypeError(f"constraints_func must be a function of a trial, not {self.constraints_func!r}")
