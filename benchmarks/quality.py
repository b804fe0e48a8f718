"""Trials needed to match the peers, on problems outside the suite's thirteen.

    python benchmarks/quality.py                       score the default sampler
    python benchmarks/quality.py --record optuna-tpe   record a peer, once

Regret is the suite's. The best known loss of a problem is the lowest that any recorded run or
20,000 random points reached.
"""

import argparse
import json
import warnings
from typing import Any

import numpy as np
from functions import FUNCTIONS
from suite import RECORDED, Problem, by_trials, load

TASKS = {
    "lcbench": "126026 167104 167152 167185 168329 168868 189865 7593",
    "xgboost": "1468 1475 181 300 307 40979 41166 6",
    "rpart": "1478 22 375 41163",
    "nasbench201": "ImageNet16-120",
    "nmt": "so-en ru-en",
}
GROUPS = {
    "other tasks": [f"{family}/{task}" for family, tasks in TASKS.items() for task in tasks.split()],
    "functions": list(FUNCTIONS),
}
PEER_SEEDS = {"optuna-tpe": 12, "optuna-gp": 4}


def problem_named(name: str) -> Problem:
    return FUNCTIONS.get(name) or load(name)


def read(name: str) -> dict[str, Any]:
    return json.loads((RECORDED / f"{name}.json").read_text())


def steps_of(best: np.ndarray) -> list[list[float]]:
    """A best-so-far curve as the trials at which it fell, which keeps the recording small."""
    return [[int(i), float(f"{best[i]:.6g}")] for i in np.flatnonzero(np.diff(best, prepend=np.inf))]


def record(peer: str) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    recorded: dict[str, Any] = {}
    for name in (name for names in GROUPS.values() for name in names):
        problem = problem_named(name)
        if peer == "random":
            study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed=0))
            losses = [problem.objective(study.ask()) for _ in range(20_000)]
            recorded[name] = {"floor": min(losses), "median": float(np.median(losses))}
            continue
        sampler = optuna.samplers.GPSampler if peer == "optuna-gp" else optuna.samplers.TPESampler
        studies = (optuna.create_study(sampler=sampler(seed=seed)) for seed in range(PEER_SEEDS[peer]))
        recorded[name] = [steps_of(by_trials(study, problem)) for study in studies]
    (RECORDED / f"{peer}.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", choices=["random", *PEER_SEEDS])
    record(parser.parse_args().record)
