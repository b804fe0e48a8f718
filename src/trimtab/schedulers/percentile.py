"""Pruners that compare a trial with the complete ones at the same step."""

import bisect
import math
from collections import Counter, defaultdict
from dataclasses import KW_ONLY, dataclass, field

from trimtab.history import Ending, History
from trimtab.history.caches import cached
from trimtab.schedulers.base import Pruner, Review
from trimtab.schedulers.curves import curve_of
from trimtab.space.arguments import check_count, check_number


class _CompleteTrials:
    """Their losses at each step, in order."""

    def __init__(self) -> None:
        self.count = self._seen = 0
        self._losses: defaultdict[int, list[float]] = defaultdict(list)
        self._nans: Counter[int] = Counter()

    def catch_up(self, history: History) -> None:
        for number in history.judged[self._seen :]:
            if history.endings[number] is Ending.COMPLETE:
                self.count += 1
                sign = history.directions[0].sign
                for step, value in history.reports.get(number, {}).items():
                    if math.isnan(value):
                        self._nans[step] += 1
                    else:
                        bisect.insort(self._losses[step], sign * value)
        self._seen = len(history.judged)

    def percentile(self, step: int, percent: float, fewest: int) -> float:
        """NaN with fewer reports than `fewest` at that step."""
        losses = self._losses.get(step)
        if not losses or len(losses) + self._nans.get(step, 0) < fewest:
            return math.nan
        index, share = divmod((len(losses) - 1) * percent / 100, 1)
        low = losses[int(index)]
        return low + share * (losses[int(index) + 1] - low) if share else low


@dataclass(frozen=True)
class PercentilePruner(Pruner):
    """Stops a trial whose best value so far is outside the best `percentile` % of complete trials at its step.

    It waits for `n_startup_trials` complete trials, `n_min_trials` of which have reported at that step. It looks
    at step `n_warmup_steps`, and every `interval_steps` from there.
    """

    percentile: float
    n_startup_trials: int = 5
    n_warmup_steps: int = 0
    interval_steps: int = 1
    _: KW_ONLY
    n_min_trials: int = 1

    def __post_init__(self) -> None:
        check_number(self, "percentile", 0, 100)
        check_count(self, "n_startup_trials", 0)
        check_count(self, "n_warmup_steps", 0)
        check_count(self, "interval_steps", 1)
        check_count(self, "n_min_trials", 1)

    def review(self, history: History, number: int) -> Review:
        complete = cached(history, _CompleteTrials)
        complete.catch_up(history)
        curve = curve_of(history, number) if complete.count >= max(self.n_startup_trials, 1) else None
        if curve is None or not curve.is_due(self.n_warmup_steps, self.interval_steps):
            return Review.CONTINUE
        lowest, bar = curve.lowest(), complete.percentile(curve.steps[-1], self.percentile, self.n_min_trials)
        return Review.STOP if lowest > bar or math.isnan(lowest) else Review.CONTINUE


@dataclass(frozen=True)
class MedianPruner(PercentilePruner):
    """Stops a trial whose best value so far is worse than the median of complete trials at its step.

    The arguments are those of `PercentilePruner`.
    """

    percentile: float = field(default=50.0, init=False, repr=False)
