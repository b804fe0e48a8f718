"""Says whether a run may start another trial."""

import math
import time

from trimtab.history import Ending, History
from trimtab.study.moves import has_room
from trimtab.study.options import Options

FAILURES_AT_THE_START = 20


class Budget:
    """A run ends at the first limit that it reaches."""

    def __init__(self, options: Options) -> None:
        self._n_trials = math.inf if options.n_trials is None else options.n_trials
        self._total = math.inf if options.total_trials is None else options.total_trials
        self._deadline = math.inf if options.timeout is None else time.monotonic() + options.timeout
        self._timeout = options.timeout if options.weighs_cost else None
        self._counted = 0
        self.failures: list[int] = []
        """This run's failed trials, for as long as the study has no other kind."""
        self._has_succeeded = False

    def trials_left(self, history: History) -> float:
        return max(min(self._n_trials - self._counted, self._total - len(history.judged) - len(history.paused)), 0)

    def time_left(self, history: History) -> float | None:
        """As a share of the timeout. None if, at the pace so far, the number of trials will run out first."""
        if not self._timeout:
            return None
        share, trials = max(self._deadline - time.monotonic(), 0.0) / self._timeout, self.trials_left(history)
        return share if trials == math.inf or 0 < share * self._counted < (1 - share) * trials else None

    def count_start(self) -> None:
        self._counted += 1

    def count_end(self, history: History, number: int) -> None:
        ending = history.endings[number]
        self._counted -= ending in (Ending.INTERRUPTED, Ending.WITHDRAWN)
        if not self._has_succeeded and ending is not Ending.WITHDRAWN:
            self.failures.append(number)

    def is_hopeless(self, history: History) -> bool:
        """Whether the first trials have all failed. After a fix, a resumed study gets as many again."""
        if self._has_succeeded or len(self.failures) < FAILURES_AT_THE_START:
            return False
        self._has_succeeded = bool(history.paused) or any(
            history.endings[number] is not Ending.BAD for number in history.judged
        )
        return not self._has_succeeded

    def has_room(self, history: History) -> bool:
        """For a new trial. That can change again if a trial under way is interrupted."""
        return self._counted < self._n_trials and len(history.judged) + len(history.paused) < self._total

    def is_spent(self, history: History) -> bool:
        """Paused trials go on when there is no room for new ones, but not when the time is up."""
        has_work = history.paused or self.has_room(history)
        return not has_work or time.monotonic() >= self._deadline or self.is_hopeless(history)

    def is_taken(self, history: History) -> bool:
        """Whether the trials that are running, here or in other programs, will make up the total."""
        return self._total < math.inf and not history.paused and not has_room(history, int(self._total))
