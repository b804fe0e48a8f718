"""Memory for 100,000 random trials of 10 parameters, and the time to reopen them from SQLite.

    python benchmarks/scale.py [--optuna-reopen]

Memory is the peak of a whole process. Reopening lasts until the best trial and a new point are known.
Copying Optuna's study to SQLite takes far longer than all the rest, so it is only done on request.
"""

import importlib
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TRIALS = 100_000
MOST_MEGABYTES, MOST_SECONDS = 200, 3


def objective(trial: Any) -> float:
    return sum(trial.suggest_float(f"x{i}", 0.0, 1.0) for i in range(10))


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def fill(library: Any, url: str) -> None:
    memory = getattr(library, "storage", None) or library.storages
    storage, began = memory.InMemoryStorage(), time.perf_counter()
    study = library.create_study(storage=storage, study_name="s", sampler=library.samplers.RandomSampler(seed=0))
    study.optimize(objective, TRIALS)
    _ = study.best_trial
    print(time.perf_counter() - began, peak_megabytes())
    if url:
        library.copy_study(from_study_name="s", from_storage=storage, to_storage=url)


def reopen(library: Any, url: str) -> None:
    began = time.perf_counter()
    study = library.load_study(study_name="s", storage=url, sampler=library.samplers.RandomSampler(seed=0))
    _ = study.best_trial
    objective(study.ask())
    print(time.perf_counter() - began, peak_megabytes())


def measure(step: str, library: str, url: str) -> tuple[float, float]:
    seconds, megabytes = map(float, subprocess.check_output([sys.executable, __file__, step, library, url]).split())
    print(f"{library:8} {step:7} {seconds:6.2f} s {megabytes:6.0f} MB", flush=True)
    return seconds, megabytes


def main(folder: Path) -> bool:
    ours = f"sqlite:///{folder / 'trimtab.db'}"
    filled, reopened = measure("fill", "trimtab", ours), measure("reopen", "trimtab", ours)
    print(f"trimtab  file    {(folder / 'trimtab.db').stat().st_size / 1e6:15.0f} MB")
    theirs = f"sqlite:///{folder / 'optuna.db'}" if "--optuna-reopen" in sys.argv else ""
    measure("fill", "optuna", theirs)
    if theirs:
        measure("reopen", "optuna", theirs)
    met = max(filled[1], reopened[1]) < MOST_MEGABYTES and reopened[0] < MOST_SECONDS
    print(f"Targets of {MOST_MEGABYTES} MB and {MOST_SECONDS} s: {'met' if met else 'MISSED'}")
    return met


if __name__ == "__main__":
    if len(sys.argv) == 4:
        module = importlib.import_module(sys.argv[2])
        module.logging.set_verbosity(module.logging.ERROR)
        {"fill": fill, "reopen": reopen}[sys.argv[1]](module, sys.argv[3])
    else:
        with tempfile.TemporaryDirectory() as temporary:
            sys.exit(not main(Path(temporary)))
