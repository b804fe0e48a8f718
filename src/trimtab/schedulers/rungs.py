"""The standings of asynchronous successive halving, kept up as trials report."""

import bisect
import math
from collections.abc import Callable
from typing import NamedTuple

from trimtab.history import History
from trimtab.schedulers.base import Resume, Review, Stop
from trimtab.schedulers.curves import last_step

_BENEFIT_OF_THE_DOUBT = 1.5  # standard errors of a rank


class Rules(NamedTuple):
    first_step: Callable[[History, int], int]
    """The step of each trial's first rung. Trials compete only with those that have the same."""
    factor: int
    bootstrap_count: int
    left_out: int | None
    """A trial that ran before the rungs were known."""


class Place(NamedTuple):
    """A trial's loss at one rung, among all the losses there."""

    step: int
    loss: float
    rivals: list[float]


class Rungs:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._losses: dict[tuple[int, int], list[float]] = {}
        """In order, by a bracket's first step and the rung's step."""
        self._places: dict[int, list[Place]] = {}
        """The rungs of each trial that is not judged yet, lowest first."""
        self._passed: dict[int, int] = {}
        """The step of the last rung that each may go on from."""
        self._seen = 0

    def review(self, history: History, number: int) -> Review:
        if last_step(history, number) >= self._next_step(history, number):
            self._catch_up(history)
        if number not in self._places or self._passed.get(number) == (place := self._places[number][-1]).step:
            return Review.CONTINUE
        # A retry, or a trial in another program, may have been promoted long ago.
        if self._is_promoted(place) or history.resumed_at.get(number, -1) > place.step:
            self._passed[number] = place.step
            return Review.CONTINUE
        return Review.PAUSE if self._has_a_chance(place) else Review.STOP

    def move(self, history: History) -> Resume | Stop | None:
        """For the paused trials: ends one that is out of the running, or else promotes from the highest rung."""
        self._catch_up(history)
        promoted = []
        for number in history.paused:
            if number not in self._places:  # another scheduler paused it
                return Resume(number)
            if self._is_promoted(place := self._places[number][-1]):
                promoted.append((-place.step, place.loss, number))
            elif not self._has_a_chance(place):
                return Stop(number)
        if not promoted:
            return None
        number = min(promoted)[2]
        self._passed[number] = self._places[number][-1].step
        return Resume(number)

    def _is_promoted(self, place: Place) -> bool:
        _, loss, rivals = place
        if math.isnan(loss) or len(rivals) <= self._rules.bootstrap_count:
            return False
        return loss <= rivals[max(len(rivals) // self._rules.factor, 1) - 1]

    def _has_a_chance(self, place: Place) -> bool:
        """Whether more trials at the rung may well bring this one into its best share.

        Others are stopped, which frees their checkpoints and shows the sampler their results.
        """
        _, loss, rivals = place
        count, share = len(rivals), 1 / self._rules.factor
        reach = count * share + _BENEFIT_OF_THE_DOUBT * math.sqrt(count * share * (1 - share))
        return loss < math.inf and bisect.bisect_left(rivals, loss) < reach

    def _catch_up(self, history: History) -> None:
        for number in history.judged[self._seen :]:
            self._enter(history, number)
            self._places.pop(number, None)
            self._passed.pop(number, None)
        self._seen = len(history.judged)
        for number in [n for n in self._places if n not in history.running and n not in history.paused]:
            for _, loss, rivals in self._places.pop(number):  # it was interrupted, and its retry takes its places
                if not math.isnan(loss):
                    rivals.remove(loss)
        for number in (*history.running, *history.paused):
            if number not in history.confirms:
                self._enter(history, number)

    def _next_step(self, history: History, number: int) -> int:
        places = self._places.get(number)
        return places[-1].step * self._rules.factor if places else self._rules.first_step(history, number)

    def _enter(self, history: History, number: int) -> None:
        """Adds a trial to each rung that it has reached since last time, with its first report from that step on."""
        reports = history.reports.get(number)
        if not reports or number == self._rules.left_out:
            return
        first, step = self._rules.first_step(history, number), self._next_step(history, number)
        while (at := step if step in reports else min((s for s in reports if s > step), default=None)) is not None:
            loss, rivals = history.directions[0].sign * reports[at], self._losses.setdefault((first, step), [])
            if not math.isnan(loss):
                bisect.insort(rivals, loss)
            self._places.setdefault(number, []).append(Place(step, loss, rivals))
            step *= self._rules.factor
