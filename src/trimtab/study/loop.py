"""The loop behind `Study.optimize`."""

import contextlib
import gc
import secrets
import threading
import time

from trimtab.exceptions import StorageError
from trimtab.execution.attempt import Outcome, Task
from trimtab.execution.results import Verdict
from trimtab.execution.trial import Job
from trimtab.history import Ending
from trimtab.logging import logger
from trimtab.study.desk import Desk
from trimtab.study.options import Options
from trimtab.study.probing import objective_has_changed
from trimtab.study.progress import Progress

_MAX_PROBE_ROUNDS = 100


class Run:
    """One call of `optimize`."""

    def __init__(self, desk: Desk, task: Task, options: Options) -> None:
        self._desk, self._task, self._options = desk, task, options
        self._name = secrets.token_hex(4)
        self._first_number = len(desk.journal.read())
        self._began = time.monotonic()
        self._counted = 0
        self.thread = threading.get_ident()
        self.stopped = False

    def go(self) -> None:
        progress = Progress(self._desk, self._trials_left(), self._options.timeout, self._options.show_progress_bar)
        try:
            while self._wants_more() and (job := self._next_job()) is not None:
                self._conclude(job.number, self._task.attempt(job, self._desk), progress)
        except BaseException as error:
            self._abandon_running(error)
            raise
        finally:
            progress.close()

    def _trials_left(self) -> int | None:
        n_trials, total = self._options.n_trials, self._options.total_trials
        left = None if n_trials is None else n_trials - self._counted
        if total is not None:
            missing = max(total - len(self._desk.journal.read().judged), 0)
            left = missing if left is None else min(left, missing)
        return left

    def _wants_more(self) -> bool:
        timeout = self._options.timeout
        timed_out = timeout is not None and time.monotonic() - self._began >= timeout
        return not (self.stopped or timed_out or self._trials_left() == 0)

    def _next_job(self) -> Job | None:
        for _ in range(_MAX_PROBE_ROUNDS):
            if (job := self._desk.begin(self._name)) is not None:
                return job
            if not objective_has_changed(self._desk, self._task, self._name, self._first_number):
                break
        size = self._desk.journal.history.space.size
        logger.warning(
            "Stopping: the space is exhausted, as %s been tried. Widen a range to go on, or create the study with "
            "allow_repeats=True.",
            f"all {size:,} of its points have" if isinstance(size, int) and size > 1 else "every point has",
        )
        return None

    def _conclude(self, number: int, outcome: Outcome, progress: Progress) -> None:
        try:
            history = self._desk.finish(number, outcome)
        except KeyboardInterrupt:  # the trial's work is done, so its result is stored before leaving
            if number in self._desk.journal.read().running:
                self._desk.finish(number, outcome)
            raise
        progress.trial_ended(history, number)
        if outcome.error is not None:
            raise outcome.error
        if outcome.verdict.ending is Ending.WITHDRAWN:
            return
        self._counted += 1
        if self._options.gc_after_trial:
            gc.collect()
        for callback in self._options.callbacks:
            callback(self._desk.study, self._desk.record(number))

    def _abandon_running(self, error: BaseException) -> None:
        """An interruption between the loop's steps must not leave a trial running for ever."""
        verdict = Verdict(Ending.INTERRUPTED, reason=f"Interrupted by {type(error).__name__}")
        with contextlib.suppress(StorageError, KeyError):
            for number, run in list(self._desk.journal.read().running.items()):
                if run == self._name:
                    self._desk.finish(number, Outcome(verdict, None, False))
