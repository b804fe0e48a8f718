"""The time around a trial of 10 floats, and the time to import, beside Optuna's and Rustuna's.

    python benchmarks/overhead.py [import random sqlite default gp]

The SQLite files go to the temporary folder; set TMPDIR to measure another disk.
"""

import compileall
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import optuna
import rustuna

import trimtab as tt

NAMES = [f"x{i}" for i in range(10)]


def objective(trial: Any) -> float:
    return sum((trial.suggest_float(name, 0.0, 1.0) - 0.3) ** 2 for name in NAMES)


def a_trial(new_study: Callable[[], Any], trials: int) -> float:
    study, began = new_study(), time.perf_counter()
    study.optimize(objective, trials)
    return (time.perf_counter() - began) / trials


def importing(name: str) -> float:
    """Up to the first use, since trimtab imports most of itself only then."""
    compileall.compile_dir(Path(tt.__file__).parent, quiet=1)  # as pip has done for the peer
    code = f"import time; t = time.perf_counter(); import {name}; {name}.create_study; print(time.perf_counter() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def compare(title: str, target: float, repeats: int, **timers: Callable[[], float]) -> bool:
    """The first timer is ours, and the second the one to beat. They take turns, and each one's best counts."""
    rounds = [[timer() for timer in timers.values()] for _ in range(repeats)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    figures = ", ".join(f"{name} {seconds * 1e3:.3f} ms" for name, seconds in zip(timers, best, strict=True))
    ratio = best[0] / best[1]
    print(f"{title}: {figures}; ratio {ratio:.3f}, target {target:.3f}: {'met' if ratio <= target else 'MISSED'}")
    return ratio <= target


def main(folder: Path) -> bool:
    def file() -> str:
        return str(folder / f"{time.monotonic_ns()}.db")

    def random(library: Any, storage: Callable[[], Any], trials: int) -> Callable[[], float]:
        sampler = library.samplers.RandomSampler
        return partial(a_trial, lambda: library.create_study(storage=storage(), sampler=sampler(seed=0)), trials)

    def default(trials: int) -> Callable[[], float]:
        return partial(a_trial, partial(tt.create_study, seed=0), trials)

    def optunas(sampler: type, trials: int) -> Callable[[], float]:
        return partial(a_trial, lambda: optuna.create_study(sampler=sampler(seed=0)), trials)

    comparisons = {
        "import": lambda: compare(
            "Import", 1, 7, trimtab=partial(importing, "trimtab"), optuna=partial(importing, "optuna")
        ),
        "random": lambda: compare(
            "Random, 1,000 trials",
            1 / 5,
            9,
            trimtab=random(tt, lambda: None, 1000),
            optuna=random(optuna, lambda: None, 1000),
        ),
        "sqlite": lambda: compare(
            "Random on SQLite, 200 trials",
            1 / 4,
            3,
            trimtab=random(tt, file, 200),
            rustuna=random(rustuna, lambda: rustuna.storages.SQLite3Storage(file(), create_database=True), 200),
            optuna=random(optuna, lambda: f"sqlite:///{file()}", 200),
        ),
        "default": lambda: compare(
            "Default, 1,000 trials", 1 / 2, 2, trimtab=default(1000), optuna=optunas(optuna.samplers.TPESampler, 1000)
        ),
        "gp": lambda: compare(
            "Default against GPSampler, 100 trials",
            1 / 20,
            2,
            trimtab=default(100),
            optuna=optunas(optuna.samplers.GPSampler, 100),
        ),
    }
    verdicts = [comparisons[name]() for name in sys.argv[1:] or comparisons]
    return all(verdicts)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for library in (tt, optuna):
        library.logging.set_verbosity(library.logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary)))
