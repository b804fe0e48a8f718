"""Hands out trials and takes their results: the only place where a trial's events are composed."""

import time
from collections import Counter
from typing import Any

from trimtab.execution.attempt import Outcome, Restart
from trimtab.execution.trial import Job, Plan, Used
from trimtab.history import Ending, Event, FrozenTrial, History, TrialState
from trimtab.history.events import AttrSet, Finished, Replanned, Reported, Started
from trimtab.history.records import record_of, user_values
from trimtab.logging import warn
from trimtab.samplers import Sampler
from trimtab.space import Distribution, Point, Space
from trimtab.space.declare import nearest_hint
from trimtab.space.layout import layout_of
from trimtab.study.journal import Journal, definitions
from trimtab.study.proposing import inherited_cells, propose

ASK_RUN = "ask"
"""Starts the run name of a trial that was opened by ``ask``, and so has no loop that watches it."""
_MAX_RESTARTS = 20


class Desk:
    """Also the `Link` of trials that run in this process."""

    def __init__(self, study: Any, journal: Journal, sampler: Sampler) -> None:
        self.study, self.journal, self.sampler = study, journal, sampler
        self.objects: dict[str, Any] = {}
        """Choices that cannot be rebuilt from their labels, as far as this program has seen them."""
        self._restarts: Counter[int] = Counter()

    def record(self, number: int, deepcopy: bool = True) -> FrozenTrial:
        return record_of(self.journal.history, number, self.objects, deepcopy)

    def begin(self, run: str) -> Job | None:
        """Starts a queued trial, a retry or a new point, in that order. None if the space is exhausted."""
        job, repeats = None, False

        def compose(history: History) -> list[Event]:
            nonlocal job, repeats
            number = next(iter(history.waiting), len(history))
            retry_of = None if history.waiting else next(iter(history.to_retry), None)
            plan, note, is_new = self._plan(history, history.space, number, retry_of, {})
            repeats = not (is_new or history.waiting or retry_of is not None) and history.space.is_certain
            if repeats and not run.startswith(ASK_RUN):
                return []
            job = self._job(history, number, retry_of, time.time(), plan)
            started = Started(number, job.start_time, run, plan.layout.key, tuple(plan.point.values()), note, retry_of)
            inherited = [] if retry_of is None else [AttrSet(number, *item) for item in job.user_attrs.items()]
            return [*definitions(history, [plan.layout]), started, *inherited]

        self.journal.write(compose)
        if job is not None and repeats:
            warn(f"Every point of the space has been tried, so trial {job.number} repeats one.")
        return job

    def _given(self, history: History, number: int, retry_of: int | None) -> dict[str, Any]:
        labels = history.queued.get(number if retry_of is None else retry_of)
        return user_values(labels, self.objects) if labels else {}

    def _job(self, history: History, number: int, retry_of: int | None, start_time: float, plan: Plan) -> Job:
        source = number if retry_of is None else retry_of
        attrs = history.trial_attrs.get(source, {}) if source in history.queued else {}
        return Job(number, history.settings["seed"], start_time, plan, self._given(history, number, retry_of), attrs)

    def _plan(
        self, history: History, space: Space, number: int, retry_of: int | None, in_use: Point
    ) -> tuple[Plan, Any, bool]:
        fixed = in_use
        if retry_of is not None or number in history.queued:
            retried = {} if retry_of is None else history.point(retry_of)
            fixed = inherited_cells(space, self._given(history, number, retry_of), retried | in_use) | in_use
        (point, note), is_new = propose(self.sampler, space, history, number, fixed)
        layout = space.layout(point)
        if tuple(point) != layout.names:
            if point.keys() != layout.distributions.keys():
                raise ValueError(f"The sampler proposed {list(point)}, but the parameters are {list(layout.names)}")
            point = {name: point[name] for name in layout.names}
        return Plan(layout, point), note, is_new

    def replan(self, number: int, asked: dict[str, Distribution], cells: Point) -> Plan:
        """Samples the rest of a trial again, on the smaller space that its calls so far leave."""
        plans: list[Plan] = []
        doomed = False

        def compose(history: History) -> list[Event]:
            nonlocal doomed
            _require_running(history, number)
            space, old = history.space.narrowed_to(asked), history.point(number)
            plan, _, is_new = self._plan(history, space, number, history.retry_of.get(number), cells)
            if not is_new and cells.items() <= old.items() and not space.misfits(old):  # only its own plan is left
                plan, is_new = Plan(space.layout(old), {name: old[name] for name in space if name in old}), True
            doomed = not is_new and self._may_restart(history, number)
            plans.append(plan)
            return _replanned(history, number, plan, len(asked))

        self.journal.write(compose)
        if doomed:
            raise Restart(self._start_again(number))
        return plans[0]

    def _may_restart(self, history: History, number: int) -> bool:
        """Not before some trial has shown the whole space, nor where the user chose the values."""
        return (
            bool(history.judged)
            and not history.running[number].startswith(ASK_RUN)
            and number not in history.queued
            and number not in history.retry_of
            and history.space.is_certain
            and self._restarts[number] < _MAX_RESTARTS
        )

    def _start_again(self, number: int) -> Job | None:
        self._restarts[number] += 1
        job = None

        def compose(history: History) -> list[Event]:
            nonlocal job
            plan, _, is_new = self._plan(history, history.space, number, None, {})
            if not is_new:
                return []
            job = self._job(history, number, None, history.start_times[number] or 0.0, plan)
            return _replanned(history, number, plan, 0)

        self.journal.write(compose)
        return job

    def set_attr(self, number: int | None, key: str, value: Any) -> None:
        self._write_for_running(number, self.attr_event(number, key, value))

    def attr_event(self, number: int | None, key: str, value: Any) -> AttrSet:
        if not isinstance(key, str):
            raise TypeError(f"An attribute's key must be a string, not {key!r}")
        try:
            return AttrSet(number, key, self.journal.storage.storable(value))
        except (TypeError, ValueError) as error:
            raise TypeError(f"Attribute {key!r} cannot be kept in {self.journal.storage}: {error}") from None

    def report(self, number: int, step: int, value: float) -> None:
        self._write_for_running(number, Reported(number, step, value))

    def _write_for_running(self, number: int | None, event: Event) -> None:
        def compose(history: History) -> list[Event]:
            if number is not None:
                _require_running(history, number)
            return [event]

        self.journal.write(compose)

    def finish(self, number: int, outcome: Outcome) -> History:
        """Stores how a trial ended. It is on disk when this returns."""
        verdict, used, whole, _ = outcome

        def compose(history: History) -> list[Event]:
            _require_running(history, number)
            ending, values = verdict.ending, verdict.values
            if ending is Ending.ERROR and Ending.ERROR in (history.endings[n] for n in history.attempts(number)):
                ending = Ending.BAD
            if ending is Ending.PRUNED and (reports := history.reports.get(number)):
                values = (reports[max(reports)],)
            known = None if used is None else whole
            finished = Finished(number, time.time(), ending.value, values, known, None, None, *verdict[2:])
            # Each value came from the plan, so the same names mean the same point.
            if used is None or tuple(used.distributions) == history.layouts[number].names:
                return [finished]
            layout = layout_of(used.distributions)
            return [*definitions(history, [layout]), finished._replace(layout=layout.key, cells=used.cells)]

        history = self.journal.write(compose)
        if used is not None:
            self._note_use(history, number, used, whole)
        return history

    def _note_use(self, history: History, number: int, used: Used, whole: bool) -> None:
        for distribution in used.distributions.values():
            if distribution.objects:
                self.objects.update(distribution.objects)
        for name in history.queued.get(number, ()) if whole else ():
            if name not in used.distributions:
                hint = "" if name in history.space else nearest_hint(name, history.space)
                warn(f"Trial {number} was queued with a value for {name!r}, but never asked for it.{hint}")


def _replanned(history: History, number: int, plan: Plan, asked: int) -> list[Event]:
    return [*definitions(history, [plan.layout]), Replanned(number, plan.layout.key, tuple(plan.point.values()), asked)]


def _require_running(history: History, number: int) -> None:
    if not 0 <= number < len(history):
        raise ValueError(f"There is no trial {number}: the study has {len(history)}")
    if history.states[number] is not TrialState.RUNNING:
        raise ValueError(f"Trial {number} is not running: it is {history.states[number].name}")
