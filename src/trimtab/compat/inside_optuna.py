"""trimtab's samplers, at work in an Optuna study."""

import threading
import time
from typing import Any

import optuna

from trimtab.compat.importing import point_of, result_events
from trimtab.compat.translation import our_distribution
from trimtab.history import Event, History
from trimtab.history.events import ASK_RUN, Finished, Replanned, Started
from trimtab.samplers import Sampler
from trimtab.samplers.base import check_sampler
from trimtab.seeds import checked_seed
from trimtab.space.layout import EMPTY_LAYOUT
from trimtab.study import create_study
from trimtab.study.journal import definitions


class TrimtabSampler(optuna.samplers.BaseSampler):  # type: ignore[misc]
    """A sampler for ``optuna.create_study`` that searches as trimtab does.

    It avoids repeats, steers away from failures, and handles branches, several objectives and ``set_constraint``.

    Args:
        sampler: One of trimtab's. `AutoSampler` by default.
        seed: Makes the search repeatable.
    """

    def __init__(self, sampler: Sampler | None = None, *, seed: int | None = None) -> None:
        if sampler is not None:
            check_sampler("sampler", sampler)
        self._sampler, self._seed = sampler, checked_seed(seed)
        self._shadows: dict[tuple[int, str], _Shadow] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuilt, (self._sampler, self._seed)

    def _shadow(self, study: Any) -> "_Shadow":
        key = id(study._storage), study.study_name
        if key not in self._shadows or self._shadows[key].study_id != study._study_id:
            self._shadows[key] = _Shadow(study, self._sampler, self._seed)
        return self._shadows[key]

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, Any]:
        """Empty: a whole point is planned with the trial's first parameter, and handed out value by value."""
        return {}

    def sample_relative(self, study: Any, trial: Any, search_space: dict[str, Any]) -> dict[str, Any]:
        return {}

    def sample_independent(self, study: Any, trial: Any, param_name: str, param_distribution: Any) -> Any:
        with self._lock:
            return self._shadow(study).value(trial, param_name, param_distribution)


def _rebuilt(sampler: Sampler | None, seed: int | None) -> TrimtabSampler:
    return TrimtabSampler(sampler, seed=seed)


class _Shadow:
    """A trimtab study with the same trials, under the same numbers."""

    def __init__(self, theirs: Any, sampler: Sampler | None, seed: int | None) -> None:
        # The storage is read directly, since Hyperband shows a sampler only the trials of one bracket.
        self._storage, self.study_id = theirs._storage, theirs._study_id
        self._study = create_study(directions=theirs.directions, sampler=sampler, seed=seed)
        self._journal = self._study._journal
        self._own: set[int] = set()
        """The running trials that were planned here."""

    def value(self, trial: Any, name: str, theirs: Any) -> Any:
        number, history = trial.number, self._journal.history
        if number not in self._own:
            self._catch_up(number)
            if number == len(history):
                self._study.ask()
                del self._study._open[number]
            self._own.add(number)
        layout, cells = point_of(trial)
        distribution, so_far = our_distribution(theirs), dict(zip(layout.names, cells, strict=True))
        asked = {**layout.distributions, name: distribution}
        planned = history.layouts[number].distributions
        if not (asked.items() <= planned.items() and so_far.items() <= history.point(number).items()):
            self._study._desk.replan(number, asked, so_far)
        return distribution.value(history.point(number)[name])

    def _catch_up(self, current: int) -> None:
        """Takes in the other trials, whoever has sampled them."""
        trials, history = self._storage.get_all_trials(self.study_id, deepcopy=False), self._journal.history
        for number in range(len(history), current):
            self._write([Started(number, time.time(), ASK_RUN, EMPTY_LAYOUT.key, ())])
        for number in sorted(history.running.keys() - {current}):
            if trials[number].state.is_finished() or number not in self._own:
                self._write(_news(history, trials[number]))
        self._own &= history.running.keys()

    def _write(self, events: list[Event]) -> None:
        self._journal.write(lambda _: events)


def _news(history: History, trial: Any) -> list[Event]:
    layout, cells = point_of(trial)
    defined = definitions(history, [layout])
    if trial.state.is_finished():
        *events, end = result_events(history, trial)
        assert isinstance(end, Finished)
        return [*defined, *events, end._replace(layout=layout.key, cells=cells)]
    if len(cells) > len(history.layouts[trial.number].names):
        return [*defined, Replanned(trial.number, layout.key, cells, len(cells))]
    return []
