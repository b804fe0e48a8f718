"""A trimtab study, as one of Optuna's."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import optuna

from trimtab.compat.translation import (
    EXTRAS,
    METRIC_NAMES,
    ROUNDS,
    our_distribution,
    their_choices,
    their_distribution,
    with_constraints,
)
from trimtab.exceptions import DuplicatedStudyError
from trimtab.history import Ending, History, TrialState
from trimtab.history.events import RoundBegan, to_json
from trimtab.history.records import record_of
from trimtab.space import Cell, Distribution, Float, Int
from trimtab.space.labels import label_of, value_of
from trimtab.study import Study


def to_optuna(study: Study, storage: Any = None, study_name: str | None = None) -> Any:
    """Copy a study to Optuna, all or nothing, and return the copy, an ``optuna.Study``.

    What Optuna has no place for, such as named metrics, goes in a system attribute, from which `from_optuna` restores
    it. Checkpoints stay behind, so a paused trial becomes a queued one.

    Args:
        study: A trimtab study.
        storage: An Optuna storage or its URL. By default the copy is in memory.
        study_name: By default that of the original.
    """
    if not isinstance(study, Study):
        raise TypeError(f"to_optuna takes a trimtab study, as from trimtab.load_study, not {study!r}")
    name, target = study.study_name if study_name is None else study_name, optuna.storages.get_storage(storage)
    in_memory = isinstance(target, optuna.storages.InMemoryStorage)
    with study._journal.reading() as history:
        export = _Export(history, in_memory, study._desk.objects)
        trials = [export.trial(number) for number in range(len(history))]
        settings, user_attrs = dict(history.settings), export.attrs(history.user_attrs, "the study")
        system_attrs = dict(history.system_attrs.get(None, ()))
        if history.rounds:
            pages = study._journal.storage.read(study._journal.study_id, 0)
            began = (event for page in pages for event in page if isinstance(event, RoundBegan))
            pairs = zip(history.rounds, began, strict=False)  # another program may have added more
            system_attrs[ROUNDS] = [[one.first_number, *event] for one, event in pairs]
    if "metric_names" in settings:
        system_attrs[METRIC_NAMES] = settings.pop("metric_names")
    try:
        copy = optuna.create_study(storage=target, study_name=name, directions=settings["directions"])
    except optuna.exceptions.DuplicatedStudyError:
        raise DuplicatedStudyError(f"Optuna's storage already has a study named {name!r}. Choose another.") from None
    try:
        for key, value in user_attrs.items():
            copy.set_user_attr(key, value)
        for key, value in (system_attrs | {EXTRAS: settings}).items():
            target.set_study_system_attr(copy._study_id, key, value)
        for trial in trials:  # add_trial would refuse a queued value that was out of range
            target.create_new_trial(copy._study_id, trial)
    except BaseException:
        target.delete_study(copy._study_id)
        raise
    return copy


class _Export:
    """Optuna allows a name one kind of distribution, one scale and one list of choices in a whole study."""

    def __init__(self, history: History, in_memory: bool, objects: Mapping[str, Any]) -> None:
        self._history, self._in_memory, self._objects = history, in_memory, objects
        seen: defaultdict[str, dict[Distribution, None]] = defaultdict(dict)
        self._records = [record_of(history, number, {}) for number in range(len(history))]
        for record in self._records:
            for name, distribution in record.distributions.items():
                seen[name][distribution] = None
        self._shared = {name: self._shared_distribution(name, list(listed)) for name, listed in seen.items()}

    def _shared_distribution(self, name: str, listed: list[Distribution]) -> Any:
        """One that serves all trials, or None if each can have its own."""
        cells: list[Any] = [cell for cell in self._history.cells(name, range(len(self._history))) if cell is not None]
        theirs = [their_distribution(distribution) for distribution in listed]
        if any(hasattr(distribution, "choices") for distribution in theirs):
            labels = [label_of(choice) for distribution in theirs for choice in getattr(distribution, "choices", ())]
            labels += [cell if isinstance(cell, str) else label_of(cell) for cell in cells]
            return their_choices(map(self._value, dict.fromkeys(labels)))
        is_log, is_int = all(d.log for d in theirs), all(isinstance(d, Int) for d in listed)
        fits = not (is_log and min(cells) <= 0) and not (is_int and float in map(type, cells))
        if fits and len({(type(distribution), distribution.log) for distribution in theirs}) == 1:
            return None
        ends = [*cells, *(end for distribution in theirs for end in (distribution.low, distribution.high))]
        return their_distribution((Int if is_int and fits else Float)(min(ends), max(ends)))

    def _value(self, cell: Cell) -> Any:
        """A database of Optuna's holds only choices that are JSON data, so others are given by their labels."""
        if not isinstance(cell, str):
            return cell
        value = value_of(cell)
        if self._in_memory:
            return self._objects.get(cell, value)
        return value if _is_json(value) else cell

    def attrs(self, attrs: Mapping[str, Any], owner: str) -> dict[str, Any]:
        try:
            return dict(attrs) if self._in_memory else json.loads(to_json(attrs))
        except (TypeError, ValueError) as error:
            raise TypeError(f"An attribute of {owner} cannot be kept in Optuna's storage: {error}") from None

    def trial(self, number: int) -> Any:
        history = self._history
        record, point = self._records[number], history.point(number)
        ours = history.layouts[number].distributions
        attrs = with_constraints(record.system_attrs, record.constraints)
        extras: dict[str, Any] = {"metrics": record.metrics, "gradient": history.gradients.get(number)}
        labels = history.queued.get(number)
        if number in history.paused:
            labels = {name: cell if isinstance(cell, str) else label_of(cell) for name, cell in point.items()}
            attrs["reports_before_pause"] = sorted(record.intermediate_values.items())
            point = {}
        else:
            extras["steps"] = history.step_counts.get(number)
        if labels is not None:
            attrs["fixed_params"] = {name: self._value(label) for name, label in labels.items()}
            if labels != {name: label_of(value) for name, value in attrs["fixed_params"].items()}:
                extras["queued"] = labels
        params = {name: self._value(cell) for name, cell in point.items()}
        distributions = {name: self._shared[name] or their_distribution(record.distributions[name]) for name in point}
        if not all(_reads_back(ours[name], point[name], distributions[name], params[name]) for name in point):
            extras["point"] = [[name, ours[name].to_json(), cell] for name, cell in point.items()]
        if record.state is TrialState.FAIL and history.endings[number] is not Ending.BAD:
            extras["ending"] = str(history.endings[number])
        if extras := {key: value for key, value in extras.items() if value}:
            attrs[EXTRAS] = extras
        # Only an import fails a trial that has values: an infinity, which Optuna takes for a result.
        state = TrialState.COMPLETE if record.state is TrialState.FAIL and record.values else record.state
        return optuna.trial.FrozenTrial(
            number=number,
            trial_id=-1,
            state=optuna.trial.TrialState(state),
            value=None,
            values=record.values,
            datetime_start=record.datetime_start,
            datetime_complete=record.datetime_complete,
            params=params,
            distributions=distributions,
            user_attrs=self.attrs(record.user_attrs, f"trial {number}"),
            system_attrs=self.attrs(attrs, f"trial {number}"),
            intermediate_values={} if number in history.paused else record.intermediate_values,
        )


def _reads_back(ours: Distribution, cell: Cell, theirs: Any, value: Any) -> bool:
    stored = theirs.to_external_repr(theirs.to_internal_repr(value))
    return our_distribution(theirs) == ours and ours.cell(stored) == cell


def _is_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _is_json(item) for key, item in value.items())
    return all(map(_is_json, value)) if type(value) is list else type(value) in (type(None), bool, int, float, str)
