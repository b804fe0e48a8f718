"""Population based training."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from trimtab.history import History
from trimtab.schedulers.population import Population
from trimtab.space import Categorical, Cell, Distribution, Point
from trimtab.space.arguments import check_number
from trimtab.space.distributions import is_number

_TRIES_TO_DIFFER = 20


@dataclass(frozen=True)
class PBT(Population):
    """Trains `population` members, and compares them every `interval` steps.

    Each of the worst `quantile` then goes on from a copy of one of the best, with that one's values changed. A
    value is drawn afresh with `resample_probability`. Otherwise a number moves by up to `perturbation` of its
    range, on its own scale, and a choice stays. The parameters named in `fixed` never change along a lineage.
    """

    _: KW_ONLY
    resample_probability: float = 0.25
    perturbation: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number(self, "resample_probability", 0, 1)
        check_number(self, "perturbation", 0, 1)

    def explore(self, history: History, parent: int, held: Point, rng: np.random.Generator) -> Point:
        space, old = history.space, history.point(parent)
        ranges = history.layouts[parent].distributions | space.active(old)
        for _ in range(_TRIES_TO_DIFFER):
            units = [self._moved(ranges[name], old[name], rng) if name in old else rng.random() for name in space]
            if (point := space.point_at(units, held)) != old:
                break
        return point

    def _moved(self, distribution: Distribution, cell: Cell, rng: np.random.Generator) -> float:
        """A new position. It is within the range by construction, whatever the scale or the old value."""
        unit = float(distribution.units([cell])[0])
        if rng.random() < self.resample_probability or np.isnan(unit):
            return rng.random()
        if not isinstance(distribution, Categorical):
            return self._nudged(unit, distribution.size, rng)
        if unit < 0:  # no longer on offer
            return rng.random()
        if not all(map(is_number, distribution.choices)):
            return unit
        size, order = distribution.size, np.argsort(distribution.choices).tolist()
        rank = self._nudged((order.index(int(unit * size)) + 0.5) / size, size, rng)
        return (order[min(int(rank * size), size - 1)] + 0.5) / size

    def _nudged(self, unit: float, size: float, rng: np.random.Generator) -> float:
        # Starting anywhere in a grid value's share of the range lets a short move reach its neighbour.
        start = min(max(unit, 0.0), 1.0) + (rng.random() - 0.5) / size * (self.perturbation > 0)
        moved = start + self.perturbation * rng.uniform(-1, 1)
        return 1 - abs(1 - abs(moved))  # reflected, or values would pile up at the bounds
