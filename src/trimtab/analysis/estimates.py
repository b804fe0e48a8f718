"""Means of a few noisy results: their 95% intervals, and which of them can be told apart."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

_Key = TypeVar("_Key")
_RISK = 0.05


class Estimate(NamedTuple):
    """A mean of `n` results. It is NaN without any, and so is the interval with fewer than two.

    >>> print(Estimate.of([1.0, 2.0, 3.0]))
    2 ± 2.5
    """

    mean: float
    std: float
    """Of one result."""
    n: int
    best_of: int = 1
    """How many rivals it was picked from for its mean. That flatters it, so the interval is wider."""

    @staticmethod
    def of(results: Sequence[float] | np.ndarray) -> "Estimate":
        """Results that are not finite are left out."""
        values = np.array(results, dtype=float)
        values = values[np.isfinite(values)]
        if not len(values):
            return Estimate(math.nan, math.nan, 0)
        # About the first, so that identical results have no spread from rounding; scaled, so that none overflows.
        halves = values / 2 - values[0] / 2
        scale = float(np.abs(halves).max()) or 1.0
        std = 2 * float((halves / scale).std(ddof=1)) * scale if len(values) > 1 else math.nan
        return Estimate(float(values[0]) + 2 * float((halves / scale).mean()) * scale, std, len(values))

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return self.std / math.sqrt(self.n) if self.n else math.nan

    @property
    def margin(self) -> float:
        """Half the width of Student's 95% interval."""
        return _critical(self.n - 1, _RISK / self.best_of) * self.error if self.n > 1 else math.nan

    @property
    def low(self) -> float:
        return self.mean - self.margin

    @property
    def high(self) -> float:
        return self.mean + self.margin

    def __str__(self) -> str:
        if not self.n:
            return "-"
        margin = self.margin
        if not 0 < margin < math.inf:
            return f"{self.mean:.6g}" + (" ± 0" if margin == 0 else "")
        digits = math.floor(math.log10(max(abs(self.mean), margin))) - math.floor(math.log10(margin)) + 2
        return f"{self.mean:.{min(digits, 15)}g} ± {float(f'{margin:.2g}'):g}"


def _critical(freedom: float, risk: float = _RISK) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - risk / 2))


def best_first(estimates: Mapping[_Key, Estimate], sign: float) -> list[_Key]:
    """`sign` is 1 where lower is better, and -1 where higher is. Those without a result come last."""
    return sorted(estimates, key=lambda key: sign * estimates[key].mean if estimates[key].n else math.inf)


def level_with(leader: _Key, estimates: Mapping[_Key, Estimate]) -> list[_Key]:
    """The others with a result that noise alone could have put behind `leader`, which has the best mean.

    A lead over every one of them needs no correction for their number. Singling out some of them does, which is
    Games and Howell's test. Where all are truly equal, either finds a difference about one time in twenty.
    """
    gaps = {key: _welch(estimates[leader], other) for key, other in estimates.items() if key != leader and other.n}
    if all(t > _critical(freedom) for t, freedom in gaps.values()):
        return []
    from scipy.stats import studentized_range

    def is_behind(t: float, freedom: float) -> bool:
        return t > _critical(freedom) and studentized_range.sf(min(t, 1e4) * 2**0.5, len(gaps) + 1, freedom) < _RISK

    return [key for key, gap in gaps.items() if not is_behind(*gap)]


def _welch(a: Estimate, b: Estimate) -> tuple[float, float]:
    """The gap between two means in standard errors, and its degrees of freedom."""
    if min(a.n, b.n) < 2:
        return 0.0, 1.0
    gap, error = abs(a.mean - b.mean), math.hypot(a.error, b.error)
    if not error:
        return math.inf if gap else 0.0, a.n + b.n - 2
    return gap / error, 1 / sum((one.error / error) ** 4 / (one.n - 1) for one in (a, b))
