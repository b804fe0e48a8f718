"""The arguments of `Study.optimize`, checked."""

import math
import numbers
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any

from trimtab.execution.backends import Placement
from trimtab.execution.hardware import cores_each, gpu_shares, visible_gpus
from trimtab.history import FrozenTrial

Callback = Callable[[Any, FrozenTrial], object]
Catch = type[BaseException] | Iterable[type[BaseException]]


class Options:
    def __init__(self, given: dict[str, Any]) -> None:
        self.n_trials: int | None = _from_zero(given, "n_trials", numbers.Integral)
        self.total_trials: int | None = _from_zero(given, "total_trials", numbers.Integral)
        self.timeout: float | None = _from_zero(given, "timeout", numbers.Real)
        catch, callbacks = given.get("catch", ()), given.get("callbacks")
        self.catch = tuple(catch) if isinstance(catch, Iterable) else (catch,)
        if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in self.catch):
            raise TypeError(f"catch takes exception classes, not {catch!r}")
        self.callbacks: list[Callback] = [callbacks] if callable(callbacks) else list(callbacks or ())
        if not all(map(callable, self.callbacks)):
            raise TypeError(f"callbacks must be functions, not {callbacks!r}")
        self.gc_after_trial = bool(given.get("gc_after_trial"))
        self.refine = bool(given.get("refine"))
        self.show_progress_bar: bool | None = given.get("show_progress_bar")
        self.placement = _placement(given)
        self.weighs_cost = self.timeout not in (None, math.inf) and not given.get("deterministic")
        self.deterministic = bool(given.get("deterministic")) and self.placement.workers > 1
        if self.deterministic and self.placement.workers == math.inf:
            raise ValueError("deterministic=True needs n_jobs on a cluster, since the results depend on it")


def _from_zero(given: dict[str, Any], name: str, kind: type) -> Any:
    number = given.get(name)
    if kind is numbers.Integral and isinstance(number, float) and number.is_integer():  # such as 1e3
        number = int(number)
    if number is not None and not (isinstance(number, kind) and number >= 0):  # type: ignore[operator]
        noun = "whole number" if kind is numbers.Integral else "number"
        raise ValueError(f"{name} must be a {noun} from 0 up, not {number!r}")
    return number


def _placement(given: dict[str, Any]) -> Placement:
    backend, n_jobs = given.get("backend"), given.get("n_jobs")
    seconds, gpus = _from_zero(given, "trial_timeout", numbers.Real), _from_zero(given, "gpus_per_trial", numbers.Real)
    memory = _bytes(given.get("memory_limit"))
    if seconds == 0:
        raise ValueError("trial_timeout must be above 0. Leave it out for no limit")
    if gpus is not None and gpus > 1 and gpus % 1 != 0:
        raise ValueError(f"gpus_per_trial must be a whole number, or a share of one GPU, not {gpus!r}")
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and (int(n_jobs) > 0 or n_jobs == -1)):
        raise ValueError(f"n_jobs must be a whole number from 1 up, or -1 for all cores, not {n_jobs!r}")
    is_cluster = isinstance(backend, getattr(sys.modules.get("distributed"), "Client", ()))
    is_own = callable(backend) and not hasattr(backend, "submit")
    if not (is_cluster or is_own or backend in (None, "processes", "threads")):
        raise ValueError(f'backend must be "processes", "threads" or a Dask Client, not {backend!r}')
    if is_cluster and getattr(backend, "asynchronous", False):
        raise ValueError("backend must be a Dask Client that is not asynchronous")
    needs_process = (seconds, memory, gpus) != (None, None, None)
    if needs_process and (is_own or backend == "threads"):
        raise ValueError('trial_timeout, memory_limit and gpus_per_trial need backend="processes" or a Dask Client')

    workers: float
    if n_jobs is not None and n_jobs != -1:
        workers = int(n_jobs)
    elif is_cluster:
        workers = math.inf
    else:
        workers = 1 if n_jobs is None else max(len(gpu_shares(visible_gpus(), gpus)), 1) if gpus else cores_each()
    if backend is None and (needs_process or workers > 1 or n_jobs == -1):
        backend = "processes"
    return Placement(backend, workers, None if seconds is None else float(seconds), memory, gpus)


def _bytes(size: Any) -> int | None:
    if size is None:
        return None
    count = size
    if isinstance(size, str) and (match := re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt])(i?)b?\s*", size.lower())):
        count = float(match[1]) * (1024 if match[3] else 1000) ** ("kmgt".index(match[2]) + 1)
    if not (isinstance(count, numbers.Real) and 1e6 <= float(count) < math.inf):
        raise ValueError(f'memory_limit must be a size such as "8GB" or "512MiB", or bytes from 1 MB up, not {size!r}')
    return int(float(count))
