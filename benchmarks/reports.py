"""The time of `report` plus `should_prune` in a study of 1,000 trials of 100 steps, beside Optuna's.

    python benchmarks/reports.py [median halving hyperband] [--trials 1000]

Both studies are first given the same complete trials, since Optuna would take hours to run them on SQLite. Then
further trials report all 100 steps, whatever the answer. Our time includes storing the end of each trial, as
our reports reach the disk then. The SQLite files go to the temporary folder; set TMPDIR to measure another disk.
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
PRUNERS = {"median": "MedianPruner", "halving": "SuccessiveHalvingPruner", "hyperband": "HyperbandPruner"}


def curve(number: int) -> list[float]:
    rng = np.random.default_rng(number)
    return (rng.random() + 1 / np.arange(1, STEPS + 1) + 0.01 * rng.standard_normal(STEPS)).tolist()


def fill(library: Any, storage: str | None, trials: int) -> Any:
    study = library.create_study(storage=storage, study_name="curves")
    curves = map(curve, range(trials))
    study.add_trials([library.create_trial(value=c[-1], intermediate_values=dict(enumerate(c))) for c in curves])
    return study


def a_step(study: Any, trials: int, with_the_end: bool) -> float:
    spent = 0.0
    for _ in range(trials):
        trial = study.ask()
        values, began = curve(trial.number), time.perf_counter()
        for step, value in enumerate(values):
            trial.report(value, step)
            trial.should_prune()
        looped = time.perf_counter()
        study.tell(trial, values[-1])
        spent += (time.perf_counter() if with_the_end else looped) - began
    return spent / trials / STEPS


def main(folder: Path, names: list[str], trials: int) -> bool:
    verdicts = []
    for place in ("in memory", "on SQLite"):
        files = [None if place == "in memory" else f"sqlite:///{folder / name}.db" for name in ("ours", "theirs")]
        ours, theirs = fill(tt, files[0], trials), fill(optuna, files[1], trials)
        for name in names:
            ours.pruner, theirs.pruner = (getattr(library.pruners, PRUNERS[name])() for library in (tt, optuna))
            timers = {"trimtab": partial(a_step, ours, 10, True), "optuna": partial(a_step, theirs, 1, False)}
            verdicts.append(compare(f"{PRUNERS[name]} {place}", 1 / 5, 3, **timers))
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(PRUNERS))
    parser.add_argument("--trials", type=int, default=1000)
    for library in (tt, optuna):
        library.logging.set_verbosity(library.logging.ERROR)
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(not main(Path(temporary), **vars(parser.parse_args())))
