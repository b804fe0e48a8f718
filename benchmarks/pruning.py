"""The default pruner against no pruning, with the default sampler and the same budget of 1,040 epochs.

    python benchmarks/pruning.py [GROUP ...] [--seeds 6] [--first-seed 0]

Regret is the suite's. The groups:

    suite      the suite's four lcbench tasks
    other      eight other lcbench tasks
    noisy      those eight, with noise on every report
    crossing   those eight, where the better a trial ends, the worse it starts
    reversed   bowls whose early order is the exact opposite of the final one
    boosting   LightGBM on a grid, where a low learning rate lags and then wins
"""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from quality import GROUPS, read
from suite import SHARED, Param, Problem, load, log_regret

import trimtab as tt

from score import EPOCH_STRIDE, EPOCHS, by_epochs  # isort: skip

SHARES = np.arange(1, 53) / 52
Task = tuple[Problem, float, float]
"""With its best known loss, and the median of random points."""


def lcbench(scales: dict[str, dict[str, float]], names: list[str]) -> Iterator[Task]:
    return ((load(name), scales[name]["floor"], scales[name]["median"]) for name in names if "lcbench" in name)


def suite(seed: int) -> Iterator[Task]:
    scales = json.loads((SHARED / "suite" / "baselines.json").read_text())
    return lcbench(scales, list(scales))


def other(seed: int) -> Iterator[Task]:
    return lcbench(read("random"), GROUPS["other tasks"])


def bent(task: Task, bend: Callable[[np.ndarray, float, float], np.ndarray]) -> Task:
    problem, floor, median = task
    return replace(problem, curve=lambda c: bend(np.array(problem.curve(c)), floor, median).tolist()), floor, median


def noisy(seed: int) -> Iterator[Task]:
    rng = np.random.default_rng(seed)

    def bend(curve: np.ndarray, floor: float, median: float) -> np.ndarray:
        return curve + (SHARES < 1) * rng.normal(size=len(curve)) * (0.05 * (median - floor) + 0.1 * (curve - floor))

    return (bent(task, bend) for task in other(seed))


def crossing(seed: int) -> Iterator[Task]:
    def bend(curve: np.ndarray, floor: float, median: float) -> np.ndarray:
        return curve + 1.5 * max(median - curve[-1], 0) * (1 - SHARES) ** 2

    return (bent(task, bend) for task in other(seed))


def bowl(rng: np.random.Generator) -> Task:
    centre, weights = rng.uniform(0.1, 0.9, 4), rng.uniform(1, 4, 4)

    def depth(x: np.ndarray) -> np.ndarray:
        return 1 - np.exp(-((x - centre) ** 2) @ weights)

    def curve(config: dict[str, float]) -> list[float]:
        final = depth(np.array(list(config.values())))
        return (final + 2 * (1 - final) * (1 - SHARES)).tolist()

    problem = Problem("bowl", tuple(Param(name, 0, 1) for name in "abcd"), lambda config: curve(config)[-1], curve)
    return problem, 0.0, float(np.median(depth(rng.random((1000, 4)))))


def reversed_bowls(seed: int) -> Iterator[Task]:
    return (bowl(np.random.default_rng([seed, index])) for index in range(8))


@cache
def boosting_curves() -> np.ndarray:
    """The validation error of every third round, by learning rate, leaves, leaf size and share of features."""
    import lightgbm
    import pandas as pd

    data = pd.read_csv(SHARED / "data" / "wine_quality.csv.gz").sample(2400, random_state=0).select_dtypes("number")
    x, y = data.drop(columns="target").to_numpy(), data["target"].to_numpy()
    grid = {
        "learning_rate": 10 ** (-2 + 0.3 * np.arange(7)),
        "num_leaves": [3, 6, 14, 32],
        "min_data_in_leaf": [2, 8, 30, 100],
        "feature_fraction": [0.25, 0.5, 1],
    }
    curves = []
    for values in itertools.product(*grid.values()):
        settings = dict(zip(grid, values, strict=True), max_bin=31, verbose=-1, num_threads=1)
        train, log = lightgbm.Dataset(x[:1200], y[:1200]), {}
        held_out = lightgbm.Dataset(x[1200:], y[1200:], reference=train)
        lightgbm.train(settings, train, 3 * len(SHARES), [held_out], callbacks=[lightgbm.record_evaluation(log)])
        curves.append(log["valid_0"]["l2"][2::3])
    return np.reshape(curves, [*map(len, grid.values()), -1])


def part_of_the_grid(rng: np.random.Generator) -> Task:
    """Trimmed at random, so that searches do not all start at one point."""
    whole = boosting_curves()
    table = whole[tuple(slice(rng.integers(n // 4 + 1), n - rng.integers(n // 4 + 1)) for n in whole.shape[:-1])]
    params = tuple(Param(name, 0, n - 1, integer=True) for name, n in zip("abcd", table.shape, strict=False))

    def curve(config: dict[str, int]) -> list[float]:
        return table[tuple(config.values())].tolist()

    finals = table[..., -1]
    return Problem("boosting", params, lambda config: curve(config)[-1], curve), finals.min(), np.median(finals)


def boosting(seed: int) -> Iterator[Task]:
    return (part_of_the_grid(np.random.default_rng([seed, index])) for index in range(4))


TASKS = {
    "suite": suite,
    "other": other,
    "noisy": noisy,
    "crossing": crossing,
    "reversed": reversed_bowls,
    "boosting": boosting,
}


def measure(group: str, seeds: range) -> None:
    regrets: dict[bool, list[np.ndarray]] = {True: [], False: []}
    trials = []
    for seed, prunes in itertools.product(seeds, regrets):
        for problem, floor, median in TASKS[group](seed):
            study = tt.create_study(seed=seed, pruner=None if prunes else tt.pruners.NopPruner())
            best = by_epochs(study, problem, tt.TrialPruned)
            best = np.pad(best, (0, EPOCHS // EPOCH_STRIDE - len(best)), mode="edge")  # a grid may run out first
            regrets[prunes].append(log_regret(best, floor, median))
            trials += [len(study.trials)] * prunes
    pruned, whole = np.mean(regrets[True], axis=0), np.mean(regrets[False], axis=0)
    gains = np.log(10) * (np.array(regrets[True]) - regrets[False])[:, -1]
    hits = np.flatnonzero(pruned <= whole[-1] + 1e-9)
    print(
        f"{group:9} regret {10 ** pruned[-1]:.3f} against {10 ** whole[-1]:.3f}"
        f" (log ratio {gains.mean():+.2f} ± {gains.std(ddof=1) / len(gains) ** 0.5:.2f}),"
        f" matched after {(hits[0] + 1) * EPOCH_STRIDE if len(hits) else 'over 1040'} epochs,"
        f" {np.mean(trials):.0f} trials against 20",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="*", default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    tt.logging.set_verbosity(tt.logging.ERROR)
    for name in args.groups:
        measure(name, range(args.first_seed, args.first_seed + args.seeds))
