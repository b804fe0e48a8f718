"""Trials needed to match the peers, on problems outside the suite's thirteen.

    python benchmarks/quality.py [--sampler NAME] [--seeds 10] [--first-seed 0]
    python benchmarks/quality.py --record optuna-tpe

Regret is the suite's. A problem's best known loss is the lowest that 20,000 random points and a run of
differential evolution reached. Recording Optuna's GP takes an hour, and is done once.
"""

import argparse
import json
import warnings
from functools import partial
from typing import Any

import numpy as np
from functions import FUNCTIONS
from scipy.optimize import differential_evolution
from suite import RECORDED, Param, Problem, by_trials, load, log_regret

import trimtab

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


def landscape(problem: Problem) -> dict[str, float]:
    space = trimtab.Space({param.name: _declared(param) for param in problem.params})

    def loss(units: np.ndarray) -> float:
        point = space.point_at(units.tolist(), {})
        return problem.loss({name: space[name].value(cell) for name, cell in point.items()})

    losses = [loss(units) for units in np.random.default_rng(0).random((20_000, len(space)))]
    evolved = differential_evolution(loss, [(0, 1)] * len(space), maxiter=80, popsize=10, tol=0, polish=False, seed=0)
    return {"floor": min(*losses, evolved.fun), "median": float(np.median(losses))}


def _declared(param: Param) -> Any:
    when = param.when and {param.when[0]: list(param.when[1])}
    if param.choices:
        return trimtab.Categorical(param.choices, when=when)
    return (trimtab.Int if param.integer else trimtab.Float)(param.low, param.high, log=param.log, when=when)


def peer_runs(peer: str, problem: Problem) -> list[list[list[float]]]:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    sampler = optuna.samplers.GPSampler if peer == "optuna-gp" else optuna.samplers.TPESampler
    studies = (optuna.create_study(sampler=sampler(seed=seed)) for seed in range(PEER_SEEDS[peer]))
    return [steps_of(by_trials(study, problem)) for study in studies]


def record(what: str) -> None:
    measure = landscape if what == "random" else partial(peer_runs, what)
    recorded = {name: measure(problem_named(name)) for names in GROUPS.values() for name in names}
    (RECORDED / f"{what}.json").write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


def score(sampler: str, seeds: range) -> None:
    trimtab.logging.set_verbosity(trimtab.logging.ERROR)
    scales, peers = read("random"), {peer: read(peer) for peer in PEER_SEEDS}
    for group, names in GROUPS.items():
        curves, finals = [], []
        for name in names:
            studies = (trimtab.create_study(sampler=getattr(trimtab.samplers, sampler)(seed=seed)) for seed in seeds)
            ours = np.array([by_trials(study, problem_named(name)) for study in studies])
            curves.append(log_regret(ours, **scales[name]).mean(axis=0))
            bests = (np.array([steps[-1][1] for steps in runs[name]]) for runs in peers.values())
            finals.append([log_regret(best, **scales[name]).mean() for best in bests])
            print(f"{name:28} {10 ** curves[-1][-1]:.3f} |", *(f"{10**final:.3f}" for final in finals[-1]))
        curve = np.mean(curves, axis=0)
        print(f"{group}: regret at 25, 50 and 100 trials:", *(f"{10 ** curve[n - 1]:.4f}" for n in (25, 50, 100)))
        for peer, final in zip(peers, np.mean(finals, axis=0), strict=True):
            hits = np.flatnonzero(curve <= final)
            print(f"  {peer} ends at {10**final:.4f}, which takes us {hits[0] + 1 if len(hits) else 'over 100'} trials")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", choices=["random", *PEER_SEEDS])
    parser.add_argument("--sampler", default="AutoSampler")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if args.record:
        record(args.record)
    else:
        score(args.sampler, range(args.first_seed, args.first_seed + args.seeds))
