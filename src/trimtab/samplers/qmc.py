"""Quasi-random search: points that cover the space more evenly than random ones."""

from dataclasses import KW_ONLY, dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from trimtab.history import History
from trimtab.samplers.base import Context, Proposal, Sampler, check_sampler
from trimtab.seeds import keyed_rng
from trimtab.space import Space

_BLOCK = 256
_COLUMNS_AT_ONCE = 32
# The plain sequences hit the very borders between a discrete parameter's values, where rounding would decide.
_NUDGE = 1e-12


@dataclass(frozen=True)
class QMCSampler:
    """Gives trial n the n-th point of a low-discrepancy sequence, with one coordinate a parameter of any kind.

    Args:
        qmc_type: ``"sobol"``, which is most even after a power of two trials, or ``"halton"``.
        scramble: Randomise the sequence by the seed. The plain one starts with every lower bound.
        seed: Takes the place of the study's.
        independent_sampler: Chooses where the sequence's point would be a repeat. By default, random search.
        warn_asynchronous_seeding: Has no effect, as all workers share the study's seed.
        warn_independent_sampling: Has no effect, as the sequence covers every parameter.
    """

    _: KW_ONLY
    qmc_type: str = "sobol"
    scramble: bool = False
    seed: int | None = None
    independent_sampler: Sampler | None = None
    warn_asynchronous_seeding: bool = True
    warn_independent_sampling: bool = True
    handles_several_objectives: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.qmc_type not in ("sobol", "halton"):
            raise ValueError(f"qmc_type must be 'sobol' or 'halton', not {self.qmc_type!r}")
        if self.independent_sampler is not None:
            check_sampler("independent_sampler", self.independent_sampler)

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        # A trial's own space may be in another order, but a parameter must keep its coordinate.
        columns = {name: column for column, name in enumerate(dict.fromkeys([*history.space, *space]))}
        # A scrambled sequence changes with its width, which therefore must not follow each new parameter.
        width = -(-len(columns) // _COLUMNS_AT_ONCE) * _COLUMNS_AT_ONCE
        block, row = divmod(context.number, _BLOCK)
        units = _block(self.qmc_type, context.seed if self.scramble else None, width, block)[row]
        nudges = [0.0 if d is None or d.size == np.inf else _NUDGE for d in space.values()]
        point = space.point_at((units[[columns[name] for name in space]] + nudges).tolist(), context.fixed)
        if self.independent_sampler is None or context.is_new(point):
            return Proposal(point)
        return self.independent_sampler.sample(space, history, context)


@lru_cache(maxsize=8)
def _block(qmc_type: str, seed: int | None, width: int, block: int) -> np.ndarray:
    """Scrambled if there is a seed."""
    from scipy.stats import qmc  # slow to import

    kind = qmc.Sobol if qmc_type == "sobol" else qmc.Halton
    engine = kind(width, scramble=seed is not None, seed=int(keyed_rng(seed or 0, "qmc").integers(2**32)))
    if block:
        engine.fast_forward(block * _BLOCK)
    return engine.random(_BLOCK)
