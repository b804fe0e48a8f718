"""The time of `report` plus `should_prune` in a study of 1,000 trials of up to 100 steps, beside Optuna's.

    python benchmarks/reports.py [default median halving hyperband] [--trials 1000]

Each library runs the trials in memory, and they are copied to SQLite, where Optuna would take many minutes to run
them. The times are those of further trials, which stop when told to. "default" is each library's own default pruner.
The SQLite files go to the temporary folder; set TMPDIR to measure another disk.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from overhead import compare

import trimtab as tt

STEPS = 100
PRUNERS = {
    "default": "",
    "median": "MedianPruner",
    "halving": "SuccessiveHalvingPruner",
    "hyperband": "HyperbandPruner",
}


def a_step(library: Any, study: Any, trials: int, asks: bool = False) -> float:
    spans = []

    def objective(trial: Any) -> float:
        noise = 0.01 * np.random.default_rng(trial.number).standard_normal(STEPS)
        values = (trial.suggest_float("x", 0, 1) + 1 / np.arange(1, STEPS + 1) + noise).tolist()
        began = time.perf_counter()
        for step, value in enumerate(values):
            trial.report(value, step)
            if is_stopped := trial.should_prune():
                break
        spans.append((time.perf_counter() - began, step + 1))
        if is_stopped:
            raise library.TrialPruned
        return values[-1]

    for _ in range(trials if asks else 0):
        trial = study.ask()
        try:
            study.tell(trial, objective(trial))
        except library.TrialPruned:
            study.tell(trial, state=library.trial.TrialState.PRUNED)
    study.optimize(objective, 0 if asks else trials)
    seconds, steps = np.sum(spans, axis=0)
    return seconds / steps


def studies(library: Any, name: str, trials: int, file: Path) -> list[Any]:
    """One in memory, and its copy on SQLite."""

    def new(storage: str | None) -> Any:
        pruner = getattr(library.pruners, PRUNERS[name])() if PRUNERS[name] else None
        sampler = library.samplers.RandomSampler(seed=0)
        return library.create_study(storage=storage, study_name=name, sampler=sampler, pruner=pruner)

    in_memory, stored = new(None), new(f"sqlite:///{file}")
    a_step(library, in_memory, trials)
    stored.add_trials(in_memory.trials)
    return [in_memory, stored]


def main(folder: Path, names: list[str], trials: int) -> bool:
    verdicts = []
    for name in names:
        ours, theirs = (studies(one, name, trials, folder / f"{one.__name__}-{name}.db") for one in (tt, optuna))
        for title, which, more, asks in (
            ("in memory", 0, 50, False),
            ("SQLite", 1, 15, False),
            ("SQLite, ask", 1, 100, True),
        ):
            timers = {
                "trimtab": partial(a_step, tt, ours[which], more, asks),
                "optuna": partial(a_step, optuna, theirs[which], more, asks),
            }
            verdicts.append(compare(f"{name}, {title}", 1 / 5, 2, **timers))
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(PRUNERS))
    parser.add_argument("--trials", type=int, default=1000)
    for library in (tt, optuna):
        library.logging.set_verbosity(library.logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary), **vars(parser.parse_args())))
