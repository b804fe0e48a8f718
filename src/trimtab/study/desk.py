"""Hands out trials and takes their results: the only place where a running trial's events are composed."""

import inspect
import re
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from trimtab.execution.attempt import Outcome, Restart
from trimtab.execution.trial import Job, Plan, Used
from trimtab.history import Ending, Event, FrozenTrial, History, TrialState
from trimtab.history.events import (
    AttrSet,
    Constrained,
    Finished,
    GradientSet,
    Inherited,
    Paused,
    Replanned,
    Reported,
    Resumed,
    Saved,
    Started,
    StepsCounted,
    is_asked,
)
from trimtab.history.records import record_of
from trimtab.logging import warn
from trimtab.samplers import Sampler
from trimtab.samplers.random import uninformed
from trimtab.schedulers import Fork, Move, Resume, Review, Scheduler, Start, Stop, Wait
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

_MAX_RESTARTS = 20
_PASSWORD = re.compile(r"(\w://[^\s/:@]{0,99}:)[^\s@]+(?=@)|(\bpassword=)[^\s&'\"]+")


class Shift(NamedTuple):
    """How a run with workers wants its trials handled. It never blocks: a call that must wait raises `NotYet`."""

    view: LaggedHistory | None


class Turn(NamedTuple):
    """What came of one move."""

    job: Job | None = None
    is_new: bool = False
    """Whether the job is a new trial, and not a paused one."""
    stopped: int | None = None
    """A paused trial that has ended."""
    repeats: bool = False
    lacks_point: bool = False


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
        self._shown = overlaps.ShownValues()

    def record(self, number: int, deepcopy: bool = True) -> FrozenTrial:
        return record_of(self.journal.history, number, self.objects, deepcopy)

    def begin(self, run: str, total: int | None = None, may_add: bool = True) -> Turn:
        """Makes one move: a retry, or the scheduler's. A new trial is a queued one, or a point from the sampler.

        None is added without `may_add`, or if `total` trials are finished, paused or under way.
        """
        turn, view = Turn(), self._view(run)

        def compose(stored: History) -> list[Event]:
            nonlocal turn
            history = stored if view is None else view.catch_up()
            has_room = may_add and moves.has_room(history, total)
            retry_of = next((n for n in history.to_retry if n in stored.to_retry), None) if has_room else None
            if retry_of is not None and (not history.waiting or retry_of in history.checkpoints):
                turn, events = self._start(stored, history, run, Start(), retry_of)
                return events
            move = moves.next_move(self.scheduler, history, has_room)
            if is_asked(run) and not isinstance(move, Start):
                move = Start()
            turn, events = self._make(stored, history, run, move)
            if turn.lacks_point and isinstance(move := moves.last_resort(history), Resume):
                turn, events = self._make(stored, history, run, move)
            return events

        self.journal.write(compose)
        if turn.job is not None:
            self._runs[turn.job.number] = run
            if turn.repeats:
                warn(f"Every point of the space has been tried, so trial {turn.job.number} repeats one.")
        self.checkpoints.tidy()
        return turn

    def _make(self, stored: History, history: History, run: str, move: Move) -> tuple[Turn, list[Event]]:
        if isinstance(move, Start):
            return self._start(stored, history, run, move, None)
        needed = (move.parent, move.replaces) if isinstance(move, Fork) else move
        # A deterministic run's view is late, and another program may have been quicker.
        if isinstance(move, Wait) or any(number not in stored.paused for number in needed if number is not None):
            return Turn(), []
        if isinstance(move, Fork):
            return self._start(stored, history, run, move, None)
        number = move.number
        if isinstance(move, Stop):
            return Turn(stopped=number), [moves.stopping(history, number)]
        planner = Planner(self.sampler, history, self.objects, number, None)
        plan = Plan(history.layouts[number], history.point(number))
        return Turn(planner.job(history.start_times[number] or 0.0, plan, number)), [Resumed(number, run)]

    def _start(
        self, stored: History, history: History, run: str, move: Start | Fork, retry_of: int | None
    ) -> tuple[Turn, list[Event]]:
        takes_queued = isinstance(move, Start) and retry_of is None
        number = next(iter(history.waiting), len(history)) if takes_queued else len(history)
        planner = Planner(self.sampler, history, self.objects, number, retry_of)
        is_free = takes_queued and planner.is_free
        if is_free and history is stored and not is_asked(run) and overlaps.is_crowded(history):
            return Turn(lacks_point=True), []
        plan, is_new, note = planner.choose(history.space, move.point if isinstance(move, Fork) else {})
        repeats = not is_new and is_free and self._knows_every_point(history)
        if repeats and not is_asked(run):
            return Turn(lacks_point=True), []
        heir_of = stopped = None
        if isinstance(move, Fork):
            heir_of, stopped = move.parent, move.replaces
        elif retry_of in history.checkpoints and history.point(retry_of).items() <= plan.point.items():
            heir_of = retry_of
        job = planner.job(time.time(), self._marked(plan, planner, run) if is_free else plan, heir_of)
        cells, schedule_note = tuple(plan.point.values()), move.note
        if schedule_note is not None:
            schedule_note = self.journal.storage.storable(schedule_note)
        events = definitions(stored, [plan.layout])
        events.append(Started(number, job.start_time, run, plan.layout.key, cells, note, retry_of, schedule_note))
        if retry_of is not None:
            events += [AttrSet(number, *item) for item in job.user_attrs.items()]
        if heir_of is not None:
            events.append(Inherited(number, heir_of, *history.checkpoints[heir_of]))
        if stopped is not None:
            events.append(moves.stopping(history, stopped))
        return Turn(job, True, stopped, repeats), events

    def _knows_every_point(self, history: History) -> bool:
        return history.space.is_certain or hasattr(self.sampler, "why_exhausted")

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
            if number in stored.resumed_at and _changes_a_value(stored.point(number), plan, asked):
                planner = Planner(self.sampler, stored, self.objects, number, stored.retry_of.get(number))
                afresh = planner.job(stored.start_times[number] or 0.0, plan)
            return _replanned(stored, number, plan, 0 if afresh else len(asked))

        self._write_for(number, compose)
        if afresh is not None:  # its checkpoint was trained with a value that the objective no longer offers
            raise Restart(afresh)
        if doomed:
            raise Restart(self._start_again(number))
        assert plan is not None
        return plan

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
        return plan, not is_new and may_restart and self._knows_every_point(history)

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
            plan, is_new, _ = planner.choose(planner.history.space, {})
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
        event, run = Reported(number, step, value), self.journal.history.running.get(number)
        if run is None or is_asked(run):  # no loop will write it later
            self._write_for(number, lambda _: [event])
        else:
            self.journal.report(event)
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
            if not history.reports.get(number) or number not in history.running:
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


def _changes_a_value(old: Point, plan: Plan, asked: dict[str, Distribution]) -> bool:
    return any(name in old and old[name] != plan.point[name] for name in asked)


def _replanned(history: History, number: int, plan: Plan, asked: int) -> list[Event]:
    defined = definitions(history, [plan.layout], history.layouts[number])
    return [*defined, Replanned(number, plan.layout.key, tuple(plan.point.values()), asked)]


def _require_running(history: History, number: int) -> None:
    if not 0 <= number < len(history):
        raise ValueError(f"There is no trial {number}: the study has {len(history)}")
    if history.states[number] is not TrialState.RUNNING:
        raise ValueError(f"Trial {number} is not running: it is {history.states[number].name}")
