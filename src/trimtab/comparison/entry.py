"""One study of a comparison: runs what is left of it, and reads off its result."""

import contextlib
import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trimtab import logging
from trimtab.comparison.result import Run
from trimtab.exceptions import TrimtabWarning
from trimtab.execution.attempt import Objective
from trimtab.execution.results import as_number
from trimtab.history import Ending, FrozenTrial, History
from trimtab.samplers import Sampler
from trimtab.storage import StorageLike
from trimtab.study import Study, create_study

_STARTS, _HELD_OUT = "compare:starts", "compare:held_out"


@dataclass(frozen=True)
class Entry:
    name: str
    seed: int
    study_name: str
    objective: Objective
    sampler: Sampler
    n_trials: int
    held_out: Callable[[FrozenTrial], Any] | None
    for_study: dict[str, Any]
    for_run: dict[str, Any]
    params: Mapping[str, Any] | None = None
    """The values of a baseline."""

    def run(self, storage: StorageLike, verbosity: int) -> Run:
        own: dict[str, Any] = {"study_name": self.study_name, "sampler": self.sampler, "seed": self.seed}
        study = create_study(storage=storage, load_if_exists=True, **own, **self.for_study)
        with at_verbosity(verbosity):  # a worker process has a logger of its own
            self._optimize(study)
        history = study._journal.read()
        numbers, sign = history.judged[: self.n_trials], study.direction.sign
        counts = [history.endings[n] is Ending.COMPLETE and history.violation(n) == 0 for n in numbers]
        losses = np.where(counts, history.objectives(numbers)[:, 0], np.nan)
        best = study._desk.record(numbers[np.nanargmin(losses)]) if any(counts) else None
        if self.params is not None and best is not None and (missing := best.params.keys() - self.params.keys()):
            raise ValueError(f"The baseline has no value for {', '.join(map(repr, sorted(missing)))}")
        best_values, elapsed = sign * np.fmin.accumulate(losses), _elapsed(history, numbers)
        return Run(self.name, self.seed, self.study_name, best_values, elapsed, best, self._score(study, best))

    def _optimize(self, study: Study) -> None:
        history = study._journal.read()
        if len(history.judged) >= self.n_trials:
            return
        study.set_user_attr(_STARTS, [*history.user_attrs.get(_STARTS, ()), time.time()])
        options = dict(self.for_run)
        if options.get("timeout") is not None and history.judged:
            options["timeout"] = max(options["timeout"] - _elapsed(history, history.judged)[-1], 0)
        with contextlib.ExitStack() as stack:
            if self.params is not None:
                study.enqueue_trial(self.params, skip_if_exists=True)
                stack.enter_context(warnings.catch_warnings())  # an untuned model often lies outside the ranges
                warnings.filterwarnings("ignore", ".* is out of range", TrimtabWarning)
            study.optimize(self.objective, total_trials=self.n_trials, show_progress_bar=False, n_jobs=1, **options)

    def _score(self, study: Study, best: FrozenTrial | None) -> float | None:
        """Kept with the study, as it may cost as much as a trial."""
        if self.held_out is None or best is None:
            return None
        number, score = study.user_attrs.get(_HELD_OUT, (None, None))
        if number != best.number:
            returned = self.held_out(best)
            try:
                score = as_number(returned)
            except ValueError as error:
                raise TypeError(f"held_out returned {error}") from None
            study.set_user_attr(_HELD_OUT, [best.number, score if math.isfinite(score) else None])
        return math.nan if score is None else score


def _elapsed(history: History, numbers: list[int]) -> np.ndarray:
    """The clock stops with the last trial before a break, and goes on when the study is resumed."""
    ends = np.maximum.accumulate(np.array([history.end_times[number] for number in numbers], dtype=float))
    starts = np.sort([-math.inf, *history.user_attrs.get(_STARTS, ())])
    since = np.maximum(starts[starts.searchsorted(ends) - 1], np.append(-math.inf, ends[:-1]))
    return np.cumsum(np.where(np.isfinite(since), ends - since, 0.0))


@contextlib.contextmanager
def at_verbosity(verbosity: int) -> Iterator[None]:
    before = logging.logger.level
    logging.set_verbosity(verbosity)
    try:
        yield
    finally:
        logging.set_verbosity(before)
