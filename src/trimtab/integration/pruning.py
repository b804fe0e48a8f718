"""What the pruning callbacks share."""

import numbers
from collections.abc import Iterable
from typing import Any

from trimtab.exceptions import TrialPruned
from trimtab.space.declare import nearest_hint


def report_or_stop(trial: Any, value: Any, step: int) -> None:
    trial.report(value, step)
    if trial.should_prune():
        raise TrialPruned(f"Pruned at step {step}")


def checked_interval(report_interval: int) -> int:
    if not isinstance(report_interval, numbers.Integral) or report_interval < 1:
        raise ValueError(f"report_interval must be a whole number from 1 up, not {report_interval!r}")
    return int(report_interval)


def not_evaluated(wanted: str, evaluated: Iterable[str]) -> str:
    names = list(evaluated)
    if not names:
        return f"There is no metric {wanted!r}, as nothing is evaluated. Give the training a validation set."
    return f"There is no metric {wanted!r} among {names}.{nearest_hint(wanted, names)}"
