"""The trials that this program is running, and the runs that they belong to."""

from collections.abc import Callable
from typing import NamedTuple

from trimtab.exceptions import UpdateFinishedTrialError
from trimtab.history import Ending, Event, History, TrialState
from trimtab.history.events import Resumed
from trimtab.study.budget import Budget
from trimtab.study.journal import Journal
from trimtab.study.lagging import LaggedHistory


class Shift(NamedTuple):
    """How a run with workers wants its trials handled. It never blocks: a call that must wait raises `NotYet`."""

    view: LaggedHistory | None


class Custody:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.shifts: dict[str, Shift] = {}
        self.budgets: dict[str, Budget] = {}
        self.runs: dict[int, str] = {}
        """The run of each trial that was started here and is not finished."""

    def view(self, run: str) -> LaggedHistory | None:
        return self.shifts[run].view if run in self.shifts else None

    def view_for(self, number: int) -> LaggedHistory | None:
        return self.view(self.runs.get(number, ""))

    def time_left(self, run: str) -> float | None:
        return self.budgets[run].time_left(self.journal.history) if run in self.budgets else None

    def write_for(self, number: int, compose: Callable[[History], list[Event]]) -> History:
        """Writes for a running trial. One that another program took for dead is first brought back."""
        was_dead = False

        def checked(history: History) -> list[Event]:
            nonlocal was_dead
            was_dead = number in self.runs and history.endings[number] is Ending.INTERRUPTED
            if was_dead:
                return [Resumed(number, self.runs[number])]
            _require_running(history, number)
            return compose(history)

        history = self.journal.write(checked)
        return self.write_for(number, compose) if was_dead else history


def _require_running(history: History, number: int) -> None:
    if not 0 <= number < len(history):
        raise ValueError(f"There is no trial {number}: the study has {len(history)}")
    if history.states[number] is not TrialState.RUNNING:
        raise UpdateFinishedTrialError(f"Trial {number} is not running: it is {history.states[number].name}")
