"""Calls an objective once, and turns whatever happens into a verdict."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from trimtab.exceptions import StorageError, TrialPruned
from trimtab.execution.probe import Probe, Unwind
from trimtab.execution.results import Goal, Verdict
from trimtab.execution.trial import Halt, Job, Link, Trial, Used
from trimtab.history import Ending
from trimtab.space import Space

Objective = Callable[[Trial], Any]
_MAX_TEXT = 20_000


class Restart(BaseException):
    """Unwinds an objective whose values so far can only lead to a repeat. `job` is None if all can."""

    def __init__(self, job: Job | None) -> None:
        super().__init__(job)
        self.job = job


class Outcome(NamedTuple):
    verdict: Verdict
    used: Used | None
    whole: bool
    error: BaseException | None = None
    """To be raised once the outcome is stored."""
    pauses: bool = False


def interruption(reason: str, error: BaseException | None = None) -> Outcome:
    """For a trial that was cut off through no fault of its point."""
    return Outcome(Verdict(Ending.INTERRUPTED, reason=reason), None, False, error)


@dataclass(frozen=True)
class Task:
    """What all the trials of one `optimize` call have in common."""

    objective: Objective
    declared: Space | None
    goal: Goal
    catch: tuple[type[BaseException], ...]
    collects_garbage: bool = False

    def attempt(self, job: Job, link: Link) -> Outcome:
        while True:
            trial = Trial(job, link) if job.poses_as is None else Probe(job, link, job.poses_as)
            try:
                if self.declared:
                    trial._fill(self.declared)
                return Outcome(self.goal.judge(self.objective(trial)), trial._used(), True)
            except Restart as restart:
                if restart.job is None:
                    reason = "Withdrawn: the space turned out to have no new point left"
                    return Outcome(Verdict(Ending.WITHDRAWN, reason=reason), trial._used(), False)
                job = restart.job
            except BaseException as error:
                return self._outcome_of(error, trial._used())

    def _outcome_of(self, error: BaseException, used: Used) -> Outcome:
        if isinstance(error, Halt):
            return Outcome(Verdict(Ending.PRUNED), used, False, pauses=error.pauses)
        if is_pruning(error) or isinstance(error, Unwind):
            return Outcome(Verdict(Ending.PRUNED), used, False)
        if isinstance(error, StorageError) or not isinstance(error, (Exception, *self.catch)):
            ending = Ending.INTERRUPTED
        else:
            ending = Ending.BAD if isinstance(error, self.catch) else Ending.ERROR
        reason = next(line for line in traceback.format_exception_only(error) if not line.startswith(" ")).strip()
        trace = "".join(traceback.format_exception(type(error), error, getattr(error.__traceback__, "tb_next", None)))
        verdict = Verdict(ending, reason=reason[:_MAX_TEXT], traceback=trace[-_MAX_TEXT:])
        return Outcome(verdict, used, False, None if ending is Ending.BAD else error)


def is_pruning(error: BaseException) -> bool:
    """Callbacks written for Optuna raise its own exception."""
    return isinstance(error, (TrialPruned, getattr(sys.modules.get("optuna"), "TrialPruned", TrialPruned)))
