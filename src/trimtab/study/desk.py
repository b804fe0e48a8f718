"""Hands out trials and takes their results: the only place where a running trial's events are composed."""

import inspect
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from trimtab.exceptions import UpdateFinishedTrialError
from trimtab.execution.attempt import Outcome, Restart
from trimtab.execution.trial import Job, Plan, Used
from trimtab.history import Ending, Event, FrozenTrial, History, TrialState
from trimtab.history.events import (
    AttrSet,
    Constrained,
    Finished,
    GradientSet,
    Paused,
    Replanned,
    Reported,
    Resumed,
    Saved,
    StepsCounted,
    is_asked,
)
from trimtab.history.records import record_of
from trimtab.logging import logger, warn
from trimtab.samplers import Sampler
from trimtab.samplers.random import uninformed
from trimtab.schedulers import Review, Scheduler
from trimtab.space import Distribution, Point
from trimtab.space.declare import nearest_hint
from trimtab.space.layout import layout_of
from trimtab.study import constraints, moves, overlaps
from trimtab.study.checkpoints import Checkpoints
from trimtab.study.journal import Journal, definitions
from trimtab.study.lagging import LaggedHistory
from trimtab.study.liveness import fail_dead_trials
from trimtab.study.overlaps import NotYet
from trimtab.study.planning import Planner
from trimtab.study.starting import Starter, Turn

_MAX_RESTARTS = 20
_PASSWORD = re.compile(r"(\w://[^\s/:@]{0,99}:)[^\s@]+(?=@)|(\bpassword=)[^\s&'\"]+")


class Shift(NamedTuple):
    """How a run with workers wants its trials handled. It never blocks: a call that must wait raises `NotYet`."""

    view: LaggedHistory | None


class Desk:
    """Also the `Link` of trials: directly in this thread, and through the loop from workers."""

    def __init__(self, study: Any, journal: Journal, sampler: Sampler, scheduler: Scheduler) -> None:
        self.study, self.journal, self.sampler, self.scheduler = study, journal, sampler, scheduler
        self.checkpoints = Checkpoints(journal)
        self.objects: dict[str, Any] = {}
        """Choices that cannot be rebuilt from their labels, as far as this program has seen them."""
        self.shifts: dict[str, Shift] = {}
        self._runs: dict[int, str] = {}
        """The run of each trial that this desk has started and not finished."""
        self._restarts: Counter[int] = Counter()
        self._lapsed: set[str] = set()
        self._shown = overlaps.ShownValues()

    def record(self, number: int, deepcopy: bool = True) -> FrozenTrial:
        return record_of(self.journal.history, number, self.objects, deepcopy)

    def begin(self, run: str, total: int | None = None, may_add: bool = True, confirms: int | None = None) -> Turn:
        """Makes one move: a retry, or the scheduler's. A new trial is a queued one, or a point from the sampler.

        None is added without `may_add`, or if `total` trials are finished, paused or under way.
        """
        turn, view = Turn(), self._view(run)

        def compose(stored: History) -> list[Event]:
            nonlocal turn
            history = stored if view is None else view.catch_up()
            starter = Starter(stored, history, run, self.sampler, self.objects, self._marked)
            if confirms is None:
                turn, events = starter.next_turn(self.scheduler, may_add and moves.has_room(history, total))
            else:
                turn, events = starter.confirmation(confirms)
            return events

        self.journal.write(compose)
        if turn.job is not None:
            self._runs[turn.job.number] = run
            if turn.repeats:
                warn(f"Every point of the space has been tried, so trial {turn.job.number} repeats one.")
        self.checkpoints.tidy()
        return turn

    def _view(self, run: str) -> LaggedHistory | None:
        return self.shifts[run].view if run in self.shifts else None

    def _must_differ(self, planner: Planner, run: str) -> bool:
        return planner.is_free and not is_asked(run) and not planner.history.settings["allow_repeats"]

    def _marked(self, plan: Plan, planner: Planner, run: str) -> Plan:
        history = planner.history
        has_company = run in self.shifts or (history.running and overlaps.other_trials(history, planner.number))
        if has_company and not history.declared and self._must_differ(planner, run):
            is_small = plan.layout.discrete and history.space.size <= overlaps.SMALL_SPACE
            is_unproven = is_small or self._shown.lacks_any(history, plan.layout, plan.point)
            return plan._replace(tentative=is_unproven or overlaps.is_enclosed(history, planner.number, plan))
        return plan

    def replan(self, number: int, asked: dict[str, Distribution], cells: Point, as_planned: bool = False) -> Plan:
        while True:
            try:
                return self._replan(number, asked, cells, as_planned)
            except NotYet:
                if self._runs.get(number) in self.shifts:
                    raise
            position = self.journal.position
            while self.journal.position == position:
                time.sleep(0.02)
                fail_dead_trials(self.journal)

    def _replan(self, number: int, asked: dict[str, Distribution], cells: Point, as_planned: bool) -> Plan:
        plan, doomed, afresh = None, False, None

        def compose(stored: History) -> list[Event]:
            nonlocal plan, doomed, afresh
            plan, doomed = self._next_plan(stored, number, asked, cells, as_planned)
            afresh = None
            is_bound = number in stored.resumed_at or number in stored.confirms
            if (
                is_bound
                and (name := _changed_name(stored.point(number), plan, self._binding(stored, number, asked)))
                is not None
            ):
                if number in stored.confirms:
                    raise ValueError(
                        f"Trial {stored.confirms[number]} cannot be confirmed: the objective no longer offers its "
                        f"value of {name!r}"
                    )
                planner = Planner(self.sampler, stored, self.objects, number, stored.retry_of.get(number))
                afresh = planner.job(stored.start_times[number] or 0.0, plan)
            return _replanned(stored, number, plan, 0 if afresh else len(asked))

        self._write_for(number, compose)
        self._tell_of_lapse(*next(reversed(asked.items())))
        if afresh is not None:  # its checkpoint was trained with a value that the objective no longer offers
            raise Restart(afresh)
        if doomed:
            raise Restart(self._start_again(number))
        assert plan is not None
        return plan

    def _binding(self, history: History, number: int, names: Iterable[str]) -> Iterable[str]:
        """Those whose values a trial's checkpoint depends on. A fork is meant to change all but the fixed ones."""
        is_new_fork = number in history.origins and history.origins[number].step == history.resumed_at[number]
        return [name for name in names if name in getattr(self.scheduler, "fixed", ())] if is_new_fork else names

    def _tell_of_lapse(self, name: str, own: Distribution) -> None:
        rounds = self.journal.history.rounds
        if (
            rounds
            and not rounds[-1].automatic
            and rounds[-1].overrides.has_lapsed(name, own)
            and name not in self._lapsed
        ):
            self._lapsed.add(name)
            logger.warning("The objective now asks for %r as %r, so that takes the place of set_space's.", name, own)

    def _next_plan(
        self, stored: History, number: int, asked: dict[str, Distribution], cells: Point, as_planned: bool
    ) -> tuple[Plan, bool]:
        """Also says whether the values so far can only lead to a repeat, so that the trial should start again."""
        run = stored.running[number]
        view, is_discrete = self._view(run), overlaps.are_discrete(asked)
        if view is not None and number != view.opening:  # what needs no other trial need not wait for its turn
            planner = Planner(self.sampler, stored, self.objects, number, stored.retry_of.get(number))
            if not as_planned and (not is_discrete or stored.settings["allow_repeats"]):
                return planner.adapt(asked, cells).plan, False
            if as_planned and not view.is_contested(stored, number, asked):
                return planner.keep(asked).plan, False

        planner = self._planner(stored, number)
        history = planner.history
        plan, is_new, _ = planner.keep(asked) if as_planned else planner.choose_rest(asked, cells)
        if not self._must_differ(planner, run):
            return plan, False
        others = overlaps.other_trials(history, number)
        if is_discrete and (others or as_planned):
            values = {name: plan.point[name] for name in asked}
            is_occupied = view is None and overlaps.is_occupied(history, number, values)
            if is_occupied and (is_new or history.visited.first_new(history.space, {}) is None):
                raise NotYet
            is_new = is_new and not overlaps.is_taken(history, number, values)
            is_new = is_new and not (view is not None and view.is_claimed(number, values))
            plan = plan if as_planned else self._marked(plan, planner, run)
        # By itself, a trial is not restarted before some trial has shown the whole space.
        may_restart = bool(history.judged or others) and self._restarts[number] < _MAX_RESTARTS
        return plan, not is_new and may_restart and planner.knows_every_point

    def _planner(self, stored: History, number: int) -> Planner:
        sampler, history, view = self.sampler, stored, self._view(stored.running[number])
        if view is not None:
            if not view.has_turn(number):
                raise NotYet
            view.catch_up()
            history = view.reveal(number)
            if number != view.opening:  # by now the view holds results that are too recent for this trial
                sampler = uninformed(sampler)
        return Planner(sampler, history, self.objects, number, history.retry_of.get(number))

    def _start_again(self, number: int) -> Job | None:
        self._restarts[number] += 1
        job = None

        def compose(stored: History) -> list[Event]:
            nonlocal job
            job, planner = None, self._planner(stored, number)
            plan, is_new, _ = planner.choose(planner.history.own_space, {})
            # The choice does not vary in a deterministic run, so a second restart would lead to a third.
            if not is_new or (planner.history is not stored and self._restarts[number] > 1):
                return []
            job = planner.job(stored.start_times[number] or 0.0, self._marked(plan, planner, stored.running[number]))
            return _replanned(stored, number, plan, 0)

        self._write_for(number, compose)
        return job

    def set_attr(self, number: int | None, key: str, value: Any) -> None:
        events: list[Event] = [self.attr_event(number, key, value)]
        self.journal.write(lambda _: events) if number is None else self._write_for(number, lambda _: events)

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
            self._write_for(number, lambda _: [event])
        if self.shifts:
            self._show(event)

    def count_steps(self, number: int, count: int) -> None:
        if self.journal.history.step_counts.get(number) != count:
            self._write_for(number, lambda _: [StepsCounted(number, count)])
        self._show(StepsCounted(number, count))

    def review(self, number: int) -> Review:
        with self.journal.lock:
            view = self._view(self._runs.get(number, "")) if self.shifts else None
            history = self.journal.history if view is None else view.as_seen_by(number)
            if not history.reports.get(number) or number not in history.running or number in history.confirms:
                return Review.CONTINUE
            return self.scheduler.review(history, number)

    def save_checkpoint(self, number: int, step: int, data: bytes) -> None:
        event = Saved(number, step, self.checkpoints.put(number, data))
        self._write_for(number, lambda _: [event])
        self._show(event)
        self.checkpoints.tidy()

    def load_checkpoint(self, number: int) -> bytes:
        return self.checkpoints.get(self.journal.history.checkpoints[number])

    def _show(self, event: Reported | StepsCounted | Saved) -> None:
        if (view := self._view(self._runs.get(event.number, ""))) is not None:
            view.as_seen_by(event.number).fold(event)

    def constrain(self, number: int, values: dict[str, float]) -> None:
        self._write_for(number, lambda _: [Constrained(number, values)])

    def set_gradient(self, number: int, gradient: dict[str, float]) -> None:
        self._write_for(number, lambda _: [GradientSet(number, gradient)])

    def study_member(self, name: str) -> tuple[bool, Any]:
        """For a worker's proxy: whether that is a method of the study and, if not, its value."""
        if name in ("optimize", "ask"):
            raise RuntimeError(f"study.{name} cannot be called in a worker process")
        member = getattr(self.study, name)
        return (True, None) if inspect.ismethod(member) else (False, member)

    def call_study(self, name: str, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        self.study_member(name)
        return getattr(self.study, name)(*arguments, **keywords)

    def _write_for(self, number: int, compose: Callable[[History], list[Event]]) -> History:
        """Writes for a running trial. One that another program took for dead is first brought back."""
        was_dead = False

        def checked(history: History) -> list[Event]:
            nonlocal was_dead
            was_dead = number in self._runs and history.endings[number] is Ending.INTERRUPTED
            if was_dead:
                return [Resumed(number, self._runs[number])]
            _require_running(history, number)
            return compose(history)

        history = self.journal.write(checked)
        return self._write_for(number, compose) if was_dead else history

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
            known = None if used is None else whole
            finished = Finished(number, time.time(), ending.value, values, known, None, None, *verdict[2:])
            # Each value came from the plan, so the same names mean the same point.
            if used is None or tuple(used.distributions) == history.layouts[number].names:
                return [*first, finished]
            layout = layout_of(used.distributions)
            return [*first, *definitions(history, [layout]), finished._replace(layout=layout.key, cells=used.cells)]

        history = self._write_for(number, compose)
        self._runs.pop(number, None)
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


def _changed_name(old: Point, plan: Plan, names: Iterable[str]) -> str | None:
    return next((name for name in names if name in old and old[name] != plan.point[name]), None)


def _replanned(history: History, number: int, plan: Plan, asked: int) -> list[Event]:
    defined = definitions(history, [plan.layout], history.layouts[number])
    return [*defined, Replanned(number, plan.layout.key, tuple(plan.point.values()), asked)]


def _require_running(history: History, number: int) -> None:
    if not 0 <= number < len(history):
        raise ValueError(f"There is no trial {number}: the study has {len(history)}")
    if history.states[number] is not TrialState.RUNNING:
        raise UpdateFinishedTrialError(f"Trial {number} is not running: it is {history.states[number].name}")
