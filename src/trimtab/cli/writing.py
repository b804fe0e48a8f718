"""The commands that change a study: ask, tell and delete."""

import math
import sys
from argparse import Namespace
from typing import Any

from trimtab.cli.opening import chosen_name, configured_study, existing_study
from trimtab.cli.output_lines import parse_result
from trimtab.cli.printing import json_text, trial_data
from trimtab.cli.space_file import read_space
from trimtab.execution.results import Goal
from trimtab.history import TrialState
from trimtab.logging import printable
from trimtab.study.finding import existing_storage
from trimtab.study.formatting import format_values


def ask(arguments: Namespace) -> None:
    study = configured_study(arguments, arguments.space and read_space(arguments.space))
    if not study.space:
        raise ValueError(f"Study {study.study_name!r} has no parameters yet. Give it a space file with --space")
    # The record holds the whole plan, also where the space was learned from an objective's calls.
    trial = study._desk.record(study.ask().number)
    if arguments.json:
        print(json_text({"number": trial.number, "params": trial.params, "seed": trial.seed}))
        return
    print(f"Trial {trial.number}")
    for name, value in trial.params.items():
        print(printable(f"  {name} = {value!r}"))


def tell(arguments: Namespace) -> None:
    study, state = existing_study(arguments.storage, arguments.study), TrialState[arguments.state.upper()]
    results = [_told(text) for text in arguments.values]
    result = results[0] if len(results) == 1 else results or None
    if state is TrialState.COMPLETE:
        _check(result, Goal.of(study._journal.history))
    trial = study.tell(arguments.number, result, None if state is TrialState.COMPLETE else state)
    if arguments.json:
        print(json_text(trial_data(trial)))
    elif trial.state is TrialState.COMPLETE:
        is_best = study._journal.history.best == trial.number
        print(f"Trial {trial.number} gave {format_values(trial.values)}{', the best so far' if is_best else ''}")
    else:
        print(f"Trial {trial.number} {'was pruned' if trial.state is TrialState.PRUNED else 'failed'}")


def _told(text: str) -> Any:
    if (result := parse_result(text)) is None:
        raise ValueError(f"{text!r} is neither a number, such as 0.25, nor a JSON object of metrics")
    return result


def _check(result: Any, goal: Goal) -> None:
    """A slip in typing must not cost a trial. NaN and infinity are real outcomes, which the study judges."""
    if result is None:
        raise ValueError("Give the trial's value, or --state fail or --state pruned")

    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: finite(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return list(map(finite, value))
        return 0.0 if isinstance(value, float) and not math.isfinite(value) else value

    if reason := goal.judge(finite(result)).reason:
        told = reason.replace("The objective returned", "Told").replace("metric= when", "--metric when")
        raise ValueError(f"The trial is still open. {told}")


def delete(arguments: Namespace) -> None:
    storage = existing_storage(arguments.storage)
    ids = storage.studies()
    name = chosen_name(arguments.study, ids, storage)
    if any(lease.is_live() for lease in storage.leases(ids[name]).values()):
        raise ValueError(f"A search is running on study {name!r}. Stop it first")
    if not arguments.yes:
        if sys.stdin is not None and sys.stdin.isatty():
            print(f"Delete study {name!r} and all its trials? [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise ValueError("Nothing was deleted")
        elif arguments.study is None:
            raise ValueError(f"To delete study {name!r} and all its trials, add --yes or name it with --study")
    storage.delete(ids[name])
    print(json_text({"deleted": name}) if arguments.json else f"Deleted study {name!r}")
