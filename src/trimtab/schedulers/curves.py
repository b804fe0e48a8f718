"""What the pruners need of a running trial's reports, kept up as they come so that a review never reads them all."""

import itertools
import math

from trimtab.history import History
from trimtab.history.caches import cached


def lower(a: float, b: float) -> float:
    """NaN only if both are."""
    return b if b < a or math.isnan(a) else a


def last_step(history: History, number: int) -> int:
    """That of the latest report, or -1."""
    return next(reversed(history.reports.get(number, {})), -1)


class RunningCurve:
    """One trial's reports in the order of their steps, as losses."""

    def __init__(self, reports: dict[int, float], sign: float) -> None:
        self.reports, self._sign = reports, sign
        self.steps: list[int] = []
        self._lowest = [math.nan]
        """Of the first 0, 1, 2... reports. The last report is left out, as it may yet be replaced."""

    def catch_up(self) -> None:
        if (missing := len(self.reports) - len(self.steps)) == 0:
            return
        fresh = sorted(itertools.islice(reversed(self.reports), max(missing, 0)))
        if missing < 0 or (self.steps and fresh[0] <= self.steps[-1]):
            self.steps, self._lowest, fresh = [], [math.nan], sorted(self.reports)
        self.steps += fresh
        for step in self.steps[len(self._lowest) - 1 : -1]:
            self._lowest.append(lower(self._lowest[-1], self.loss(step)))

    def loss(self, step: int) -> float:
        return self._sign * self.reports[step]

    def lowest(self, but_last: int = 0) -> float:
        """The lowest loss, leaving out that many of the last reports."""
        return self._lowest[-but_last] if but_last else lower(self._lowest[-1], self.loss(self.steps[-1]))

    def is_due(self, first_step: int, interval: int) -> bool:
        """Whether the last report is the first to reach one of ``first_step``, ``first_step + interval``..."""
        last = self.steps[-1]
        return last >= first_step and (len(self.steps) == 1 or self.steps[-2] < last - (last - first_step) % interval)


def _no_curves() -> dict[int, RunningCurve]:
    return {}


def curve_of(history: History, number: int) -> RunningCurve | None:
    """None for a trial that has not reported."""
    if not (reports := history.reports.get(number)):
        return None
    curves = cached(history, _no_curves)
    curve = curves.get(number)
    if curve is None or curve.reports is not reports:
        for ended in curves.keys() - history.running.keys():
            del curves[ended]
        curve = curves[number] = RunningCurve(reports, history.directions[0].sign)
    curve.catch_up()
    return curve
