"""The arguments of `Study.optimize`, checked."""

import numbers
from collections.abc import Callable, Iterable
from typing import Any

from trimtab.history import FrozenTrial

Callback = Callable[[Any, FrozenTrial], object]
Catch = type[BaseException] | Iterable[type[BaseException]]


class Options:
    def __init__(
        self,
        *,
        n_trials: int | None = None,
        timeout: float | None = None,
        catch: Catch = (),
        callbacks: Iterable[Callback] | None = None,
        gc_after_trial: bool = False,
        show_progress_bar: bool | None = None,
        total_trials: int | None = None,
    ) -> None:
        self.n_trials = _from_zero("n_trials", n_trials, numbers.Integral)
        self.total_trials = _from_zero("total_trials", total_trials, numbers.Integral)
        self.timeout = _from_zero("timeout", timeout, numbers.Real)
        self.catch = tuple(catch) if isinstance(catch, Iterable) else (catch,)
        if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in self.catch):
            raise TypeError(f"catch takes exception classes, not {catch!r}")
        self.callbacks = [callbacks] if callable(callbacks) else list(callbacks or ())
        if not all(map(callable, self.callbacks)):
            raise TypeError(f"callbacks must be functions, not {callbacks!r}")
        self.gc_after_trial, self.show_progress_bar = gc_after_trial, show_progress_bar


def _from_zero(name: str, number: Any, kind: type) -> Any:
    if number is not None and not (isinstance(number, kind) and number >= 0):  # type: ignore[operator]
        noun = "whole number" if kind is numbers.Integral else "number"
        raise ValueError(f"{name} must be a {noun} from 0 up, not {number!r}")
    return number
