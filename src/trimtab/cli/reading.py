"""The commands that print what a storage holds."""

import textwrap
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trimtab.cli.opening import existing_study
from trimtab.cli.printing import json_text, print_json_list, print_table, printable_lines, trial_data
from trimtab.history import FrozenTrial, History, TrialState
from trimtab.logging import printable
from trimtab.study import Study, load_study
from trimtab.study.finding import existing_storage
from trimtab.study.formatting import format_value, format_values
from trimtab.study.view import no_best_trial


def studies(arguments: Namespace) -> None:
    storage = existing_storage(arguments.storage)
    found = [_overview(load_study(storage=storage, study_name=name)) for name in storage.studies()]
    if arguments.json:
        print_json_list(found)
        return
    if not found:
        print("The storage holds no studies.")
        return
    rows = [
        [
            study["name"],
            ", ".join(study["directions"]),
            f"{study['trials']:,}",
            *(f"{count:,}" if count else "" for count in study["states"].values()),
            "" if study["best_value"] is None else format_value(study["best_value"]),
        ]
        for study in found
    ]
    print_table(["name", "direction", "trials", *(state.name.lower() for state in TrialState), "best"], rows)


def _overview(study: Study) -> dict[str, Any]:
    history = study._journal.history
    counts = Counter(history.states)
    return {
        "name": study.study_name,
        "directions": history.settings["directions"],
        "metrics": study.metric_names or [],
        "trials": len(history),
        "states": {state.name: counts[state] for state in TrialState},
        "best_value": None if history.best is None else study.best_value,
    }


def best(arguments: Namespace) -> None:
    print_best(existing_study(arguments.storage, arguments.study), arguments.json)


def print_best(study: Study, as_json: bool) -> None:
    history = study._journal.read()
    if not history.leaders:
        raise no_best_trial(history)
    if not as_json:
        print(study.summary())
    elif len(study.directions) == 1:
        print(json_text(trial_data(study.best_trial)))
    else:
        print_json_list(map(trial_data, study.best_trials))


def records(study: Study, numbers: Iterable[int]) -> Iterator[FrozenTrial]:
    """One at a time, since a long study's records would take far more memory than its history."""
    return (study._desk.record(number, deepcopy=False) for number in numbers)


def trials(arguments: Namespace) -> None:
    study = existing_study(arguments.storage, arguments.study)
    history = study._journal.history
    if arguments.number is not None:
        if arguments.number >= len(history):
            raise ValueError(f"There is no trial {arguments.number}: the study has {len(history)}, numbered from 0")
        data = trial_data(study._desk.record(arguments.number))
        print(json_text(data) if arguments.json else "\n".join(_details(data)))
        return
    numbers = _selected(history, arguments)
    if arguments.json:
        print_json_list(map(trial_data, records(study, numbers)))
        return
    if not numbers:
        print("No trial matches." if len(history) else "The study has no trials.")
        return
    names = parameter_names(history, numbers)
    rows = (_row(trial, names) for trial in records(study, numbers))
    print_table(["number", "state", ", ".join(study.metric_names or ["value"]), "seconds", *names, "failure"], rows)


def parameter_names(history: History, numbers: Iterable[int]) -> list[str]:
    """In the order in which they first appear."""
    names: dict[str, None] = {}
    for number in numbers:
        names |= dict.fromkeys(history.layouts[number].names or history.queued.get(number, ()))
    return list(names)


def shown_params(trial: FrozenTrial) -> dict[str, Any]:
    """A queued trial has no parameters until it starts, only the values that it was given."""
    return trial.params or trial.system_attrs.get("fixed_params", {})


def _selected(history: History, arguments: Namespace) -> list[int]:
    wanted = {TrialState[name.upper()] for name in arguments.state or TrialState.__members__}
    numbers = [number for number, state in enumerate(history.states) if state in wanted]
    if arguments.last:
        numbers = numbers[-arguments.last :]
    if not arguments.top:
        return numbers
    if len(history.directions) > 1:
        raise ValueError("--top needs one objective. 'trimtab best' shows the best trade-offs between several")
    complete = (n for n in numbers if history.states[n] is TrialState.COMPLETE and n not in history.confirms)
    ranked = (n for n in complete if not history.violation(n))
    return sorted(ranked, key=history.losses.__getitem__)[: arguments.top]


def _row(trial: FrozenTrial, names: Sequence[str]) -> list[str]:
    params, duration = shown_params(trial), trial.duration
    return [
        str(trial.number),
        trial.state.name.lower(),
        format_values(trial.values) if trial.values else "",
        "" if duration is None else f"{duration.total_seconds():.1f}",
        *(format_value(params[name]) if name in params else "" for name in names),
        trial.fail_reason or "",
    ]


def _details(data: dict[str, Any]) -> Iterator[str]:
    trace = data["system_attrs"].pop("traceback", None)
    if data["value"] is not None:
        del data["values"]
    for field, content in data.items():
        if isinstance(content, dict) and content:
            yield f"{field}:"
            yield from (printable(f"  {name} = {value!r}") for name, value in content.items())
        elif content not in (None, {}):
            yield f"{field}: {content}"
    if trace:
        yield "traceback:"
        yield textwrap.indent(printable_lines(trace.rstrip()), "  ")
