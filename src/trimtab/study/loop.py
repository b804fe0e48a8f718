"""The loop behind `Study.optimize`: the same for every back end."""

import contextlib
import gc
import math
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable
from functools import partial

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.execution.attempt import Outcome, Restart, Task, interruption
from trimtab.execution.base import Answer, Broken, Call, Done, Executor
from trimtab.execution.trial import Job
from trimtab.history import Ending, History
from trimtab.logging import logger, printable
from trimtab.study.budget import Budget
from trimtab.study.custody import Shift
from trimtab.study.desk import Desk
from trimtab.study.lagging import LaggedHistory
from trimtab.study.liveness import Heartbeat, fail_dead_trials
from trimtab.study.options import Options
from trimtab.study.overlaps import NotYet, other_trials
from trimtab.study.probing import objective_has_changed
from trimtab.study.progress import Progress, tell_exhausted, tell_hopeless
from trimtab.study.rounds import refine
from trimtab.study.starting import Turn

_MAX_PROBE_ROUNDS = 100
_TICK_SECONDS = 0.1
_SECONDS_BETWEEN_LOOKS = 0.5


class Run:
    """One call of `optimize`. It starts trials, answers their calls, and stores their results."""

    def __init__(self, desk: Desk, task: Task, options: Options, finalists: Iterable[int] | None = None) -> None:
        """With `finalists`, it runs a confirmation of each of those trials, and nothing else."""
        self._finalists = None if finalists is None else deque(finalists)
        self._desk, self._journal, self._task, self._options = desk, desk.journal, task, options
        self._name = secrets.token_hex(8)
        self._first_number = len(desk.journal.read())
        self._budget = Budget(options)
        self._view: LaggedHistory | None = None
        self._under_way: dict[int, Outcome | None] = {}
        """Trials that are started and not yet concluded, with the outcome of those that are stored."""
        self._backlog: deque[Job] = deque()
        self._put_off: dict[int, tuple[Call, int]] = {}
        """Calls that cannot be answered yet, with the log's position when that was so."""
        self._error: BaseException | None = None
        self._looked_at = time.monotonic()
        self._probe_rounds = 0
        self._found_no_point = self._has_forgone_fork = False
        self.thread = threading.get_ident()
        self.stopped = False

    @property
    def _history(self) -> History:
        return self._journal.history if self._view is None else self._view.history

    def go(self) -> None:
        options = self._options
        left = self._budget.trials_left(self._history)
        with contextlib.ExitStack() as stack:
            self._heartbeat = stack.enter_context(Heartbeat(self._journal, self._name))
            fail_dead_trials(self._journal, tidy=True)
            self._desk.checkpoints.sweep()
            paused = len(self._history.paused)
            if not left and (not paused or options.n_trials == 0):
                return
            if options.deterministic:
                self._view = LaggedHistory(self._journal, self._name, int(options.placement.workers))
            if options.placement.backend is not None:
                self._desk.custody.shifts[self._name] = Shift(self._view)
                stack.callback(self._desk.custody.shifts.pop, self._name)
            self._desk.custody.budgets[self._name] = self._budget
            stack.callback(self._desk.custody.budgets.pop, self._name)
            total = None if left == math.inf else int(left)
            self._progress = Progress(self._desk, total, options.timeout, options.show_progress_bar)
            stack.callback(self._progress.close)
            executor = options.placement.open(self._task, self._desk, left + paused)
            try:
                self._coordinate(executor)
            except BaseException as error:
                self._abandon(executor.close(hurry=True), error)
                raise
            executor.close(hurry=False)
        if self._error is not None:
            raise self._error
        if self._budget.is_hopeless(self._journal.history):
            tell_hopeless(self._journal.history, self._budget.failures)

    def _coordinate(self, executor: Executor) -> None:
        while self._start_trials(executor) or self._under_way:
            if self._put_off:
                self._answer_put_off(executor)
            for message in executor.poll(_TICK_SECONDS):
                if isinstance(message, Done):
                    self._store(message)
                elif isinstance(message, Broken):
                    self._wind_down(message.error)
                else:
                    self._answer(executor, message)
            if time.monotonic() - self._looked_at >= _SECONDS_BETWEEN_LOOKS:
                self._look_around()

    def _look_around(self) -> None:
        self._looked_at, self._found_no_point = time.monotonic(), False
        try:
            fail_dead_trials(self._journal)
        except (StorageError, StudyNotFoundError) as error:
            self._wind_down(error)
        if self._heartbeat.error is not None:
            self._wind_down(self._heartbeat.error)

    def _wind_down(self, error: BaseException) -> None:
        """The first error is raised once the running trials have finished. Ctrl-C does not wait."""
        if not isinstance(error, Exception):
            raise error
        if self._error is None and any(outcome is None for outcome in self._under_way.values()):
            logger.warning("Stopping once the running trials finish, because of %s", printable(repr(error)))
        self._error, self.stopped = self._error or error, True

    def _start_trials(self, executor: Executor) -> bool:
        """False if there is nothing to wait for, other than the trials under way."""
        if self._view is not None:
            return self._start_in_order(executor, self._view)
        while executor.has_room() or not self._under_way:
            if self._is_over():
                return False
            if not executor.has_room() or self._found_no_point or self._budget.is_taken(self._history):
                return True
            turn = self._begin()
            if turn.job is not None:
                executor.submit(turn.job)
            elif turn.stopped is None:
                self._found_no_point = not self._look_for_more(executor, turn)
        return True

    def _start_in_order(self, executor: Executor, view: LaggedHistory) -> bool:
        """Every step waits for the view's oldest trial, never for a worker, so that timing decides nothing."""
        while True:
            view.catch_up()
            if view.is_full:
                if view.oldest in self._under_way and self._under_way[view.oldest] is None:
                    break
                if (number := view.release()) in self._under_way:
                    self._conclude(number)
                continue
            may_start = not (self._is_over() or self._budget.is_taken(view.history))
            turn = self._begin() if may_start else Turn()
            if turn.job is not None:
                self._backlog.append(turn.job)
            elif turn.stopped is None and not (view.squeeze() or (may_start and self._look_for_more(executor, turn))):
                break
        while self._backlog and executor.has_room():
            executor.submit(self._backlog.popleft())
        while self._backlog and self._error is not None:  # perhaps no worker is left
            self._store(Done(self._backlog.popleft().number, interruption("The search stopped before it ran")))
        return not self._is_over()

    def _is_over(self) -> bool:
        return self.stopped or self._budget.is_spent(self._history)

    def _begin(self) -> Turn:
        has_room = self._budget.has_room(self._history)
        try:
            if self._finalists is not None:
                turn = self._desk.begin(self._name, confirms=self._finalists.popleft()) if self._finalists else Turn()
            else:
                if self._options.refine and has_room:
                    refine(self._journal, self._history)
                turn = self._desk.begin(self._name, self._options.total_trials, has_room)
        except Exception as error:
            self._wind_down(error)
            return Turn()
        if turn.job is not None:
            self._under_way[turn.job.number], self._probe_rounds = None, 0
        if turn.is_new:
            self._budget.count_start()
        if turn.forgoes_fork and not self._has_forgone_fork:
            self._has_forgone_fork = True
            logger.warning(
                "No more members are replaced, as each fork is a trial and the number of trials is spent. "
                "Without n_trials and total_trials, a population ends by itself."
            )
        if turn.stopped is not None:
            self._progress.trial_ended(self._journal.history, turn.stopped)
            self._call_back(turn.stopped)
        return turn

    def _look_for_more(self, executor: Executor, turn: Turn) -> bool:
        """For when no trial could start. True if one now might. Stops the run if none ever will."""
        if self._is_over() or self._under_way:
            return False
        if other_trials(self._history, None) and self._budget.has_room(self._history):  # those may yet change things
            return False
        if not turn.lacks_point:
            self.stopped = True
            return False
        self._probe_rounds += 1
        if self._probe_rounds <= _MAX_PROBE_ROUNDS and objective_has_changed(
            self._journal, partial(self._probe, executor), self._name, self._first_number
        ):
            return True
        rounds = self._history.rounds
        if rounds and (self._options.refine or rounds[-1].automatic) and refine(self._journal, self._history, True):
            return True
        self.stopped = True
        tell_exhausted(self._history, self._desk.sampler)
        return False

    def _probe(self, executor: Executor, job: Job) -> Outcome:
        """It runs where trials do, and under their limits. No trial is under way meanwhile."""
        unsent = [job]
        while True:
            if unsent and executor.has_room():
                executor.submit(unsent.pop())
            elif unsent and self._is_over():
                return interruption("No worker came")
            for message in executor.poll(_TICK_SECONDS):
                if isinstance(message, Call):
                    self._answer(executor, message)
                elif isinstance(message, Broken):
                    raise message.error
                elif message.outcome.error is not None:
                    raise _with_traceback(message.outcome.error, message.outcome, "a probe of the space")
                else:
                    self._note_objects(message)
                    return message.outcome

    def _answer(self, executor: Executor, call: Call) -> None:
        try:
            answer = Answer(getattr(self._desk, call.method)(*call.arguments))
        except NotYet:
            self._put_off[call.number] = call, self._journal.position
            return
        except (Exception, Restart) as error:
            answer = Answer(error=error)
        self._found_no_point &= call.method != "replan"
        executor.reply(call.number, answer)

    def _answer_put_off(self, executor: Executor) -> None:
        for number, (call, position) in sorted(self._put_off.items()):
            if position != self._journal.position or (self._view is not None and self._view.has_turn(number)):
                del self._put_off[number]
                self._answer(executor, call)

    def _note_objects(self, done: Done) -> None:
        if done.objects:
            self._desk.objects.update({label: choice for label, choice in done.objects.items() if choice is not None})

    def _store(self, done: Done) -> None:
        number, outcome, _ = done
        self._found_no_point = False
        self._note_objects(done)
        try:
            self._desk.finish(number, outcome)
        except Exception as error:
            if number in self._journal.history.running:
                params = self._desk.record(number).params
                error.add_note(f"Not stored: trial {number} gave {outcome.verdict.values} with {params}")
                self._wind_down(error)
                del self._under_way[number]
                return
            self._wind_down(error)  # a warning that the user turned into an error
        self._under_way[number] = outcome
        if self._view is None or not isinstance(outcome.error, Exception | None):
            self._conclude(number)

    def _conclude(self, number: int) -> None:
        outcome, history = self._under_way.pop(number), self._journal.history
        assert outcome is not None
        if outcome.pauses and history.endings[number] is None:
            self._progress.trial_paused(number)
        else:
            self._budget.count_end(history, number)
            self._progress.trial_ended(history, number)
            if outcome.error is not None:
                self._wind_down(_with_traceback(outcome.error, outcome, f"trial {number}"))
            elif outcome.verdict.ending is not Ending.WITHDRAWN:
                self._call_back(number)
        if self._options.gc_after_trial:
            gc.collect()

    def _call_back(self, number: int) -> None:
        try:
            for callback in self._options.callbacks:
                callback(self._desk.study, self._desk.record(number))
        except Exception as error:
            self._wind_down(error)

    def _abandon(self, latest: list[Done], error: BaseException) -> None:
        """Stores the results that are in, and leaves no trial running."""
        outcomes = {done.number: done.outcome for done in latest}
        interrupted = interruption(f"Interrupted by {type(error).__name__}")
        with contextlib.suppress(StorageError, StudyNotFoundError):
            own = [number for number, run in self._journal.read().running.items() if run == self._name]
            for number in sorted(own, key=lambda number: number not in outcomes):
                self._desk.finish(number, outcomes.get(number, interrupted))


class WorkerTraceback(Exception):
    """Shows where in a worker process an exception was raised."""


def _with_traceback(error: BaseException, outcome: Outcome, where: str) -> BaseException:
    if error.__traceback__ is None and outcome.verdict.traceback:
        error.__cause__ = WorkerTraceback(f"in {where}\n{outcome.verdict.traceback}")
    return error
