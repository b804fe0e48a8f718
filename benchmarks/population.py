"""PBT and PB2 against random search with the same steps, where the best learning rate falls during training.

    python benchmarks/population.py [quadratic mixed drift network] [--seeds N] [--first-seed 0] [--data FILE]

Settings are the defaults, unless named. Figures are geometric means over seeds, with their standard errors.
"""

import argparse
import math
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from suite import SHARED

import trimtab as tt

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import tune_while_training as example

STEPS, INTERVAL = 100, 5
NETWORK_EPOCHS, NETWORK_INTERVAL = 40, 2
CURVATURES = np.geomspace(0.05, 1.0, 50)


def stepping(trial: Any, state: Any, advance: Callable[[Any, int], tuple[Any, float]]) -> float:
    if (saved := trial.load_checkpoint()) is not None:
        state = saved
    for step in trial.steps(STEPS):
        state, loss = advance(state, step)
        if (step + 1) % INTERVAL == 0:
            trial.report(loss, step)
            trial.save_checkpoint(state)
    return loss


def descent(trial: Any, rate: float, noise: float) -> float:
    """SGD on a quadratic with noisy gradients: a high rate gets there fast, and only a low one settles."""

    def advance(weights: np.ndarray, step: int) -> tuple[np.ndarray, float]:
        for error in np.random.default_rng([trial.seed, step]).standard_normal((5, len(weights))):
            weights = weights - rate * (CURVATURES * weights + noise * CURVATURES**0.5 * error)
        return weights, CURVATURES @ weights**2 / 2

    return stepping(trial, np.full(len(CURVATURES), 10.0), advance)


def quadratic(trial: Any) -> float:
    return descent(trial, trial.suggest_float("rate", 1e-4, 1.0, log=True), 0.3)


def mixed(trial: Any) -> float:
    """The same with a whole number and a choice that set the noise, and a parameter that does nothing."""
    rate, layers = trial.suggest_float("rate", 1e-4, 1.0, log=True), trial.suggest_int("layers", 1, 8)
    kind = trial.suggest_categorical("kind", ["a", "b", "c"])
    trial.suggest_float("idle", 0, 1)
    return descent(trial, rate, 0.3 * (1 + (layers - 6) ** 2 / 25) * {"a": 1.3, "b": 1.0, "c": 1.6}[kind])


def drift(trial: Any) -> float:
    """A step lowers the loss the more, the nearer the rate is to a best one that falls from 0.3 to 0.0003."""
    rate = trial.suggest_float("rate", 1e-5, 1.0, log=True)

    def advance(loss: float, step: int) -> tuple[float, float]:
        loss *= 1 - 0.05 * math.exp(-(math.log10(rate / 0.3 * 1000 ** (step / STEPS)) ** 2))
        return loss, loss

    return stepping(trial, 1.0, advance)


def methods(interval: int, fixed: list[str]) -> dict[str, Callable[[Any, int], tt.Study]]:
    def search(objective: Any, seed: int, trials: int | None = None, **method: Any) -> tt.Study:
        study = tt.create_study(seed=seed, **method)
        study.optimize(objective, trials)
        return study

    random = {"sampler": tt.samplers.RandomSampler(), "pruner": tt.pruners.NopPruner()}
    return {
        "Random, 8 trials": partial(search, trials=8, **random),
        "PBT, 8 members": partial(search, scheduler=tt.schedulers.PBT(8, interval, fixed=fixed)),
        "PBT, 8, half replaced": partial(search, scheduler=tt.schedulers.PBT(8, interval, quantile=0.5, fixed=fixed)),
        "PBT, 4 members": partial(search, scheduler=tt.schedulers.PBT(4, interval, fixed=fixed)),
        "PB2, 4 members": partial(search, scheduler=tt.schedulers.PB2(4, interval, fixed=fixed)),
    }


def described(losses: list[float]) -> str:
    logs = np.log(losses)
    return f"{np.exp(logs.mean()):.4g} ± {logs.std(ddof=1) / len(logs) ** 0.5:.1%}"


def main(tasks: list[str], seeds: int | None, first_seed: int, data: str) -> None:
    for task in tasks:
        if task == "network":
            train, valid, test = example.load(data)
            objective, ways = (
                example.objective_on(train, valid, NETWORK_EPOCHS, []),
                methods(NETWORK_INTERVAL, ["width"]),
            )
        else:
            objective, ways = {"quadratic": quadratic, "mixed": mixed, "drift": drift}[task], methods(INTERVAL, [])
        print(task)
        baseline, count = None, seeds or (8 if task == "network" else 60)
        for name, search in ways.items():
            studies = [search(objective, seed) for seed in range(first_seed, first_seed + count)]
            losses = [study.best_value for study in studies]
            baseline = baseline or np.exp(np.log(losses).mean())
            line = f"  {name:22} {described(losses):20} {np.exp(np.log(losses).mean()) / baseline:.2f} of random's"
            if task == "network":
                line += f"; test {described([study.best_checkpoint().loss(*test) for study in studies])}"
            print(line, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="*", default=["quadratic", "mixed", "drift", "network"])
    parser.add_argument("--seeds", type=int, help="60 by default, and 8 for the network")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--data", default=str(SHARED / "data" / "satimage.csv.gz"))
    tt.logging.set_verbosity(tt.logging.ERROR)
    main(**vars(parser.parse_args()))
