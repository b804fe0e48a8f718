"""Asynchronous successive halving, and Hyperband, which runs several of them side by side."""

import bisect
import itertools
import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from trimtab.history import Ending, History
from trimtab.history.caches import cached
from trimtab.history.lineage import first_attempt
from trimtab.schedulers.base import Move, Pruner, Review, Start
from trimtab.schedulers.rungs import Rules, Rungs
from trimtab.seeds import spread_out
from trimtab.space.arguments import check_count

_FirstStep = Callable[[History, int], int]


class _Halving(Pruner):
    reduction_factor: int
    bootstrap_count: int

    @abstractmethod
    def _first_steps(self, length: int | None) -> _FirstStep | None:
        """Where each trial's first rung is, given how many steps a whole trial has. None if that must be known."""

    def _check(self, automatic: str) -> None:
        check_count(self, "reduction_factor", 2)
        check_count(self, "bootstrap_count", 0)
        if getattr(self, automatic) != "auto":
            check_count(self, automatic, 1)
        elif self.bootstrap_count:
            raise ValueError(f"With bootstrap_count, {automatic} must be a number and not 'auto'")

    def review(self, history: History, number: int) -> Review:
        rungs = cached(history, _Ladder, self).rungs(history)
        return Review.CONTINUE if rungs is None else rungs.review(history, number)

    def next(self, history: History) -> Move:
        rungs = cached(history, _Ladder, self).rungs(history) if history.paused else None
        return super().next(history) if rungs is None else rungs.move(history) or Start()


class _Ladder:
    """Builds the rungs, as soon as the history shows what "auto" stands for."""

    def __init__(self, pruner: _Halving) -> None:
        self._pruner, self._seen = pruner, 0
        self._rungs = self._built(None, None)

    def _built(self, length: int | None, left_out: int | None) -> Rungs | None:
        pruner = self._pruner
        first_step = pruner._first_steps(length)
        return first_step and Rungs(Rules(first_step, pruner.reduction_factor, pruner.bootstrap_count, left_out))

    def rungs(self, history: History) -> Rungs | None:
        if self._rungs is None and history.step_counts:
            self._rungs = self._built(next(iter(history.step_counts.values())), None)
        while self._rungs is None and self._seen < len(history.judged):
            number, self._seen = history.judged[self._seen], self._seen + 1
            if history.endings[number] is Ending.COMPLETE and history.reports.get(number):
                self._rungs = self._built(max(history.reports[number]) + 1, number)
        return self._rungs


@dataclass(frozen=True)
class SuccessiveHalvingPruner(_Halving):
    """Lets a trial past each rung only if it is in the best ``1 / reduction_factor`` of those that got there.

    Rung k is at step ``min_resource * reduction_factor ** (min_early_stopping_rate + k)``, and lets nothing past
    until it has more than `bootstrap_count` trials. "auto" is a hundredth of a whole trial's steps. A trial that
    narrowly misses, and saves checkpoints, is paused, and goes on if later trials do worse.
    """

    min_resource: int | Literal["auto"] = "auto"
    reduction_factor: int = 4
    min_early_stopping_rate: int = 0
    bootstrap_count: int = 0

    def __post_init__(self) -> None:
        self._check("min_resource")
        check_count(self, "min_early_stopping_rate", 0)

    def _first_steps(self, length: int | None) -> _FirstStep | None:
        if self.min_resource != "auto":
            least = self.min_resource
        elif length is None:
            return None
        else:
            least = max((length - 1) // 100, 1)
        step = least * self.reduction_factor**self.min_early_stopping_rate
        return lambda history, number: step


@dataclass(frozen=True)
class HyperbandPruner(_Halving):
    """Shares trials among brackets of successive halving, whose first rungs go from `min_resource` to `max_resource`.

    So some trials are judged early and others late. "auto" is a whole trial's number of steps.
    """

    min_resource: int = 1
    max_resource: int | Literal["auto"] = "auto"
    reduction_factor: int = 3
    bootstrap_count: int = 0

    def __post_init__(self) -> None:
        self._check("max_resource")
        check_count(self, "min_resource", 1)
        if self.max_resource != "auto" and self.max_resource < self.min_resource:
            raise ValueError(f"max_resource ({self.max_resource}) is below min_resource ({self.min_resource})")

    def _first_steps(self, length: int | None) -> _FirstStep | None:
        most = length if self.max_resource == "auto" else self.max_resource
        if most is None:
            return None
        steps, factor = [self.min_resource], self.reduction_factor
        while steps[-1] * factor <= most:
            steps.append(steps[-1] * factor)
        # A bracket that judges early needs few steps a trial, so it gets more trials.
        shares = [math.ceil(len(steps) * factor**s / (s + 1)) for s in reversed(range(len(steps)))]
        bounds = list(itertools.accumulate(shares))

        def first_step(history: History, number: int) -> int:
            """Unlike random draws, this keeps to the shares even in a short study."""
            return steps[bisect.bisect_right(bounds, spread_out(first_attempt(history, number)) * bounds[-1])]

        return first_step
