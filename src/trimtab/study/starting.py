"""Composes the events with which a trial begins, goes on after a pause, or is ended while paused."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from trimtab.execution.trial import Job, Plan
from trimtab.history import Event, History
from trimtab.history.events import AttrSet, Inherited, Resumed, Started, is_asked
from trimtab.samplers import Sampler
from trimtab.schedulers import Fork, Move, Resume, Scheduler, Start, Stop, Wait
from trimtab.study import moves, overlaps
from trimtab.study.journal import definitions
from trimtab.study.planning import Planner


class Turn(NamedTuple):
    """What came of one move."""

    job: Job | None = None
    is_new: bool = False
    """Whether the job is a new trial, and not a paused one."""
    stopped: int | None = None
    """A paused trial that has ended."""
    repeats: bool = False
    lacks_point: bool = False
    forgoes_fork: bool = False


Composed = tuple[Turn, list[Event]]


class Starter(NamedTuple):
    """Decides by `history`, which in a deterministic run lags behind `stored`. It only reads."""

    stored: History
    history: History
    run: str
    sampler: Sampler
    objects: Mapping[str, Any]
    mark: Callable[[Plan, Planner, str], Plan]
    time_left: float | None

    def next_turn(self, scheduler: Scheduler, has_room: bool) -> Composed:
        history = self.history
        retry_of = None
        if has_room and history.to_retry:
            retry_of = next((n for n in history.to_retry if n in self.stored.to_retry), None)
        if retry_of is not None and (not history.waiting or retry_of in history.checkpoints):
            return self._start(Start(), retry_of)
        # A trial from `ask` cannot pause, so a scheduler must not count on it.
        move = Start() if is_asked(self.run) else moves.next_move(scheduler, history)
        if not has_room:
            turn, events = self._follow(moves.without_adding(history, move))
            return turn._replace(forgoes_fork=isinstance(move, Fork)), events
        if retry_of is not None and isinstance(move, Wait):  # it will not start the queued trials that come first
            return self._start(Start(), retry_of)
        turn, events = self._follow(move)
        if turn.lacks_point and isinstance(move := moves.last_resort(history), Resume):
            return self._follow(move)
        return turn, events

    def confirmation(self, finalist: int) -> Composed:
        number, plan = len(self.history), self._plan_of(finalist)
        job = self._planner(number).job(time.time(), plan)
        started = Started(number, job.start_time, self.run, plan.layout.key, tuple(plan.point.values()))
        return Turn(job, True), [started._replace(confirms=finalist)]

    def _planner(self, number: int, retry_of: int | None = None) -> Planner:
        return Planner(self.sampler, self.history, self.objects, number, retry_of, self.time_left)

    def _plan_of(self, number: int) -> Plan:
        return Plan(self.history.layouts[number], self.history.point(number))

    def _follow(self, move: Move) -> Composed:
        if isinstance(move, Start):
            return self._start(move, None)
        needed = (move.parent, move.replaces) if isinstance(move, Fork) else move
        # A deterministic run's view is late, and another program may have been quicker.
        if isinstance(move, Wait) or any(number not in self.stored.paused for number in needed if number is not None):
            return Turn(), []
        if isinstance(move, Fork):
            return self._start(move, None)
        number = move.number
        if isinstance(move, Stop):
            return Turn(stopped=number), [moves.stopping(self.history, number)]
        job = self._planner(number).job(self.history.start_times[number] or 0.0, self._plan_of(number), number)
        return Turn(job), [Resumed(number, self.run)]

    def _start(self, move: Start | Fork, retry_of: int | None) -> Composed:
        stored, history, run = self[:3]
        takes_queued = isinstance(move, Start) and retry_of is None
        number = next(iter(history.waiting), len(history)) if takes_queued else len(history)
        planner = self._planner(number, retry_of)
        is_free = takes_queued and planner.is_free
        if is_free and history is stored and not is_asked(run) and overlaps.is_crowded(history):
            return Turn(lacks_point=True), []
        if retry_of in history.checkpoints:  # as for a paused trial, only the objective may turn its values down
            plan, is_new, note = self._plan_of(retry_of), False, None
        else:
            plan, is_new, note = planner.choose(history.own_space, move.point if isinstance(move, Fork) else {})
        repeats = not is_new and is_free and planner.knows_every_point
        if repeats and not is_asked(run):
            return Turn(lacks_point=True), []
        heir_of = stopped = None
        if isinstance(move, Fork):
            heir_of, stopped = move.parent, move.replaces
        elif retry_of in history.checkpoints:
            heir_of = retry_of
        job = planner.job(time.time(), self.mark(plan, planner, run) if is_free else plan, heir_of)
        cells, events = tuple(plan.point.values()), definitions(stored, [plan.layout])
        events.append(Started(number, job.start_time, run, plan.layout.key, cells, note, retry_of, move.note))
        if retry_of is not None:
            events += [AttrSet(number, *item) for item in job.user_attrs.items()]
        if heir_of is not None:
            events.append(Inherited(number, heir_of, *history.checkpoints[heir_of]))
        if stopped is not None:
            events.append(moves.stopping(history, stopped))
        return Turn(job, True, stopped, repeats), events
