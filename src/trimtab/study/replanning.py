"""Answers a running trial that asks for something unplanned, or whose values may be leading to a repeat."""

import time
from collections import Counter
from collections.abc import Iterable
from typing import Any, Protocol

from trimtab.execution.attempt import Restart
from trimtab.execution.trial import Job, Plan
from trimtab.history import Event, History
from trimtab.history.events import Replanned, is_asked
from trimtab.logging import logger
from trimtab.samplers import Sampler
from trimtab.samplers.random import uninformed
from trimtab.schedulers import Scheduler
from trimtab.space import Distribution, Point
from trimtab.study import overlaps
from trimtab.study.custody import Custody
from trimtab.study.journal import definitions
from trimtab.study.liveness import fail_dead_trials
from trimtab.study.overlaps import NotYet
from trimtab.study.planning import Planner

_MAX_RESTARTS = 20


class Methods(Protocol):
    """Read at each use, since the user may replace them."""

    sampler: Sampler
    scheduler: Scheduler
    objects: dict[str, Any]


class Replanner:
    def __init__(self, custody: Custody, methods: Methods) -> None:
        self._custody, self._journal, self._methods = custody, custody.journal, methods
        self._restarts: Counter[int] = Counter()
        self._lapsed: set[str] = set()
        self._shown = overlaps.ShownValues()

    def _must_differ(self, planner: Planner, run: str) -> bool:
        return planner.is_free and not is_asked(run) and not planner.history.settings["allow_repeats"]

    def marked(self, plan: Plan, planner: Planner, run: str) -> Plan:
        history = planner.history
        has_company = run in self._custody.shifts or (
            history.running and overlaps.other_trials(history, planner.number)
        )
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
                if self._custody.runs.get(number) in self._custody.shifts:
                    raise
            position = self._journal.position
            while self._journal.position == position:
                time.sleep(0.02)
                fail_dead_trials(self._journal)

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
                afresh = self._stored_planner(stored, number).job(stored.start_times[number] or 0.0, plan)
            return _replanned(stored, number, plan, 0 if afresh else len(asked))

        self._custody.write_for(number, compose)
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
        return (
            [name for name in names if name in getattr(self._methods.scheduler, "fixed", ())] if is_new_fork else names
        )

    def _tell_of_lapse(self, name: str, own: Distribution) -> None:
        rounds = self._journal.history.rounds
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
        view, is_discrete = self._custody.view(run), overlaps.are_discrete(asked)
        if view is not None and number != view.opening:  # what needs no other trial need not wait for its turn
            planner = self._stored_planner(stored, number)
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
            plan = plan if as_planned else self.marked(plan, planner, run)
        # By itself, a trial is not restarted before some trial has shown the whole space.
        may_restart = bool(history.judged or others) and self._restarts[number] < _MAX_RESTARTS
        return plan, not is_new and may_restart and planner.knows_every_point

    def _stored_planner(self, stored: History, number: int) -> Planner:
        """For what needs no turn in a deterministic run's view."""
        return Planner(self._methods.sampler, stored, self._methods.objects, number, stored.retry_of.get(number))

    def _planner(self, stored: History, number: int) -> Planner:
        sampler, history, view = self._methods.sampler, stored, self._custody.view(stored.running[number])
        if view is not None:
            if not view.has_turn(number):
                raise NotYet
            view.catch_up()
            history = view.reveal(number)
            if number != view.opening:  # by now the view holds results that are too recent for this trial
                sampler = uninformed(sampler)
        time_left = self._custody.time_left(stored.running[number])
        return Planner(sampler, history, self._methods.objects, number, history.retry_of.get(number), time_left)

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
            job = planner.job(stored.start_times[number] or 0.0, self.marked(plan, planner, stored.running[number]))
            return _replanned(stored, number, plan, 0)

        self._custody.write_for(number, compose)
        return job


def _changed_name(old: Point, plan: Plan, names: Iterable[str]) -> str | None:
    return next((name for name in names if name in old and old[name] != plan.point[name]), None)


def _replanned(history: History, number: int, plan: Plan, asked: int) -> list[Event]:
    defined = definitions(history, [plan.layout], history.layouts[number])
    return [*defined, Replanned(number, plan.layout.key, tuple(plan.point.values()), asked)]
