"""What the bridges to Optuna cost a trial, in a small study and in one of ten times the size."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import optuna

import trimtab as tt


def objective(trial: Any) -> float:
    return sum(trial.suggest_float(f"x{i}", 0, 1) for i in range(5)) + trial.suggest_categorical("c", [0, 1])


def microseconds(trials: int, work: Callable[..., object], *arguments: Any) -> int:
    start = time.process_time()
    work(*arguments)
    return round((time.process_time() - start) / trials * 1e6)


def main() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    tt.logging.set_verbosity(tt.logging.ERROR)
    ours, theirs = tt.samplers.RandomSampler(0), optuna.samplers.RandomSampler(0)
    for trials in (500, 5000):
        study = tt.create_study(sampler=ours)
        study.optimize(objective, trials)
        exported = tt.compat.to_optuna(study)
        print(f"to_optuna, {trials} trials: {microseconds(trials, tt.compat.to_optuna, study)} µs")
        with tempfile.TemporaryDirectory() as folder:
            cost = microseconds(trials, tt.compat.from_optuna, exported, Path(folder, "runs.db"))
        print(f"from_optuna, {trials} trials: {cost} µs")
    for trials in (200, 2000):
        studies = {
            "Our sampler in an Optuna study": optuna.create_study(sampler=tt.compat.TrimtabSampler(ours)),
            "Optuna's sampler in our study": tt.create_study(sampler=theirs),
            "Optuna by itself": optuna.create_study(sampler=theirs),
        }
        for name, study in studies.items():
            print(f"{name}, {trials} trials: {microseconds(trials, study.optimize, objective, trials)} µs")


if __name__ == "__main__":
    main()
