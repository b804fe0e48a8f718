"""SciPy distributions, and anything else with ``rvs``, as parameters."""

import inspect
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from trimtab.space.distributions import Categorical, Cell, Distribution, Float, Int, as_floats, is_number

_LEVELS = 1000


class Quantiles(Distribution):
    """Numbers given by a sorted table of equally likely values, which a storage can hold as it is."""

    def __init__(self, table: Sequence[float], discrete: bool) -> None:
        self._table, self._discrete = list(table), discrete
        self._levels = np.linspace(0, 1, len(table))
        self._members = dict.fromkeys(table)
        self._distinct, first, counts = np.unique(table, return_index=True, return_counts=True)
        self._centres = (first + counts / 2) / len(table) if discrete else self._levels[first]
        self.size = len(self._members) if discrete else math.inf

    def at(self, unit: float) -> Cell:
        if self._discrete:
            return self._table[min(int(unit * len(self._table)), len(self._table) - 1)]
        return float(np.interp(unit, self._levels, self._table))

    def units(self, cells: Sequence[Cell | None]) -> np.ndarray:
        return np.interp(as_floats(cells), self._distinct, self._centres, left=-0.1, right=1.1)

    def snap(self, units: np.ndarray) -> np.ndarray:
        return self.units([self.at(unit) for unit in units.tolist()]) if self._discrete else units

    def holds(self, cell: Cell) -> bool:
        if self._discrete or isinstance(cell, str):
            return cell in self._members
        return self._table[0] <= cell <= self._table[-1]

    def cells(self) -> Iterator[Cell]:
        return iter(self._members) if self._discrete else super().cells()

    def to_json(self) -> dict[str, Any]:
        return {"type": "Quantiles", "table": self._table, "discrete": self._discrete}

    def __repr__(self) -> str:
        return f"Quantiles({self._table[0]:.6g} to {self._table[-1]:.6g})"


def is_random_variable(declared: Any) -> bool:
    """SciPy's newer classes, such as ``Normal``, have ``icdf`` and ``support`` in place of ``rvs``."""
    return hasattr(declared, "rvs") or (hasattr(declared, "icdf") and callable(getattr(declared, "support", None)))


def from_random_variable(variable: Any) -> Distribution:
    """The exact equivalent where there is one, and otherwise a table of quantiles."""
    family = getattr(getattr(variable, "dist", None), "name", None)
    if family == "randint":
        return Int(*variable.support())
    if family == "uniform" or (family in ("loguniform", "reciprocal") and _is_unshifted(variable)):
        low, high = variable.support()
        return Float(low, high, log=family != "uniform")
    if quantile := getattr(variable, "ppf", None) or getattr(variable, "icdf", None):
        try:
            draws = quantile((np.arange(_LEVELS) + 0.5) / _LEVELS)
        except TypeError:
            raise ValueError("the distribution needs its arguments, as in loguniform(1e-4, 1)") from None
        if not np.isfinite(draws).all():
            raise ValueError("the distribution's arguments are not valid")
        draws = (draws.astype(int) if hasattr(variable, "pmf") and not (draws % 1).any() else draws).tolist()
    else:
        seeded = {"random_state": np.random.RandomState(0)} if _takes_random_state(variable.rvs) else {}
        draws = [variable.rvs(**seeded) for _ in range(_LEVELS)]
    if not all(map(is_number, draws)):
        return Categorical(draws)
    table = np.sort(draws).tolist()
    return Quantiles(table, discrete=isinstance(table[0], int) or len(set(table)) < _LEVELS / 2)


def _is_unshifted(variable: Any) -> bool:
    return len(variable.args) <= 2 and not variable.kwds.get("loc")


def _takes_random_state(rvs: Any) -> bool:
    return any(p.name == "random_state" or p.kind is p.VAR_KEYWORD for p in inspect.signature(rvs).parameters.values())
