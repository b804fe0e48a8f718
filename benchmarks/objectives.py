"""Several objectives, and constraints: the trials needed to reach the 100-trial result of Optuna's default.

    python benchmarks/objectives.py                       score the default sampler
    python benchmarks/objectives.py --sampler TPESampler
    python benchmarks/objectives.py --record              record Optuna, once

A result is the mean hypervolume of the feasible trials, up to a fixed reference. With one objective that
is the distance from the reference to the best feasible value. The optima of the ZDT and DTLZ problems are
moved from the edge and the centre of the range to places in between.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from functions import optimum
from suite import RECORDED, table

import trimtab
from trimtab.numerics.pareto import hypervolume

RECORDING = RECORDED / "objectives.json"
Result = tuple[list[float], list[float]]


class Case(NamedTuple):
    evaluate: Callable[[Any], Result]
    """Takes a trial, and gives its losses and its constraints."""
    reference: tuple[float, ...]


def floats(trial: Any, count: int) -> np.ndarray:
    return np.array([trial.suggest_float(f"x{i}", 0, 1) for i in range(count)])


def zdt(shape: Callable[[float, float], float]) -> Case:
    def evaluate(trial: Any) -> Result:
        x = floats(trial, 6)
        g = 1 + 9 * np.mean(np.abs(x[1:] - optimum("zdt", 5)))
        return [x[0], g * shape(x[0], x[0] / g)], []

    return Case(evaluate, (1.1, 4.0))


def dtlz2(trial: Any) -> Result:
    x = floats(trial, 7)
    radius, (a, b) = 1 + np.sum((x[2:] - optimum("dtlz", 5)) ** 2), x[:2] * np.pi / 2
    return [radius * np.cos(a) * np.cos(b), radius * np.cos(a) * np.sin(b), radius * np.sin(a)], []


def dtlz7(trial: Any) -> Result:
    x = floats(trial, 6)
    g = 2 + 9 * np.mean(np.abs(x[2:] - optimum("dtlz", 4)))
    return [x[0], x[1], g * (3 - np.sum(x[:2] / g * (1 + np.sin(3 * np.pi * x[:2]))))], []


def constrained_dtlz2(trial: Any) -> Result:
    """Only the corners and the middle of the front are feasible."""
    f = np.array(dtlz2(trial)[0])
    return f.tolist(), [min(np.sum((f - centre) ** 2) for centre in [*np.eye(3), np.full(3, 3**-0.5)]) - 0.4**2]


@cache
def architectures(task: str, column: str) -> tuple[list[str], dict[tuple[str, ...], float]]:
    return table("nasbench201", task, column)


def error_and_size(trial: Any, task: str) -> list[float]:
    (names, negated_accuracy), (_, negated_size) = (
        architectures(task, c) for c in ("test_accuracy", "params_millions")
    )
    operations = ["avg_pool_3x3", "none", "nor_conv_1x1", "nor_conv_3x3", "skip_connect"]
    key = tuple(trial.suggest_categorical(name, operations) for name in names)
    return [100 + negated_accuracy[key], -negated_size[key]]


def small_network(trial: Any) -> Result:
    error, size = error_and_size(trial, "cifar100")
    return [error], [size - 0.4]


def wavy_limit(trial: Any) -> Result:
    a, b = floats(trial, 2)
    return [a + b], [1.5 - a - 2 * b - 0.5 * np.sin(2 * np.pi * (a * a - 2 * b)), a * a + b * b - 1.5]


def small_feasible_ball(trial: Any) -> Result:
    x = floats(trial, 6)
    return [float(np.sum((x - optimum("goal", 6)) ** 2))], [float(np.sum((x - optimum("ball", 6)) ** 2)) - 0.25]


CASES = {
    "ZDT1": zdt(lambda _, ratio: 1 - ratio**0.5),
    "ZDT2": zdt(lambda _, ratio: 1 - ratio**2),
    "ZDT3": zdt(lambda first, ratio: 1 - ratio**0.5 - ratio * np.sin(10 * np.pi * first)),
    "DTLZ2": Case(dtlz2, (1.5, 1.5, 1.5)),
    "DTLZ7": Case(dtlz7, (1.1, 1.1, 12.0)),
    "NAS-Bench-201 cifar10": Case(lambda trial: (error_and_size(trial, "cifar10"), []), (15.0, 1.6)),
    "NAS-Bench-201 cifar100": Case(lambda trial: (error_and_size(trial, "cifar100"), []), (45.0, 1.6)),
    "constrained DTLZ2": Case(constrained_dtlz2, (1.5, 1.5, 1.5)),
    "network under a size limit": Case(small_network, (45.0,)),
    "two wavy limits": Case(wavy_limit, (2.0,)),
    "small feasible ball": Case(small_feasible_ball, (3.0,)),
}


def volumes(study: Any, case: Case, n_trials: int) -> list[float]:
    feasible, curve = [np.array(case.reference)], []

    def objective(trial: Any) -> list[float]:
        losses, constraints = case.evaluate(trial)
        for index, value in enumerate(constraints):
            trial.set_constraint(str(index), value)
        if all(value <= 0 for value in constraints):
            feasible.append(np.array(losses))
        return losses

    for _ in range(n_trials // 5):
        study.optimize(objective, n_trials=5)
        curve.append(hypervolume(np.array(feasible), feasible[0]))
    return curve


def mean_curve(library: Any, new_sampler: Callable[[int], Any], case: Case, seeds: int, n_trials: int) -> np.ndarray:
    """After every fifth trial."""
    library.logging.set_verbosity(library.logging.ERROR)
    directions = ["minimize"] * len(case.reference)
    studies = (library.create_study(directions=directions, sampler=new_sampler(seed)) for seed in range(seeds))
    return np.mean([volumes(study, case, n_trials) for study in studies], axis=0)


def record() -> None:
    import optuna

    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    recorded = {}
    for name, case in CASES.items():
        default = type(optuna.create_study(directions=["minimize"] * len(case.reference)).sampler)
        curve = mean_curve(optuna, lambda seed, kind=default: kind(seed=seed), case, 10, 100)
        recorded[name] = {"sampler": default.__name__, "volumes": curve.round(4).tolist()}
    RECORDING.write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


def score(sampler: str, seeds: int, n_trials: int) -> bool:
    needed = []
    for name, peer in json.loads(RECORDING.read_text()).items():
        ours = mean_curve(trimtab, lambda s: getattr(trimtab.samplers, sampler)(seed=s), CASES[name], seeds, n_trials)
        hits = np.flatnonzero(ours >= peer["volumes"][-1])
        needed.append(5 * (hits[0] + 1) if len(hits) else np.inf)
        print(
            f"{name:28} trimtab at {n_trials}: {ours[-1]:8.3f}   Optuna's {peer['sampler']} at 100: "
            f"{peer['volumes'][-1]:8.3f}   reached in {needed[-1]}"
        )
    return max(needed) <= 50


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--sampler", default="AutoSampler")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--trials", type=int, default=50)
    args = parser.parse_args()
    if args.record:
        record()
    else:
        raise SystemExit(not score(args.sampler, args.seeds, args.trials))
