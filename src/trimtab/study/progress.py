"""Tells the user how a search is going: a bar where one can be redrawn, and plain lines in a log file."""

import contextlib
import logging
import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from trimtab.history import Ending, History
from trimtab.logging import logger, printable
from trimtab.samplers import Sampler
from trimtab.study.desk import Desk
from trimtab.study.formatting import format_params, format_values

_SECONDS_BETWEEN_LINES = 60
_FAILURES_SHOWN = 5


def _can_redraw() -> bool:
    return "ipykernel" in type(sys.stderr).__module__ or (sys.stderr is not None and sys.stderr.isatty())


def _size() -> dict[str, Any]:
    """A notebook has none, and a container's terminal may say that it has no rows, where tqdm would draw nothing."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        if all(os.get_terminal_size(sys.stderr.fileno())):
            return {"dynamic_ncols": True}
    return {"ncols": 100, "nrows": 24}


class Progress:
    """`total` trials and `timeout` seconds are what the run expects to take, where known."""

    def __init__(self, desk: Desk, total: int | None, timeout: float | None, show_bar: bool | None) -> None:
        self._desk, self._total, self._timeout = desk, total, timeout
        self._done = self._failed = 0
        self._counted = set(desk.journal.history.paused)
        """A trial counts when it first pauses."""
        self._began = self._last_line = time.monotonic()
        self._bar = None
        if logger.isEnabledFor(logging.INFO) and (_can_redraw() if show_bar is None else show_bar):
            from tqdm import tqdm

            shape = "{desc}" if total is None and timeout is None else "{percentage:3.0f}%|{bar}| {desc}"
            self._bar = tqdm(total=1.0, file=sys.stderr, bar_format=shape, desc=self._status(), miniters=0, **_size())

    def trial_paused(self, number: int) -> None:
        self._done += number not in self._counted
        self._counted.add(number)
        self._redraw()

    def trial_ended(self, history: History, number: int) -> None:
        ending = history.endings[number]
        if ending is Ending.WITHDRAWN:
            return
        self._done += number not in self._counted
        if number in history.failures:
            self._failed += 1
            self._tell_failure(number, history.failures[number][0])
        if not logger.isEnabledFor(logging.INFO):
            return
        if history.best == number or (number not in history.failures and logger.isEnabledFor(logging.DEBUG)):
            trial = self._desk.record(number, deepcopy=False)
            result = "was pruned" if ending is Ending.PRUNED else f"gave {format_values(trial.values)}"
            level, opening = (logging.INFO, "New best: trial") if history.best == number else (logging.DEBUG, "Trial")
            logger.log(level, "%s %d %s with %s", opening, number, result, format_params(trial.params))
        self._redraw()

    def _redraw(self) -> None:
        if self._bar is not None:
            self._bar.set_description_str(self._status(), refresh=False)
            self._bar.update(self._fraction() - self._bar.n)
        elif time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            logger.info("%s", self._status())

    def _tell_failure(self, number: int, reason: str) -> None:
        level = logging.WARNING if self._failed <= _FAILURES_SHOWN else logging.DEBUG
        if logger.isEnabledFor(level):
            params = format_params(self._desk.record(number, deepcopy=False).params)
            more = " Further failures are only counted." if self._failed == _FAILURES_SHOWN else ""
            logger.log(level, "Trial %d failed: %s (%s).%s", number, printable(reason), params, more)

    def _fraction(self) -> float:
        by_time = (time.monotonic() - self._began) / self._timeout if self._timeout else 0.0
        return min(1.0, max(self._done / self._total if self._total else 0.0, by_time))

    def _status(self, ended: bool = False) -> str:
        from tqdm import tqdm

        history, elapsed, fraction = self._desk.journal.history, time.monotonic() - self._began, self._fraction()
        parts = [f"{self._done}{'' if self._total is None or ended else f'/{self._total}'} trials"]
        if self._failed:
            parts.append(f"{self._failed} failed")
        if history.best is not None:
            parts.append(f"best {format_values(history.values[history.best])} (trial {history.best})")
        elif history.leaders:
            parts.append(f"{len(history.front)} best trade-offs")
        elif history.constraints:
            parts.append("none feasible")
        if self._done and fraction and not ended:  # both times would not fit in 80 columns
            parts.append(f"{tqdm.format_interval(elapsed / fraction - elapsed)} left")
        else:
            parts.append(f"{tqdm.format_interval(elapsed)} spent")
        return ", ".join(parts)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.set_description_str(self._status(ended=True), refresh=False)
            self._bar.close()
        elif self._done > 1 and logger.isEnabledFor(logging.INFO):
            logger.info("Ended after %s", self._status(ended=True))


def tell_exhausted(history: History, sampler: Sampler) -> None:
    if reason := getattr(sampler, "why_exhausted", None):
        logger.warning("Stopping: %s.", reason)
        return
    size, advice = history.space.size, "Widen a range to go on"
    if history.space is not history.own_space and not history.rounds[-1].automatic:
        advice = "Go back to the objective's own ranges with set_space({})"
    if {history.endings[number] for number in history.judged} == {Ending.BAD}:
        advice = "Every trial failed. Once the objective is mended, start a new study"
    logger.warning(
        "Stopping: the space is exhausted, as %s been tried. %s, or create the study with allow_repeats=True.",
        f"all {size:,} of its points have" if isinstance(size, int) and size > 1 else "every point has",
        advice,
    )


def tell_hopeless(history: History, failed: Sequence[int]) -> None:
    reasons = Counter(history.failures[number][0] for number in failed if number in history.failures)
    ((reason, count),) = reasons.most_common(1)
    logger.error("Stopping: the first %d trials all failed, %d with: %s", reasons.total(), count, printable(reason))
