"""All that can be read from a study: its trials, its best, and what they show."""

import os
import pickle
from collections.abc import Container, Iterable, Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from trimtab.history import FrozenTrial, History, StudyDirection, TrialState
from trimtab.history.lineage import Schedule, schedule
from trimtab.history.records import sole_direction
from trimtab.numerics.pareto import hypervolume
from trimtab.space import Space
from trimtab.study.dataframe import DEFAULT_ATTRS, trials_dataframe
from trimtab.study.desk import Desk
from trimtab.study.journal import Journal, collector_paused
from trimtab.study.summary import summarise, why_no_best

if TYPE_CHECKING:
    import pandas

    from trimtab.analysis.advice import Advice
    from trimtab.study.study import Study


class StudyView:
    """The half of `Study` that never writes."""

    study_name: str
    _journal: Journal
    _desk: Desk

    @property
    def direction(self) -> StudyDirection:
        return sole_direction(self.directions)

    @property
    def directions(self) -> list[StudyDirection]:
        return list(self._journal.history.directions)

    @property
    def metric_names(self) -> list[str] | None:
        """The objectives' names, from `set_metric_names` or else from ``metric=``."""
        return self._journal.read().objective_names or None

    @property
    def trials(self) -> list[FrozenTrial]:
        """Every trial, by number."""
        return self.get_trials()

    def get_trials(self, deepcopy: bool = True, states: Container[TrialState] | None = None) -> list[FrozenTrial]:
        """The trials in those states. Without `deepcopy`, attribute values are shared with the study."""
        with self._journal.reading() as history:
            numbered = enumerate(history.states)
            return [self._desk.record(n, deepcopy) for n, state in numbered if states is None or state in states]

    @property
    def best_trials(self) -> list[FrozenTrial]:
        """The feasible trials that no other beats in every objective. With one objective, the best and its ties."""
        with self._journal.reading() as history:
            return [self._desk.record(number) for number in sorted(history.front)]

    def hypervolume(self, reference: Sequence[float]) -> float:
        """The volume between `best_trials` and `reference`, the worst acceptable value of each objective."""
        with self._journal.reading() as history:
            signs = history.signs
            corner = np.array(reference, dtype=float, ndmin=1)
            if corner.shape != signs.shape or not np.isfinite(corner).all():
                raise ValueError(f"reference needs {len(signs)} finite values, one for each objective: {reference!r}")
            return hypervolume(history.objectives(history.front), signs * corner)

    @property
    def best_trial(self) -> FrozenTrial:
        """The complete, feasible trial with the best value; of several, the first."""
        with self._journal.reading() as history:
            if len(history.directions) > 1:
                raise RuntimeError("A study with several objectives has no one best trial. Use best_trials")
            if history.best is not None:
                return self._desk.record(history.best)
            raise no_best_trial(history)

    @property
    def best_value(self) -> float:
        value = self.best_trial.value
        assert value is not None
        return value

    @property
    def best_params(self) -> dict[str, Any]:
        return self.best_trial.params

    def best_checkpoint(self, number: int | None = None) -> Any:
        """What the best trial last saved. With several objectives, give the number of one of `best_trials`.

        This unpickles it, so call it only on a storage that you trust.
        """
        with self._journal.reading() as history:
            number = self.best_trial.number if number is None else number
            if (checkpoint := history.last_saved.get(number)) is None:
                raise ValueError(f"Trial {number} has no checkpoint: it saved none, or it is not among the best")
            return pickle.loads(self._desk.checkpoints.get(checkpoint))

    @property
    def space(self) -> Space:
        """The declared space, or as much of the objective's as trials have shown."""
        with self._journal.reading() as history:
            return history.space

    @property
    def coverage(self) -> float:
        """The share of the space's points that have been tried, from 0 to 1."""
        with self._journal.reading() as history:
            space = history.space
            finite = space and isinstance(space.size, int)
            return history.visited.count_in(space) / space.size if finite else 0.0

    @property
    def exhausted(self) -> bool:
        """Whether every point of the space has been tried, or is being tried."""
        with self._journal.reading() as history:
            space = history.space
            return not history.to_retry and space.is_certain and history.visited.first_new(space, {}) is None

    def summary(self) -> str:
        """The best trial and the state of the search, as text."""
        with self._journal.reading() as history:
            return summarise(self.study_name, history, self._desk.record, self.exhausted)

    def trials_dataframe(self, attrs: Sequence[str] = DEFAULT_ATTRS, multi_index: bool = False) -> "pandas.DataFrame":
        """One row a trial, with columns such as ``params_rate``. Needs pandas."""
        with collector_paused():
            trials, names = self.trials, self._journal.history.settings.get("metric_names")
            return trials_dataframe(trials, names or range(len(self.directions)), attrs, multi_index)

    def best_schedule(self) -> Schedule:
        """The values that the best trial's model was trained with, stage by stage along its forks."""
        with self._journal.reading() as history:
            return schedule(history, self.best_trial.number, self._desk.objects)

    def importances(self, objective: int | str = 0, *, params: Iterable[str] | None = None) -> dict[str, float]:
        """Each parameter's share of the variance of an objective, given by position or by metric. Largest first."""
        from trimtab.analysis.importances import importances

        with self._journal.reading() as history:
            return importances(history, objective, params=params)

    def advise(self, objective: int | str = 0, *, risk: float = 0.1) -> "Advice":
        """What to drop, narrow, widen or refine, with the evidence. Print it, or pass its `space` to `set_space`.

        `risk` bounds the estimated odds that the next space leaves out the best point.
        """
        from trimtab.analysis.advice import advise

        with self._journal.reading() as history:
            return advise(history, self._desk.objects, objective, risk=risk)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that works offline: the answer, and then the plots."""
        from trimtab.visualization.report import save_report

        save_report(cast("Study", self), path)

    def _repr_html_(self) -> str:
        from trimtab.visualization.notebook import study_html

        return study_html(cast("Study", self))


def no_best_trial(history: History) -> ValueError:
    reasons = [reason for reason, _ in history.failures.values()]
    return ValueError(why_no_best(history) + (f" The last failure was: {reasons[-1]}" if reasons else ""))
