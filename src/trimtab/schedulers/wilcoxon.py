"""Pruning where a step is one case of many, such as a fold, and the objective is their mean."""

import math
from dataclasses import dataclass

from trimtab.history import History
from trimtab.logging import warn
from trimtab.schedulers.base import Pruner, Review
from trimtab.space.arguments import check_count, check_number


@dataclass(frozen=True, kw_only=True)
class WilcoxonPruner(Pruner):
    """Stops a trial once a signed-rank test finds it worse than the best trial, case by case, at `p_threshold`.

    Report each case's value with the case's own number as the step, in any order. The test starts at
    `n_startup_steps` cases. A trial whose mean so far beats the best trial's is never stopped.
    """

    p_threshold: float = 0.1
    n_startup_steps: int = 2

    def __post_init__(self) -> None:
        check_number(self, "p_threshold", 0, 1)
        check_count(self, "n_startup_steps", 0)

    def review(self, history: History, number: int) -> Review:
        if not history.leaders or not (own := history.reports.get(number)):
            return Review.CONTINUE
        leader, sign = history.leaders[0][1], history.directions[0].sign
        if not (best := history.reports.get(leader)):
            warn(f"WilcoxonPruner has nothing to compare with: the best trial, {leader}, reported no values.")
            return Review.CONTINUE
        means = [sign * sum(values.values()) / len(values) for values in (own, best)]
        for trial, mean in zip((number, leader), means, strict=True):
            if not math.isfinite(mean):
                warn(f"WilcoxonPruner cannot test trial {trial}, which reported NaN or infinity, so it stops nothing.")
                return Review.CONTINUE
        excess = [sign * (value - best[step]) for step, value in own.items() if step in best]
        if means[0] <= means[1] or len(excess) < max(2, self.n_startup_steps):
            return Review.CONTINUE
        from scipy.stats import wilcoxon

        p = wilcoxon(excess, alternative="greater", zero_method="zsplit").pvalue  # "zsplit" copes with all ties
        return Review.STOP if p < self.p_threshold else Review.CONTINUE
