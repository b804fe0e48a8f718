"""Regret on each awkward kind of problem, beside Optuna's TPE (its default) and its CMA-ES.

    python benchmarks/kinds.py [--trials 100 | 1000] [--sampler NAME] [--seeds N] [--first-seed 0]
    python benchmarks/kinds.py --record [--trials 100 | 1000]

Regret is the suite's, but after 1,000 trials 0.001 is added and not 0.01, which most runs would reach.
Under noise, it is that of the true loss at the point that looked best.
"""

import argparse
import json
import warnings
from typing import Any

import numpy as np
from awkward import KINDS, Case
from quality import landscape, read
from suite import RECORDED

import trimtab

PEERS = "TPESampler", "CmaEsSampler"
SEEDS = {100: 8, 1000: 1}
NEGLIGIBLE = {100: 0.01, 1000: 0.001}
CASES = {case.problem.name: case for cases in KINDS.values() for case in cases}


def true_losses(study: Any, case: Case, scale: dict[str, float], trials: int, seed: int) -> np.ndarray:
    """After each trial, of the point that looks best."""
    rng, true, seen = np.random.default_rng(seed), [], []

    def objective(trial: Any) -> float:
        true.append(case.problem.objective(trial))
        seen.append(true[-1] + (case.noise(rng) * (scale["median"] - scale["floor"]) if case.noise else 0.0))
        return seen[-1]

    study.optimize(objective, n_trials=trials)
    is_record = np.array(seen) == np.minimum.accumulate(seen)
    return np.array(true)[np.maximum.accumulate(is_record * np.arange(len(seen)))]


def log_regrets(losses: Any, scale: dict[str, float], trials: int) -> np.ndarray:
    shares = (np.asarray(losses) - scale["floor"]) / (scale["median"] - scale["floor"])
    return np.log10(np.clip(shares, 0, 1) + NEGLIGIBLE[trials])


def record(trials: int) -> None:
    """Adds what the recording lacks."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    path = RECORDED / "kinds.json"
    recorded = read("kinds") if path.exists() else {}
    for seed in range(SEEDS[trials]):
        for name, case in CASES.items():
            if name not in recorded:
                scale = landscape(case.problem) | ({} if case.floor is None else {"floor": case.floor})
                recorded[name] = scale
            for peer in PEERS:
                if len(finals := recorded[name].setdefault(f"{peer} {trials}", [])) == seed:
                    options = {"warn_independent_sampling": False} if peer == "CmaEsSampler" else {}
                    study = optuna.create_study(sampler=getattr(optuna.samplers, peer)(seed=seed, **options))
                    finals.append(float(f"{true_losses(study, case, recorded[name], trials, seed)[-1]:.6g}"))
            path.write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


def score(sampler: str, trials: int, seeds: range) -> None:
    trimtab.logging.set_verbosity(trimtab.logging.ERROR)
    recorded = read("kinds")

    def finals(name: str) -> list[float]:
        scale, make = recorded[name], getattr(trimtab.samplers, sampler)
        ours = [
            true_losses(trimtab.create_study(sampler=make(seed=s)), CASES[name], scale, trials, s)[-1] for s in seeds
        ]
        return [log_regrets(runs, scale, trials).mean() for runs in (ours, *(scale[f"{p} {trials}"] for p in PEERS))]

    def show(label: str, rows: list[list[float]]) -> None:
        print(f"{label:50}", *(f"{regret:.4f}" for regret in 10 ** np.mean(rows, axis=0)), flush=True)

    print(f"{'':50} ours   TPE    CMA-ES")
    everything = []
    for kind, cases in KINDS.items():
        for case in cases:
            everything.append(finals(case.problem.name))
            show(f"  {case.problem.name}", everything[-1:])
        show(kind, everything[-len(cases) :])
    show("all", everything)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--trials", type=int, choices=list(SEEDS), default=100)
    parser.add_argument("--sampler", default="AutoSampler")
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    if args.record:
        record(args.trials)
    else:
        score(args.sampler, args.trials, range(args.first_seed, args.first_seed + (args.seeds or SEEDS[args.trials])))
