"""Who is in a population, and how far each member has got."""

import math
from typing import NamedTuple

from trimtab.history import Ending, History
from trimtab.schedulers.curves import last_step


class Seat(NamedTuple):
    """A trial's place in the population, as its note gives it."""

    member: int
    generation: int
    """How many intervals had been trained when it began: 0 unless it is a fork."""


def seat_of(history: History, number: int) -> Seat | None:
    """None for a trial that no population started."""
    note = history.schedule_notes.get(number)
    return Seat(**note) if isinstance(note, dict) and note.keys() == set(Seat._fields) else None


def loss_at(history: History, number: int, step: int | None = None) -> float:
    """The trial's last report, or its last up to that step, as a loss. Infinite for NaN, or if there is none."""
    reports, step = history.reports.get(number, {}), last_step(history, number) if step is None else step
    at = step if step in reports else max((s for s in reports if s < step), default=None)
    return math.inf if at is None or math.isnan(reports[at]) else history.directions[0].sign * reports[at]


class Roster:
    """A cache of one history."""

    def __init__(self) -> None:
        self.holders: dict[int, int] = {}
        """Each member's latest trial."""
        self.seats: dict[int, Seat] = {}
        self.has_forked = False
        self._seen = 0
        self._queued: list[int] = []

    def catch_up(self, history: History) -> None:
        fresh, self._seen = [*self._queued, *range(self._seen, len(history))], len(history)
        self._queued = [number for number in fresh if number in history.waiting]
        for number in fresh:
            if number not in history.waiting and (seat := seat_of(history, number)) is not None:
                self.holders[seat.member] = number
                self.seats[number] = seat
                self.has_forked |= seat.generation > 0

    def lost(self, history: History) -> dict[int, int]:
        """The members whose trials have ended with no result and will not be retried, with those trials."""
        return {
            member: number
            for member, number in self.holders.items()
            if history.endings[number] not in (None, Ending.COMPLETE) and number not in history.to_retry
        }
