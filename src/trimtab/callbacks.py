"""Callbacks for `Study.optimize` that end a search. Their cost does not grow with the study."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from trimtab.analysis.plateau import Gains
from trimtab.history import FrozenTrial, History, TrialState
from trimtab.history.caches import cached
from trimtab.logging import logger
from trimtab.space.arguments import check_count, check_number
from trimtab.space.distributions import is_number
from trimtab.study import Study
from trimtab.study.formatting import format_values

__all__ = ["MaxTrialsCallback", "StopOnPlateau"]


@dataclass(frozen=True)
class StopOnPlateau:
    """Stops a study once further gain is unlikely.

    Args:
        min_gain: The least improvement worth more trials, in the objective's unit; or one for each objective.
            By default 1% of the way from the median of the first ten results to the best.
        chance: Stop when the estimated chance of such a gain falls below this.
        horizon: How many more trials that chance is for.
        min_trials: Never stop with fewer trials than this.

    >>> import trimtab as tt
    >>> study = tt.minimize(lambda p: p["x"] ** 2, {"x": tt.Float(-1, 2)}, 500, seed=0, callbacks=[StopOnPlateau()])
    >>> len(study.trials) < 100
    True
    """

    min_gain: float | Sequence[float] | None = None
    _: KW_ONLY
    chance: float = 0.1
    horizon: int = 20
    min_trials: int = 30

    def __post_init__(self) -> None:
        gains: Any = self.min_gain if isinstance(self.min_gain, list | tuple | np.ndarray) else [self.min_gain]
        if self.min_gain is not None and not (len(gains) and all(is_number(g) and 0 <= g < np.inf for g in gains)):
            raise ValueError(f"min_gain must be a number from 0 up, or one for each objective, not {self.min_gain!r}")
        check_number(self, "chance", 0, 1)
        check_count(self, "horizon", 1)
        check_count(self, "min_trials", 0)

    def __call__(self, study: Study, trial: FrozenTrial) -> None:
        with study._journal.reading() as history:
            gains = cached(history, Gains, self.min_gain)
            gains.catch_up(history)
            chance = gains.chance(history, self.horizon)
        if gains.trials >= self.min_trials and chance < self.chance:
            logger.warning(
                "Stopping: the last %d trials gained no more than %s. The chance that %d more would is about %.0f%%.",
                gains.trials - gains.latest,
                format_values(gains.min_gain.tolist()),
                self.horizon,
                100 * chance,
            )
            study.stop()


@dataclass(frozen=True)
class MaxTrialsCallback:
    """Stops once the study holds `n_trials` trials in those `states`, or in any if that is None.

    It counts those of earlier runs and other programs too. Trials that are running by then still finish.
    """

    n_trials: int
    states: Container[TrialState] | None = (TrialState.COMPLETE,)

    def __post_init__(self) -> None:
        check_count(self, "n_trials", 0)
        if isinstance(self.states, str) or not isinstance(self.states, Container | None):
            raise TypeError(f"states must be None, or a tuple such as (TrialState.COMPLETE,), not {self.states!r}")

    def __call__(self, study: Study, trial: FrozenTrial) -> None:
        with study._journal.reading() as history:
            counts = cached(history, _Tally).by_state(history)
        if (
            sum(count for state, count in counts.items() if self.states is None or state in self.states)
            >= self.n_trials
        ):
            study.stop()


class _Tally:
    def __init__(self) -> None:
        self._judged: Counter[TrialState] = Counter()

    def by_state(self, history: History) -> dict[TrialState, int]:
        self._judged.update(history.states[number] for number in history.judged[self._judged.total() :])
        finished = self._judged + Counter(history.states[number] for number in history.confirms)
        counts = {state: finished[state] for state in (TrialState.COMPLETE, TrialState.PRUNED)}
        counts[TrialState.RUNNING] = len(history.running)
        counts[TrialState.WAITING] = len(history.waiting) + len(history.paused)
        return counts | {TrialState.FAIL: len(history) - sum(counts.values())}
