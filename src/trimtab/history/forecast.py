"""The final loss to expect of a trial that has not trained to the end, learned from those that have.

The default pruner stops trials by it, and samplers take it in place of a pruned or paused trial's result.
"""

import bisect
import contextlib
import itertools
import math
from operator import itemgetter

import numpy as np

from trimtab.history.caches import cached
from trimtab.history.curves import LARGEST, Curve, Reading, reading_of
from trimtab.history.events import Ending
from trimtab.history.history import History
from trimtab.numerics.curves import CurveModel, Forecast, Rungs
from trimtab.space import Categorical, Cell

_BEST_EXAMPLES, _LATEST_EXAMPLES = 16, 16
_REFIT_EVERY = 8
_EXAMPLES_FOR_ANOTHER_METRIC = 4


class Forecaster:
    """A model of some complete trials. It depends on nothing else in the history, so a reopened study has the same."""

    def __init__(self, history: History, examples: dict[int, Curve]) -> None:
        """The best example comes first. Raises ValueError if they show too little."""
        numbers, curves = list(examples), list(examples.values())
        losses = [history.losses[number] for number in numbers]
        self._reading, is_same_metric = reading_of(curves, losses)
        if not is_same_metric and len(numbers) < _EXAMPLES_FOR_ANOTHER_METRIC:
            raise ValueError("Too few trials to tell how the reported metric relates to the result")
        self._to_beat = losses[0] if is_same_metric and self._reading is not Reading.MEAN else -math.inf
        self.last_gap = max(curve.last_gap for curve in curves)
        """Up to this time, a trial has reported something that was not finite and still completed."""

        counts = history.step_counts
        longest = max(numbers, key=lambda n: (examples[n].times.max() / counts.get(n, 1), len(examples[n].times)))
        self._step_count = counts.get(longest)
        self._rungs = Rungs(np.unique(examples[longest].read(self._reading)[0]))
        self.shares: list[float] = self._rungs.shares.tolist()
        self._distributions = history.layouts[numbers[0]].distributions
        positions = self._positions(history, numbers)
        self._origin = positions[0]
        self._is_choice = np.array([isinstance(d, Categorical) for d in self._distributions.values()], dtype=bool)
        sampled = np.array([self._sampled(history, number, curve) for number, curve in examples.items()])
        self._model = CurveModel(self._rungs, sampled, np.array(losses), self._offsets(positions), is_same_metric)
        self._made: dict[int, tuple[tuple[int, bool], Forecast | None]] = {}
        self._likenesses: dict[tuple[Cell | None, ...], np.ndarray] = {}
        self._winners: set[int] = set()
        self._seen: dict[int, int] = {}

    def rung(self, history: History, number: int) -> int:
        """The last one that a trial with reports has reached, or -1."""
        reports = history.reports[number]
        time = len(reports) if self._reading is Reading.MEAN else next(reversed(reports)) + 1
        return bisect.bisect_right(self._rungs.times, time * self._pace(history, number)) - 1

    def forecast(self, history: History, number: int, rung: int) -> Forecast | None:
        """None for a trial without a finite report."""
        made, stage = self._made.get(number), (rung, number in history.running)  # its values are final once it ends
        if made is None or made[0] != stage:
            made = self._made[number] = stage, self._forecast(history, number, max(rung, 0))
        return made[1]

    def has_won(self, history: History, number: int) -> bool:
        """Whether the trial has been seen with a result so far that beats the best."""
        reports, sign = history.reports.get(number, {}), history.directions[0].sign
        # The last one that was looked at may have been replaced since.
        unseen = itertools.islice(reversed(reports.values()), max(len(reports) - self._seen.get(number, 0), 0) + 1)
        self._seen[number] = len(reports)
        if number not in self._winners and any(sign * value < self._to_beat for value in unseen):
            losses = Curve.of(history, number).read(self._reading)[1]
            if len(losses) and losses[-1] < self._to_beat:
                self._winners.add(number)
        return number in self._winners

    def _forecast(self, history: History, number: int, rung: int) -> Forecast | None:
        curve = Curve.of(history, number)
        if not len(curve.times):
            return None
        cells = tuple(map(history.point(number).get, self._distributions))
        if cells not in self._likenesses:
            self._likenesses[cells] = self._model.likeness(self._offsets(self._positions(history, [number])))
        return self._model.forecast(self._sampled(history, number, curve), rung, self._likenesses[cells])

    def _pace(self, history: History, number: int) -> float:
        """Trials that declare different lengths are compared at equal shares of them."""
        return self._step_count / history.step_counts.get(number, self._step_count) if self._step_count else 1.0

    def _sampled(self, history: History, number: int, curve: Curve) -> np.ndarray:
        times, losses = curve.read(self._reading)
        return np.interp(self._rungs.samples, times * self._pace(history, number), losses)

    def _positions(self, history: History, numbers: list[int]) -> np.ndarray:
        """In the best trial's ranges, as the study's space may change later."""
        columns = [d.units(history.cells(name, numbers)) for name, d in self._distributions.items()]
        return np.array(columns).reshape(-1, len(numbers)).T

    def _offsets(self, positions: np.ndarray) -> np.ndarray:
        offsets = positions - self._origin
        return np.where(
            np.isnan(offsets) | (self._is_choice & (offsets != 0)), 0.5, np.minimum(np.maximum(offsets, -2.0), 2.0)
        )


class Forecasts:
    """A cache for one history, at a bounded cost a trial. Get it with `forecasts`."""

    def __init__(self) -> None:
        self.examples = 0
        """How many complete, feasible trials have curves."""
        self.pruned = 0
        self.pruned_in_a_row = 0
        """Since the last complete trial."""
        self._read = 0
        self._best: list[tuple[float, int]] = []
        self._latest: list[tuple[float, int]] = []
        self._editions: list[list[int]] = []
        """Each set of examples that there has been."""
        self._edition_at_end: dict[int, int] = {}
        self._at_end: dict[int, Forecast | None] = {}
        self._built: dict[int, Forecaster | None] = {-1: None}
        self._curves: dict[int, Curve] = {}

    def catch_up(self, history: History) -> None:
        while self._read < len(history.judged):
            number = history.judged[self._read]
            if history.endings[number] is Ending.PRUNED:
                self.pruned, self.pruned_in_a_row = self.pruned + 1, self.pruned_in_a_row + 1
                self._edition_at_end[number] = len(self._editions) - 1
            elif history.endings[number] is Ending.COMPLETE:
                self.pruned_in_a_row = 0
                self._offer(history, number)
            self._read += 1

    def _offer(self, history: History, number: int) -> None:
        loss, reports = history.losses[number], history.reports.get(number)
        if not reports or abs(loss) > LARGEST or history.violation(number) > 0:
            return
        if any(map(math.isfinite, reports.values())):
            self.examples += 1
            self._best = sorted([*self._best, (loss, number)], key=itemgetter(0))[:_BEST_EXAMPLES]
            self._latest = [*self._latest, (loss, number)][-_LATEST_EXAMPLES:]
            is_due = self.examples <= _BEST_EXAMPLES + _LATEST_EXAMPLES or self.examples % _REFIT_EVERY == 0
            if is_due or self._best[0][1] == number:
                self._editions.append([number for _, number in dict.fromkeys(self._best + self._latest)])

    def forecaster(self, history: History, edition: int | None = None) -> Forecaster | None:
        """By default the latest. None while the complete trials show too little."""
        edition = len(self._editions) - 1 if edition is None else edition
        if edition not in self._built:
            self._curves = {n: self._curves.get(n) or Curve.of(history, n) for n in self._editions[edition]}
            forecaster = None
            with contextlib.suppress(ValueError):
                forecaster = Forecaster(history, self._curves)
            self._built = {-1: None, **dict(list(self._built.items())[-1:]), edition: forecaster}
        return self._built[edition]

    def of(self, history: History, number: int, edition: int | None = None) -> Forecast | None:
        """For a pruned or paused trial, of the first objective. None if nothing can be said, or if it diverged."""
        reports = history.reports.get(number)
        if not reports or not math.isfinite(next(reversed(reports.values()))):
            return None
        forecaster = self.forecaster(history, edition)
        return forecaster.forecast(history, number, forecaster.rung(history, number)) if forecaster else None

    def as_it_ended(self, history: History, number: int) -> Forecast | None:
        """For a pruned trial, by what was known then. Later trials do not change the answer."""
        if number not in self._at_end:
            self._at_end[number] = self.of(history, number, self._edition_at_end[number])
        return self._at_end[number]


def forecasts(history: History) -> Forecasts:
    known = cached(history, Forecasts)
    known.catch_up(history)
    return known
