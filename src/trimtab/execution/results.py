"""Reads what an objective returned."""

import math
import numbers
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from trimtab.history import Ending, History, StudyDirection, TrialState
from trimtab.space.declare import nearest_hint


class Verdict(NamedTuple):
    """How a trial ended, and with what."""

    ending: Ending
    values: tuple[float, ...] | None = None
    metrics: dict[str, Any] | None = None
    reason: str | None = None
    traceback: str | None = None


def as_number(value: Any) -> float:
    """A number, or an array, tensor or list that holds exactly one. Raises ValueError for anything else."""
    if type(value) is float:
        return value
    inner = value
    for attribute in ("to_numpy", "numpy", "tolist"):  # pandas, TensorFlow, and NumPy, JAX or PyTorch
        if hasattr(inner, attribute) and (attribute == "tolist" or not hasattr(inner, "tolist")):
            inner = getattr(inner, attribute)()
    while isinstance(inner, list | tuple) and len(inner) == 1:
        inner = inner[0]
    if isinstance(inner, list | tuple):
        raise ValueError(f"{reprlib.repr(inner)}, which is {len(inner)} values where one is expected")
    if isinstance(inner, numbers.Real) or hasattr(type(inner), "__float__"):
        try:
            return float(inner)
        except (OverflowError, TypeError, RuntimeError):
            pass
    raise ValueError(f"{reprlib.repr(value)}, which is not a number")


def named_numbers(what: str, values: Mapping[str, Any]) -> dict[str, float]:
    """Raises TypeError, which names `what`, unless `values` holds numbers by name."""
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise TypeError(f"{what} needs numbers with names that are strings, not {reprlib.repr(values)}")
    try:
        return {name: as_number(value) for name, value in values.items()}
    except ValueError as error:
        raise TypeError(f"{what} got {error}") from None


class Goal(NamedTuple):
    """What a study optimises."""

    directions: Sequence[StudyDirection]
    metrics: Sequence[str] = ()
    """For each direction, its entry in a dict that the objective returns."""

    @staticmethod
    def of(history: History) -> "Goal":
        return Goal(history.directions, history.settings["metrics"])

    def judge(self, returned: Any) -> Verdict:
        """A complete trial, or a bad one with the reason. Named metrics are kept in either case."""
        metrics = None
        try:
            if type(returned) is not float and isinstance(returned, Mapping):
                metrics = plain_metrics(returned)
                returned = self._chosen(metrics)
            values = (as_number(returned),) if len(self.directions) == 1 else self._several(returned)
        except ValueError as error:
            return Verdict(Ending.BAD, None, metrics, f"The objective returned {error}")
        for value, direction in zip(values, self.directions, strict=True):
            if math.isnan(value):
                return Verdict(Ending.BAD, None, metrics, "The objective returned NaN")
            if math.isinf(value) and value * direction.sign < 0:
                reason = f"The objective returned {value}, which no real result could beat"
                return Verdict(Ending.BAD, None, metrics, reason)
        return Verdict(Ending.COMPLETE, values, metrics)

    def judge_told(self, values: Any, state: TrialState | None) -> Verdict:
        """As `judge`, for what ``tell`` was given."""
        if state in (TrialState.PRUNED, TrialState.FAIL):
            if values is not None:
                raise ValueError("A pruned or failed trial cannot be told a value")
            return (
                Verdict(Ending.PRUNED) if state == TrialState.PRUNED else Verdict(Ending.BAD, reason="Told as failed")
            )
        if state not in (None, TrialState.COMPLETE):
            raise ValueError(f"A trial cannot be finished with the state {state!r}")
        verdict = self.judge(values)
        if state is not None and verdict.reason:
            raise ValueError(f"The trial cannot be complete. {verdict.reason}")
        return verdict

    def _several(self, returned: Any) -> tuple[float, ...]:
        listed = returned.tolist() if hasattr(returned, "tolist") else returned
        if not isinstance(listed, list | tuple) or len(listed) != len(self.directions):
            raise ValueError(f"{reprlib.repr(returned)}, where {len(self.directions)} values are expected")
        return tuple(map(as_number, listed))

    def _chosen(self, metrics: dict[str, Any]) -> Any:
        if not self.metrics and (len(metrics) != 1 or len(self.directions) != 1):
            raise ValueError(
                f"the metrics {list(metrics)}. Say which to optimise, with metric= when creating the study"
            )
        for name in self.metrics:
            if name not in metrics:
                raise ValueError(f"no metric named {name!r}.{nearest_hint(name, metrics)}")
        chosen = [metrics[name] for name in self.metrics or metrics]
        return chosen[0] if len(chosen) == 1 else chosen


def plain_metrics(metrics: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): _metric_value(value) for name, value in metrics.items()}


def _metric_value(value: Any) -> Any:
    """Always JSON data, so that an odd extra entry cannot cost a finished trial its result."""
    if isinstance(value, np.integer | np.bool_):
        value = value.item()
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, list | tuple):
        return [_metric_value(item) for item in value]
    if isinstance(value, Mapping):
        return plain_metrics(value)
    try:
        return as_number(value)
    except ValueError:
        return _metric_value(value.tolist()) if hasattr(value, "tolist") else reprlib.repr(value)
