"""Population based bandits: PBT whose new values come from a model of what has helped lately."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.history.rows import encode, moved_inside
from trimtab.numerics.maximiser import Region, ranked_candidates
from trimtab.schedulers.population import Population
from trimtab.schedulers.roster import Roster
from trimtab.space import Point
from trimtab.space.arguments import check_number
from trimtab.space.encoding import Encoding

_BATCH = 32


@dataclass(frozen=True)
class PB2(Population):
    """As `PBT`, but a Gaussian process chooses a fork's values, so that a small population is enough.

    It models how much an interval lowers the loss, given the values and the time. A fork takes the best prediction,
    after `kappa` standard deviations in its favour, with each number within `reach` of its range from the parent's.
    """

    population: int = 4
    _: KW_ONLY
    quantile: float = 0.5
    kappa: float = 2.0
    reach: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "kappa", 0)
        check_number(self, "reach", 0, 1)

    def explore(self, history: History, parent: int, held: Point, rng: np.random.Generator) -> Point:
        from trimtab.schedulers.gains import GainModel  # it imports SciPy

        encoding, roster = Encoding(history.space), cached(history, Roster)
        if not (encoding.sizes > 1).any():
            return encoding.point(np.zeros(len(encoding.names)), held)
        model = GainModel(history, roster, encoding, self.interval, self._generation(history.checkpoints[parent].step))

        def score(units: np.ndarray) -> np.ndarray:
            mean, std = model.predict(encoding.legalise(units))
            return mean + self.kappa * std

        row = moved_inside(encoding, encode(encoding, history, [parent]))[0]
        region = self._region(encoding, row, held)
        candidates = ranked_candidates(score, region, np.nan_to_num(row, nan=0.5)[None], rng, _BATCH, climbs=0)
        return encoding.point(candidates[0], held)

    def _region(self, encoding: Encoding, row: np.ndarray, held: Point) -> Region:
        """A few intervals say little about distant values, and one bad interval can cost a member its place."""
        is_open = encoding.is_choice | np.isnan(row) | [d is None for d in encoding.distributions]
        reach = np.where(is_open, 1.0, np.maximum(self.reach, 1 / encoding.sizes))
        reach[[name in held for name in encoding.names]] = 0.0
        centre = np.nan_to_num(row, nan=0.5)
        return Region((centre - reach).clip(0, 1), (centre + reach).clip(0, 1), encoding.sizes, encoding.is_choice)
