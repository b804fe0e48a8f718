"""TPE in long studies: its results beside Optuna's TPE, and its time beside Rustuna's.

    python benchmarks/tpe.py [suite long time]
    python benchmarks/tpe.py --record          add one more seed to Optuna's recorded results

Times are CPU time, for a whole trial of 10 floats. A peer is stopped after 60 s; as its trials only get
slower, its figure is then a lower bound.
"""

import argparse
import json
import subprocess
import sys
import time
import warnings
from typing import Any

import numpy as np
import optuna
import rustuna
from functions import FUNCTIONS
from overhead import compare, objective
from suite import RECORDED, SHARED, Problem

import trimtab as tt

RECORDING = RECORDED / "optuna-tpe-long.json"
TRIALS = 1000
SEEDS = 5
MOST_SECONDS = 60


def best_loss(library: Any, problem: Problem, seed: int) -> float:
    study = library.create_study(sampler=library.samplers.TPESampler(seed=seed))
    study.optimize(problem.objective, TRIALS)
    return study.best_value


def record() -> None:
    recorded = json.loads(RECORDING.read_text()) if RECORDING.exists() else {}
    for name, problem in FUNCTIONS.items():
        losses = recorded.setdefault(name, [])
        losses.append(float(f"{best_loss(optuna, problem, len(losses)):.6g}"))
    RECORDING.write_text(json.dumps(recorded) + "\n")


def on_the_suite() -> bool:
    arguments = ["--sampler", "TPESampler", "--within", "optuna-tpe=80", "hyperopt=40"]
    return not subprocess.call([sys.executable, SHARED / "suite" / "score.py", *arguments])


def in_long_studies() -> bool:
    print(f"Median best loss after {TRIALS:,} trials")
    verdicts = []
    for name, theirs in json.loads(RECORDING.read_text()).items():
        ours = np.median([best_loss(tt, FUNCTIONS[name], seed) for seed in range(SEEDS)])
        verdicts.append(ours <= np.median(theirs))
        print(
            f"{name:16} trimtab {ours:<10.3g} optuna {np.median(theirs):<10.3g} {'met' if verdicts[-1] else 'MISSED'}"
        )
    return all(verdicts)


def seconds_a_trial(library: Any, trials: int) -> float:
    study, done, began = library.create_study(sampler=library.samplers.TPESampler(seed=0)), 0, time.process_time()
    while done < trials and time.process_time() - began < MOST_SECONDS:
        study.optimize(objective, 500)
        done += 500
    if done < trials:
        print(f"{library.__name__} was stopped after {done:,} trials")
    return (time.process_time() - began) / done


def in_time() -> bool:
    def timed(trials: int, target: float, repeats: int) -> bool:
        timers = {"trimtab": lambda: seconds_a_trial(tt, trials), "rustuna": lambda: seconds_a_trial(rustuna, trials)}
        return compare(f"TPE, {trials:,} trials", target, repeats, **timers)

    return all([timed(1000, 1, 5), timed(10_000, 1 / 5, 1)])


if __name__ == "__main__":
    parts = {"suite": on_the_suite, "long": in_long_studies, "time": in_time}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--record", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for module in (tt, optuna):
        module.logging.set_verbosity(module.logging.ERROR)
    if options.record:
        record()
    else:
        verdicts = [parts[name]() for name in options.parts or parts]
        sys.exit(not all(verdicts))
