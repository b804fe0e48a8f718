"""Turns a scheduler's wish into a move that the study can make, and composes the events that end a trial early."""

import time

from trimtab.history import Ending, History
from trimtab.history.events import Finished
from trimtab.schedulers import Fork, Move, Resume, Scheduler, Start, Stop, Wait
from trimtab.study.overlaps import other_trials


def next_move(scheduler: Scheduler, history: History) -> Move:
    move = scheduler.next(history)
    if not isinstance(move, Start | Wait):
        _check(scheduler, history, move)
    return move


def without_adding(history: History, move: Move) -> Move:
    """For when there is no room for a new trial. Paused ones still go on."""
    if isinstance(move, Fork):
        return Resume(move.parent if move.replaces is None else move.replaces)
    return last_resort(history) if isinstance(move, Start) else move


def last_resort(history: History) -> Move:
    """For when no trial can start. A search must not end with every trial paused, and so with no answer."""
    if history.paused and not history.leaders and not other_trials(history, None):
        return Resume(next(iter(history.paused)))
    return Wait()


def _check(scheduler: Scheduler, history: History, move: Move) -> None:
    if not isinstance(move, Resume | Stop | Fork):
        raise TypeError(f"{type(scheduler).__name__}.next must return Start, Resume, Fork, Stop or Wait, not {move!r}")
    for number in (move.parent, move.replaces) if isinstance(move, Fork) else (move.number,):
        if number is not None and number not in history.paused:
            raise ValueError(f"{type(scheduler).__name__} answered {move!r}, but trial {number} is not paused")


def has_room(history: History, total: int | None) -> bool:
    """Whether fewer than `total` trials are finished, paused or under way."""
    return total is None or len(history.judged) + len(history.paused) + len(other_trials(history, None)) < total


def stopping(history: History, number: int) -> Finished:
    """Ends a paused trial."""
    return Finished(number, time.time(), Ending.PRUNED.value, last_report(history, number), None)


def last_report(history: History, number: int) -> tuple[float, ...] | None:
    """The values of a pruned trial."""
    reports = history.reports.get(number)
    return (reports[max(reports)],) if reports and len(history.directions) == 1 else None
