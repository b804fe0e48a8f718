"""A study as samplers and pruners written for Optuna expect to read it: a list of trial records."""

import copy
import dataclasses
import weakref
from collections.abc import Callable, Container
from typing import Any, TypeVar

from trimtab.history.events import StudyDirection, TrialState
from trimtab.history.history import History
from trimtab.history.records import FrozenTrial, record_of, sole_direction
from trimtab.space import Distribution

_T = TypeVar("_T")
_kept: weakref.WeakKeyDictionary[History, dict[int, tuple[Any, Any]]] = weakref.WeakKeyDictionary()


def kept(history: History, build: Callable[[Any], _T], reader: object) -> _T:
    """`build(reader)`, once for each history. Unlike a cache it is never dropped, as the reader leaves notes in it."""
    by_reader = _kept.setdefault(history, {})
    if id(reader) not in by_reader:
        by_reader[id(reader)] = build(reader), reader
    return by_reader[id(reader)][0]


class ReplicaStudy:
    """The parts of `Study` that only read, and `stop`. It also lists the trial that is being planned."""

    def __init__(self, history: History) -> None:
        self._history = weakref.ref(history)  # `kept` must not keep a history alive
        self._records: list[FrozenTrial] = []
        self._stop_flag = False
        self.directions: list[StudyDirection] = list(history.directions)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"The study that a sampler or pruner sees has no {name!r}. For the whole of Optuna's Study, install Optuna "
            "and derive the class from optuna.samplers.BaseSampler or optuna.pruners.BasePruner."
        )

    @property
    def history(self) -> History:
        history = self._history()
        assert history is not None
        return history

    @property
    def direction(self) -> StudyDirection:
        return sole_direction(self.directions)

    @property
    def user_attrs(self) -> dict[str, Any]:
        return copy.deepcopy(self.history.user_attrs)

    @property
    def trials(self) -> list[FrozenTrial]:
        return self.get_trials()

    def get_trials(self, deepcopy: bool = True, states: Container[TrialState] | None = None) -> list[FrozenTrial]:
        """The records are the sampler's or pruner's own, so they need no copying."""
        return [record for record in self._records if states is None or record.state in states]

    def _get_trials(self, deepcopy: bool = True, states: Any = None, use_cache: bool = False) -> list[FrozenTrial]:
        return self.get_trials(deepcopy, states)

    def _is_multi_objective(self) -> bool:
        return len(self.directions) > 1

    @property
    def best_trials(self) -> list[FrozenTrial]:
        return [self._records[number] for number in sorted(self.history.front)]

    @property
    def best_trial(self) -> FrozenTrial:
        if self.direction and self.history.best is None:
            raise ValueError("No trial is complete yet")
        return self.best_trials[0]

    @property
    def best_value(self) -> float | None:
        return self.best_trial.value

    @property
    def best_params(self) -> dict[str, Any]:
        return self.best_trial.params

    def stop(self) -> None:
        self._stop_flag = True


def history_of(study: Any) -> History:
    """For a built-in sampler or pruner that is called as Optuna would call it."""
    if isinstance(study, ReplicaStudy):
        return study.history
    if hasattr(study, "_journal"):
        return study._journal.read()
    raise TypeError(
        "An Optuna study cannot use trimtab's pruners, and needs its samplers wrapped: trimtab.compat.TrimtabSampler()"
    )


class Replica:
    """Keeps `study` in step with a history. A subclass may keep it in another library's types."""

    def __init__(self, reader: object) -> None:
        self.reader = reader
        self.study: Any = None
        self._count = 0
        self._unfinished: dict[int, TrialState] = {}

    def catch_up(self, history: History, on_end: Callable[[Any, FrozenTrial], None] | None = None) -> None:
        """`on_end` gets each trial that has ended since: in its last running state, and as its final record."""
        if self.study is None:
            self.study, on_end = self._new_study(history), None
        states, waiting = history.states, TrialState.WAITING
        changed = {n for n, state in self._unfinished.items() if state is not waiting or states[n] is not waiting}
        for number in sorted({*changed, *history.running, *range(self._count, len(history))}):
            record = record_of(history, number, {}, deepcopy=False)
            self._count = max(self._count, number + 1)
            if not record.state.is_finished():
                self._unfinished[number] = record.state
                self.put(record)
                continue
            self._unfinished.pop(number, None)
            try:
                if on_end is not None:
                    on_end(self.put(dataclasses.replace(record, state=TrialState.RUNNING, values=None)), record)
            finally:
                self.put(record)

    def _new_study(self, history: History) -> Any:
        return ReplicaStudy(history)

    def put(self, record: FrozenTrial) -> Any:
        """Adds or replaces a trial, and returns it as `study` has it."""
        self.study._records[record.number : record.number + 1] = [record]
        return record

    def trial(self, number: int) -> Any:
        return self.study._records[number]

    def distribution(self, distribution: Distribution) -> Any:
        return distribution

    def state(self, state: TrialState) -> Any:
        return state
