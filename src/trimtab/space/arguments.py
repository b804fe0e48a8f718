"""Checks of a sampler's or a scheduler's arguments. Numbers become plain ones, so that a storage can hold them."""

import math
import numbers
from typing import Any

from trimtab.space.distributions import is_number


def check_count(method: Any, name: str, least: int, optional: bool = False) -> None:
    value = getattr(method, name)
    if optional and value is None:
        return
    object.__setattr__(method, name, as_count(name, value, least))


def as_count(name: str, value: Any, least: int) -> int:
    if isinstance(value, float) and value.is_integer():  # such as 1e3, or a tenth of 50 trials
        value = int(value)
    if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_number(method: Any, name: str, low: float, high: float = math.inf, optional: bool = False) -> None:
    value = getattr(method, name)
    if optional and value is None:
        return
    if not is_number(value) or not math.isfinite(value) or not low <= value <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a number {limits}, not {value!r}")
    object.__setattr__(method, name, float(value))
