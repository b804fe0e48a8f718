"""Optuna's trials, as events of a trimtab study."""

import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import optuna

from trimtab.compat.translation import CONSTRAINTS, EXTRAS, METRIC_NAMES, ROUNDS, our_constraints, our_distribution
from trimtab.execution.results import Goal, Verdict
from trimtab.history import Ending, Event, History, TrialState
from trimtab.history.events import (
    Annotated,
    AttrSet,
    Configured,
    Constrained,
    Curve,
    Finished,
    GradientSet,
    Inherited,
    Queued,
    RoundBegan,
    Started,
    StepsCounted,
)
from trimtab.history.records import DERIVED_ATTRS
from trimtab.space import Cell, Layout
from trimtab.space.declare import naming
from trimtab.space.labels import label_of
from trimtab.space.layout import EMPTY_LAYOUT, layout_of
from trimtab.storage import InMemoryStorage, Storage, StorageLike, open_storage
from trimtab.study import Study, load_study
from trimtab.study.finding import check_study_name
from trimtab.study.journal import definitions
from trimtab.study.settings import defaults, settings_from

_RUN = "optuna"  # which holds no lease, so a trial that was left running is retried
_DERIVED = {EXTRAS, *DERIVED_ATTRS} - {"forked_from"}  # which no event restores for an unfinished fork


def from_optuna(study: Any, storage: StorageLike = None, study_name: str | None = None) -> Study:
    """Copy an Optuna study, all or nothing, and return the copy. The original is only read.

    Every trial keeps its number, state, values, distributions, reports, constraints, times and attributes. One that
    is still running is tried again when the copy goes on.

    Args:
        study: An ``optuna.Study``.
        storage: Where the copy is kept, as for `create_study`.
        study_name: By default that of the original.
    """
    if not isinstance(study, optuna.Study):
        raise TypeError(f"from_optuna takes an Optuna study, as from optuna.load_study, not {study!r}")
    name, target = study.study_name if study_name is None else study_name, open_storage(storage)
    check_study_name(name)
    attrs = dict(study._storage.get_study_system_attrs(study._study_id))
    settings = defaults() | attrs.pop(EXTRAS, {}) | settings_from(directions=study.directions)
    if METRIC_NAMES in attrs:
        settings["metric_names"] = list(attrs.pop(METRIC_NAMES))

    rounds: defaultdict[int, list[Event]] = defaultdict(list)
    for first_number, *fields in attrs.pop(ROUNDS, ()):
        rounds[first_number].append(RoundBegan(*fields))

    history, events = History(), list[Event]()

    def add(more: list[Event]) -> None:
        events.extend(more)
        for event in more:
            history.fold(event)

    add([Configured(settings), *_attr_events(target, None, study.user_attrs, attrs)])
    trials = study.get_trials(deepcopy=False)
    for trial in trials:
        add(rounds[trial.number])
        add(_opening_events(history, trial))
        own = {key: value for key, value in trial.system_attrs.items() if not _is_derived(key)}
        add([*_attr_events(target, trial.number, trial.user_attrs, own), *result_events(history, trial)])
    add(rounds[len(trials)])
    target.create(name, events)
    copy = load_study(study_name=name, storage=target)
    for trial in trials if isinstance(target, InMemoryStorage) else ():
        for theirs in trial.distributions.values():
            copy._desk.objects.update(our_distribution(theirs).objects)
    return copy


def _is_derived(key: str) -> bool:
    return key in _DERIVED or key.startswith(f"{CONSTRAINTS}:")


def _attr_events(target: Storage, number: int | None, users: Mapping[str, Any], system: dict[str, Any]) -> list[Event]:
    def storable(key: str, value: Any) -> Any:
        try:
            return target.storable(value)
        except (TypeError, ValueError) as error:
            owner = "the study" if number is None else f"trial {number}"
            raise TypeError(f"Attribute {key!r} of {owner} cannot be kept in {target}: {error}") from None

    events: list[Event] = [AttrSet(number, key, storable(key, value)) for key, value in users.items()]
    if system:
        events.append(Annotated(number, {key: storable(key, value) for key, value in system.items()}))
    return events


def _opening_events(history: History, trial: Any) -> list[Event]:
    attrs, is_waiting = trial.system_attrs, trial.state == TrialState.WAITING
    events: list[Event] = []
    if is_waiting or "fixed_params" in attrs:
        labels = {name: label_of(value) for name, value in attrs.get("fixed_params", trial.params).items()}
        events.append(Queued(trial.number, attrs.get(EXTRAS, {}).get("queued", labels)))
    if is_waiting:
        return events
    layout, cells = point_of(trial)
    links = {key: attrs[key] for key in ("retry_of", "confirms") if attrs.get(key, -1) in range(trial.number)}
    started = Started(trial.number, _seconds(trial.datetime_start), _RUN, layout.key, cells, **links)
    events += [*definitions(history, [layout]), started]
    origin, needs_no_checkpoint = attrs.get("forked_from"), trial.state in (TrialState.COMPLETE, TrialState.PRUNED)
    if origin and needs_no_checkpoint and origin["parent"] < trial.number:
        events.append(Inherited(trial.number, origin["parent"], origin["step"], ""))
    return events


def point_of(trial: Any) -> tuple[Layout, list[Cell]]:
    """The parameters that an Optuna trial has so far, and their values."""
    if exact := trial.system_attrs.get(EXTRAS, {}).get("point"):
        return EMPTY_LAYOUT.plus({name: described for name, described, _ in exact}), [cell for *_, cell in exact]
    distributions, cells = {}, []
    for name, value in trial.params.items():
        with naming(name):
            distributions[name] = our_distribution(trial.distributions[name])
            cells.append(distributions[name].cell(value))
    return layout_of(distributions), cells


def result_events(history: History, trial: Any) -> list[Event]:
    """What an Optuna trial has reported and, if it has ended, how."""
    number, attrs = trial.number, trial.system_attrs
    extras = attrs.get(EXTRAS, {})
    events: list[Event] = []
    if (steps := sorted(trial.intermediate_values)) and trial.state != TrialState.WAITING:
        events.append(Curve(number, list(map(int, steps)), [float(trial.intermediate_values[s]) for s in steps]))
    if "steps" in extras:
        events.append(StepsCounted(number, extras["steps"]))
    if constraints := our_constraints(attrs):
        events.append(Constrained(number, constraints))
    if "gradient" in extras:
        events.append(GradientSet(number, extras["gradient"]))
    if trial.state.is_finished():
        verdict = _verdict(history, trial)
        values = None if trial.values is None else tuple(map(float, trial.values))
        end, whole = _seconds(trial.datetime_complete), trial.state == TrialState.COMPLETE
        details = {"metrics": extras.get("metrics"), "reason": verdict.reason, "traceback": verdict.traceback}
        events.append(Finished(number, end, verdict.ending.value, values, whole, **details))
    return events


def _verdict(history: History, trial: Any) -> Verdict:
    attrs = trial.system_attrs
    if trial.state == TrialState.COMPLETE:
        return Goal.of(history).judge(trial.values)
    if trial.state == TrialState.PRUNED:
        return Verdict(Ending.PRUNED)
    ending = Ending(attrs.get(EXTRAS, {}).get("ending", Ending.BAD))
    return Verdict(ending, reason=str(attrs.get("fail_reason", "Failed in Optuna")), traceback=attrs.get("traceback"))


def _seconds(moment: datetime | None) -> float:
    return time.time() if moment is None else moment.timestamp()
