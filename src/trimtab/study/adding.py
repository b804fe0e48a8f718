"""Trials that come from the user: queued ones, and records of runs made elsewhere."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from trimtab.execution.results import Goal, Verdict, as_number, named_numbers, plain_metrics
from trimtab.history import Ending, Event, FrozenTrial, History, TrialState
from trimtab.history.events import ADDED_RUN, Annotated, Constrained, Finished, Queued, Reported, Started
from trimtab.history.records import DERIVED_ATTRS
from trimtab.space import Distribution, Space
from trimtab.space.declare import as_distribution, check_name, naming, nearest_hint
from trimtab.space.labels import ObjectLabel, is_literal, label_of
from trimtab.space.layout import layout_of
from trimtab.study import constraints
from trimtab.study.desk import Desk
from trimtab.study.journal import definitions
from trimtab.study.proposing import inherited_cells


def enqueue(desk: Desk, params: Mapping[str, Any], user_attrs: Mapping[str, Any], skip_if_exists: bool) -> None:
    if not isinstance(params, Mapping):
        raise TypeError(f"A queued trial is a dict of values by name, not {type(params).__name__}")

    def compose(history: History) -> list[Event]:
        events = _queued(desk, history, len(history), params, user_attrs)
        return [] if skip_if_exists and _exists(history, params, _labels(desk, params)) else events

    desk.journal.write(compose)


def _queued(
    desk: Desk, history: History, number: int, params: Mapping[str, Any], user_attrs: Mapping[str, Any]
) -> list[Event]:
    for count, (name, value) in enumerate(params.items()):
        check_name(name, count)
        if history.declared and name not in history.space:
            raise ValueError(f"The space has no parameter {name!r}.{nearest_hint(name, history.space)}")
        if history.declared and (distribution := history.declared.get(name)):
            with naming(name):
                distribution.cell(value)
    return [Queued(number, _labels(desk, params)), *(desk.attr_event(number, *item) for item in user_attrs.items())]


def _labels(desk: Desk, params: Mapping[str, Any]) -> dict[str, str]:
    labels = {}
    for name, value in params.items():
        label = labels[name] = next((k for k, known in desk.objects.items() if known is value), None) or label_of(value)
        if not is_literal(label) and not isinstance(value, ObjectLabel):
            desk.objects[label] = value
    return labels


def _exists(history: History, params: Mapping[str, Any], labels: dict[str, str]) -> bool:
    def has_these_values(number: int) -> bool:
        distributions, point = history.layouts[number].distributions, history.point(number)
        try:
            return point.keys() == params.keys() and all(distributions[n].cell(params[n]) == point[n] for n in point)
        except ValueError:
            return False

    return labels in history.queued.values() or any(map(has_these_values, range(len(history))))


def add(desk: Desk, trials: Iterable[FrozenTrial]) -> None:
    """Adds all the trials, or none if one is invalid."""
    listed = list(trials)
    for trial in listed:
        if not isinstance(trial, FrozenTrial):
            hint = ". For Optuna's, use trimtab.compat.from_optuna" if type(trial).__name__ == "FrozenTrial" else ""
            raise TypeError(f"Only a trial's record, as from create_trial, can be added, not {trial!r}{hint}")
    function = constraints.required_function(desk.journal.read(), desk.sampler)

    def compose(history: History) -> list[Event]:
        layouts = [layout_of(_distributions(trial, history.declared)) for trial in listed]
        events = definitions(history, layouts)
        for number, (trial, layout) in enumerate(zip(listed, layouts, strict=True), len(history)):
            if trial.state == TrialState.WAITING:
                params = trial.system_attrs.get("fixed_params", trial.params)
                events += _queued(desk, history, number, params, trial.user_attrs)
                continue
            cells = [_checked_cell(name, trial.params[name], d) for name, d in layout.distributions.items()]
            start, end = (t.timestamp() if t else time.time() for t in (trial.datetime_start, trial.datetime_complete))
            verdict = _verdict(trial, history)
            whole = verdict.ending is Ending.COMPLETE
            events.append(Started(number, start, ADDED_RUN, layout.key, cells))
            events += [desk.attr_event(number, *item) for item in trial.user_attrs.items()]
            if own := {key: value for key, value in trial.system_attrs.items() if key not in DERIVED_ATTRS}:
                events.append(Annotated(number, {key: desk.attr_event(number, key, own[key]).value for key in own}))
            events += [Reported(number, int(step), float(value)) for step, value in trial.intermediate_values.items()]
            if trial.constraints:
                events.append(Constrained(number, named_numbers("A trial's constraints", trial.constraints)))
            elif whole and function is not None:
                events.append(Constrained(number, constraints.values_from(function, trial)))
            events.append(Finished(number, end, verdict.ending.value, verdict.values, whole, None, None, *verdict[2:]))
            for distribution in layout.distributions.values():
                desk.objects.update(distribution.objects)
        return events

    desk.journal.write(compose)


def _distributions(trial: FrozenTrial, declared: Space | None) -> dict[str, Distribution]:
    """The trial's own, or else those of the declared space."""
    if trial.state == TrialState.WAITING:
        return {}
    fallback = declared.active(inherited_cells(declared, trial.params, {})) if declared else {}
    distributions = {}
    for count, name in enumerate(trial.params):
        check_name(name, count)
        distribution = trial.distributions.get(name, fallback.get(name))
        if distribution is None:
            raise ValueError(f"The added trial has a value for {name!r}, but no distribution")
        with naming(name):
            distributions[name] = as_distribution(distribution)
    return distributions


def _checked_cell(name: str, value: Any, distribution: Distribution) -> Any:
    with naming(name):
        return distribution.cell(value)


def _verdict(trial: FrozenTrial, history: History) -> Verdict:
    metrics = plain_metrics(trial.metrics) or None
    if trial.state == TrialState.COMPLETE:
        verdict = Goal.of(history).judge(trial.values)
        if verdict.ending is not Ending.COMPLETE:
            raise ValueError(
                f"A complete trial needs one valid value for each direction, but this one has {trial.values!r}"
            )
        return verdict._replace(metrics=metrics)
    if trial.state == TrialState.PRUNED:
        if trial.values and len(trial.values) != len(history.directions):
            raise ValueError(f"A pruned trial has no values, or one for each direction, not {trial.values!r}")
        return Verdict(Ending.PRUNED, tuple(map(as_number, trial.values)) if trial.values else None, metrics)
    if trial.state == TrialState.FAIL:
        attrs = trial.system_attrs
        ending = Ending.WITHDRAWN if attrs.get("inconclusive") else Ending.BAD  # the first leaves its point untried
        return Verdict(ending, None, metrics, attrs.get("fail_reason", "Added as failed"), attrs.get("traceback"))
    raise ValueError("A running trial cannot be added. Wait for its result, or queue its parameters")
