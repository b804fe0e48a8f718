"""Reads what an objective returned."""

import math
import numbers
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from trimtab.history import Ending, StudyDirection, TrialState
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


def judge(returned: Any, direction: StudyDirection, metric: str | None) -> Verdict:
    """A complete trial, or a bad one with the reason. Named metrics are kept in either case."""
    metrics = None
    try:
        if type(returned) is not float and isinstance(returned, Mapping):
            metrics = {str(name): _metric_value(value) for name, value in returned.items()}
            returned = _chosen_metric(metrics, metric)
        value = as_number(returned)
    except ValueError as error:
        return Verdict(Ending.BAD, None, metrics, f"The objective returned {error}")
    if math.isnan(value):
        return Verdict(Ending.BAD, None, metrics, "The objective returned NaN")
    if value == (-math.inf if direction is StudyDirection.MINIMIZE else math.inf):
        return Verdict(Ending.BAD, None, metrics, f"The objective returned {value}, which no real result could beat")
    return Verdict(Ending.COMPLETE, (value,), metrics)


def judge_told(values: Any, state: TrialState | None, direction: StudyDirection, metric: str | None) -> Verdict:
    """As `judge`, for what ``tell`` was given."""
    if state in (TrialState.PRUNED, TrialState.FAIL):
        if values is not None:
            raise ValueError("A pruned or failed trial cannot be told a value")
        return Verdict(Ending.PRUNED) if state == TrialState.PRUNED else Verdict(Ending.BAD, reason="Told as failed")
    if state not in (None, TrialState.COMPLETE):
        raise ValueError(f"A trial cannot be finished with the state {state!r}")
    verdict = judge(values, direction, metric)
    if state is not None and verdict.reason:
        raise ValueError(f"The trial cannot be complete. {verdict.reason}")
    return verdict


def _chosen_metric(metrics: dict[str, Any], metric: str | None) -> Any:
    if metric is None and len(metrics) != 1:
        raise ValueError(f"the metrics {list(metrics)}. Say which to optimise, with metric= when creating the study")
    if metric is not None and metric not in metrics:
        raise ValueError(f"no metric named {metric!r}.{nearest_hint(metric, metrics)}")
    return metrics[next(iter(metrics)) if metric is None else metric]


def _metric_value(value: Any) -> Any:
    """Always JSON data, so that an odd extra entry cannot cost a finished trial its result."""
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, list | tuple):
        return [_metric_value(item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _metric_value(item) for key, item in value.items()}
    try:
        return as_number(value)
    except ValueError:
        return _metric_value(value.tolist()) if hasattr(value, "tolist") else reprlib.repr(value)
