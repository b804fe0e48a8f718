"""Constraints that a sampler's `constraints_func` works out from a finished trial."""

import dataclasses
import math
from collections.abc import Mapping
from datetime import datetime
from typing import Any

import numpy as np

from trimtab.execution.attempt import Outcome
from trimtab.execution.results import named_numbers
from trimtab.history import FrozenTrial, History, TrialState


def constraints_func_of(sampler: Any) -> Any:
    """Also that of a sampler which this one wraps."""
    if sampler is None:
        return None
    return getattr(sampler, "constraints_func", None) or constraints_func_of(getattr(sampler, "base_sampler", None))


def required_function(history: History, sampler: Any) -> Any:
    """Without the function that a study has had, new trials would all pass for feasible."""
    function = constraints_func_of(sampler)
    if function is None and history.settings["has_constraints_func"]:
        raise ValueError(
            "This study has a constraints_func, which cannot be stored. Pass a sampler with it again or, to go on "
            "without constraints, with constraints_func=lambda trial: []."
        )
    return function


def values_from(function: Any, trial: FrozenTrial) -> dict[str, float]:
    values = function(trial)
    if not isinstance(values, Mapping):
        listed = values if isinstance(values, list | tuple) else np.atleast_1d(values).tolist()
        values = {str(index): value for index, value in enumerate(listed)}
    return named_numbers("constraints_func", values)


def evaluate(function: Any, running: FrozenTrial, outcome: Outcome) -> tuple[dict[str, float], Exception | None]:
    """If the function fails, the result is still to be stored, but must not pass for feasible."""
    used = running.params if outcome.used is None else outcome.used.distributions
    trial = dataclasses.replace(
        running,
        state=TrialState.COMPLETE,
        values=list(outcome.verdict.values or ()),
        params={name: running.params[name] for name in used},
        distributions={name: running.distributions[name] for name in used},
        datetime_complete=datetime.now(),
        metrics=outcome.verdict.metrics or {},
    )
    try:
        return values_from(function, trial), None
    except Exception as error:
        return {"constraints_func": math.nan}, error
