"""Hands out trials and takes their results, and all that they record while they run."""

import inspect
import re
import time
from typing import Any

from trimtab.execution.attempt import Outcome
from trimtab.execution.trial import Plan, Used
from trimtab.history import Ending, Event, FrozenTrial, History
from trimtab.history.events import (
    AttrSet,
    Constrained,
    Finished,
    GradientSet,
    Paused,
    Reported,
    Saved,
    StepsCounted,
)
from trimtab.history.records import record_of
from trimtab.logging import warn
from trimtab.samplers import Sampler
from trimtab.schedulers import Review, Scheduler
from trimtab.space import Distribution, Point
from trimtab.space.declare import nearest_hint
from trimtab.space.layout import layout_of
from trimtab.study import constraints, moves
from trimtab.study.checkpoints import Checkpoints
from trimtab.study.custody import Custody
from trimtab.study.journal import Journal, definitions
from trimtab.study.replanning import Replanner
from trimtab.study.starting import Starter, Turn

_PASSWORD = re.compile(r"(\w://[^\s/:@]{0,99}:)[^\s@]+(?=@)|(\bpassword=)[^\s&'\"]+")


class Desk:
    """Also the `Link` of trials: directly in this thread, and through the loop from workers."""

    def __init__(self, study: Any, journal: Journal, sampler: Sampler, scheduler: Scheduler) -> None:
        self.study, self.journal, self.sampler, self.scheduler = study, journal, sampler, scheduler
        self.checkpoints = Checkpoints(journal)
        self.objects: dict[str, Any] = {}
        """Choices that cannot be rebuilt from their labels, as far as this program has seen them."""
        self.custody = Custody(journal)
        self._replanner = Replanner(self.custody, self)

    def record(self, number: int, deepcopy: bool = True) -> FrozenTrial:
        return record_of(self.journal.history, number, self.objects, deepcopy)

    def begin(self, run: str, total: int | None = None, may_add: bool = True, confirms: int | None = None) -> Turn:
        """Makes one move: a retry, or the scheduler's. A new trial is a queued one, or a point from the sampler.

        None is added without `may_add`, or if `total` trials are finished, paused or under way.
        """
        turn, view = Turn(), self.custody.view(run)

        def compose(stored: History) -> list[Event]:
            nonlocal turn
            history = stored if view is None else view.catch_up()
            time_left = self.custody.time_left(run)
            starter = Starter(stored, history, run, self.sampler, self.objects, self._replanner.marked, time_left)
            if confirms is None:
                turn, events = starter.next_turn(self.scheduler, may_add and moves.has_room(history, total))
            else:
                turn, events = starter.confirmation(confirms)
            return events

        self.journal.write(compose)
        if turn.job is not None:
            self.custody.runs[turn.job.number] = run
            if turn.repeats:
                warn(f"Every point of the space has been tried, so trial {turn.job.number} repeats one.")
        self.checkpoints.tidy()
        return turn

    def replan(self, number: int, asked: dict[str, Distribution], cells: Point, as_planned: bool = False) -> Plan:
        return self._replanner.replan(number, asked, cells, as_planned)

    def set_attr(self, number: int | None, key: str, value: Any) -> None:
        events: list[Event] = [self.attr_event(number, key, value)]
        if number is None:
            self.journal.write(lambda _: events)
        else:
            self.custody.write_for(number, lambda _: events)

    def attr_event(self, number: int | None, key: str, value: Any) -> AttrSet:
        if not isinstance(key, str):
            raise TypeError(f"An attribute's key must be a string, not {key!r}")
        try:
            return AttrSet(number, key, self.journal.storage.storable(value))
        except (TypeError, ValueError) as error:
            raise TypeError(f"Attribute {key!r} cannot be kept in {self.journal.storage}: {error}") from None

    def report(self, number: int, step: int, value: float) -> None:
        event = Reported(number, step, value)
        if number in self.journal.history.running:
            self.journal.report(event)
        else:
            self.custody.write_for(number, lambda _: [event])
        if self.custody.shifts:
            self._show(event)

    def count_steps(self, number: int, count: int) -> None:
        if self.journal.history.step_counts.get(number) != count:
            self.custody.write_for(number, lambda _: [StepsCounted(number, count)])
        self._show(StepsCounted(number, count))

    def review(self, number: int) -> Review:
        with self.journal.lock:
            view = self.custody.view_for(number) if self.custody.shifts else None
            history = self.journal.history if view is None else view.as_seen_by(number)
            if not history.reports.get(number) or number not in history.running or number in history.confirms:
                return Review.CONTINUE
            return self.scheduler.review(history, number)

    def save_checkpoint(self, number: int, step: int, data: bytes) -> None:
        event = Saved(number, step, self.checkpoints.put(number, data))
        self.custody.write_for(number, lambda _: [event])
        self._show(event)
        self.checkpoints.tidy()

    def load_checkpoint(self, number: int) -> bytes:
        return self.checkpoints.get(self.journal.history.checkpoints[number])

    def _show(self, event: Reported | StepsCounted | Saved) -> None:
        if (view := self.custody.view_for(event.number)) is not None:
            view.as_seen_by(event.number).fold(event)

    def constrain(self, number: int, values: dict[str, float]) -> None:
        self.custody.write_for(number, lambda _: [Constrained(number, values)])

    def set_gradient(self, number: int, gradient: dict[str, float]) -> None:
        self.custody.write_for(number, lambda _: [GradientSet(number, gradient)])

    def study_member(self, name: str) -> tuple[bool, Any]:
        """For a worker's proxy: whether that is a method of the study and, if not, its value."""
        if name in ("optimize", "ask"):
            raise RuntimeError(f"study.{name} cannot be called in a worker process")
        member = getattr(self.study, name)
        return (True, None) if inspect.ismethod(member) else (False, member)

    def call_study(self, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self.study_member(name)
        return getattr(self.study, name)(*arguments, **keywords)

    def finish(self, number: int, outcome: Outcome) -> History:
        """Stores how a trial ended, or that it is paused. It is on disk when this returns."""
        verdict, used, whole = outcome[:3]
        if verdict.reason is not None:
            verdict = verdict._replace(reason=_masked(verdict.reason), traceback=_masked(verdict.traceback))
        for distribution in used.distributions.values() if used else ():
            if distribution.objects:
                self.objects.update(distribution.objects)
        first: list[Event] = []
        error, function = None, constraints.constraints_func_of(self.sampler)
        if verdict.ending is Ending.COMPLETE and function is not None:
            limits, error = constraints.evaluate(function, self.record(number), outcome)
            first.append(Constrained(number, limits))

        def compose(history: History) -> list[Event]:
            if outcome.pauses and used is not None and number in history.checkpoints:
                layout = layout_of(used.distributions)
                return [*definitions(history, [layout]), Paused(number, layout.key, used.cells)]
            ending, values = verdict.ending, verdict.values
            if ending is Ending.ERROR and Ending.ERROR in (history.endings[n] for n in history.attempts(number)):
                ending = Ending.BAD
            if ending is Ending.PRUNED:
                values = moves.last_report(history, number)
            # Cut off before it has asked again for all its values, a trial still needs them for its checkpoint.
            keeps_plan = number in history.resumed_at and ending in (Ending.INTERRUPTED, Ending.ERROR)
            known = None if used is None or keeps_plan else whole
            finished = Finished(number, time.time(), ending.value, values, known, None, None, *verdict[2:])
            # Each value came from the plan, so the same names mean the same point.
            if used is None or keeps_plan or tuple(used.distributions) == history.layouts[number].names:
                return [*first, finished]
            layout = layout_of(used.distributions)
            return [*first, *definitions(history, [layout]), finished._replace(layout=layout.key, cells=used.cells)]

        history = self.custody.write_for(number, compose)
        self.custody.runs.pop(number, None)
        self.checkpoints.tidy()
        if used is not None and whole:
            _warn_of_unused(history, number, used)
        if error is not None:
            raise error
        return history


def _warn_of_unused(history: History, number: int, used: Used) -> None:
    for name in history.queued.get(number, ()):
        if name not in used.distributions:
            hint = "" if name in history.space else nearest_hint(name, history.space)
            warn(f"Trial {number} was queued with a value for {name!r}, but never asked for it.{hint}")


def _masked(text: str | None) -> str | None:
    """A traceback may quote a line of code that holds a database's URL."""
    return text and _PASSWORD.sub(r"\1\2***", text)
