"""Pruners that need no other trial's results."""

import math
from dataclasses import dataclass
from functools import reduce

from trimtab.history import History
from trimtab.schedulers.base import Move, Pruner, Review, Scheduler
from trimtab.schedulers.curves import curve_of, lower
from trimtab.space.arguments import check_count, check_number


@dataclass(frozen=True)
class NopPruner(Pruner):
    """Lets every trial run to its end."""

    def review(self, history: History, number: int) -> Review:
        return Review.CONTINUE


@dataclass(frozen=True)
class ThresholdPruner(Pruner):
    """Stops a trial that reports NaN, or a value below `lower` or above `upper`.

    It looks at step `n_warmup_steps`, and every `interval_steps` from there.
    """

    lower: float | None = None
    upper: float | None = None
    n_warmup_steps: int = 0
    interval_steps: int = 1

    def __post_init__(self) -> None:
        if self.lower is None and self.upper is None:
            raise TypeError("ThresholdPruner needs lower, upper or both")
        for name in ("lower", "upper"):
            try:
                object.__setattr__(self, name, None if (limit := getattr(self, name)) is None else float(limit))
            except (TypeError, ValueError):
                raise TypeError(f"{name} must be a number, not {limit!r}") from None
        low, high = self._limits()
        if not low <= high:
            raise ValueError(f"lower ({low}) must be at most upper ({high})")
        check_count(self, "n_warmup_steps", 0)
        check_count(self, "interval_steps", 1)

    def _limits(self) -> tuple[float, float]:
        return -math.inf if self.lower is None else self.lower, math.inf if self.upper is None else self.upper

    def review(self, history: History, number: int) -> Review:
        curve = curve_of(history, number)
        if curve is None or not curve.is_due(self.n_warmup_steps, self.interval_steps):
            return Review.CONTINUE
        low, high = self._limits()
        return Review.CONTINUE if low <= curve.reports[curve.steps[-1]] <= high else Review.STOP


@dataclass(frozen=True)
class PatientPruner(Pruner):
    """Asks `wrapped_pruner` only about a trial that has stalled. With None, it stops such a trial itself.

    A trial has stalled when its last ``patience + 1`` values are all worse than its earlier best by over `min_delta`.
    """

    wrapped_pruner: Scheduler | None
    patience: int
    min_delta: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.wrapped_pruner, Pruner | None):
            raise TypeError(f"wrapped_pruner must be a pruner, such as MedianPruner(), not {self.wrapped_pruner!r}")
        check_count(self, "patience", 0)
        check_number(self, "min_delta", 0)

    def review(self, history: History, number: int) -> Review:
        curve, recent = curve_of(history, number), self.patience + 1
        if curve is None or len(curve.steps) <= recent:
            return Review.CONTINUE
        if not curve.lowest(but_last=recent) + self.min_delta < reduce(lower, map(curve.loss, curve.steps[-recent:])):
            return Review.CONTINUE
        return Review.STOP if self.wrapped_pruner is None else self.wrapped_pruner.review(history, number)

    def next(self, history: History) -> Move:
        return super().next(history) if self.wrapped_pruner is None else self.wrapped_pruner.next(history)
