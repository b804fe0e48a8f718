"""LightGBM on real data: our best after 30 trials beside that of Optuna's default after 60.

    python benchmarks/live.py               score the default sampler on seeds 0 to 9
    python benchmarks/live.py --all-seeds   on every seed that was recorded
    python benchmarks/live.py --record      record Optuna, once

To stay under 15 minutes each data set is cut to 3,000 rows: 2,000 to fit and 1,000 to score.
"""

import argparse
import json
from collections.abc import Callable
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from suite import RECORDED, SHARED

TASKS = {
    "wine_quality": {"objective": "regression", "metric": "l2"},
    "satimage": {"objective": "multiclass", "num_class": 6, "metric": "multi_logloss"},
}
RECORDING = RECORDED / "live.json"
RECORDED_SEEDS = {"wine_quality": 40, "satimage": 10}  # ten cannot tell the tuners apart on the first


def objective_for(task: str) -> Callable[[Any], float]:
    table = pd.read_csv(SHARED / "data" / f"{task}.csv.gz").sample(3000, random_state=0)
    for column in table.select_dtypes(exclude="number"):
        table[column] = pd.factorize(table[column], sort=True)[0]
    y, x = table.pop("target").to_numpy(), table.to_numpy(float)

    def objective(trial: Any) -> float:
        params = {
            "learning_rate": trial.suggest_float("learning_rate", 0.005, 0.5, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 4, 256, log=True),
            "max_depth": trial.suggest_int("max_depth", 2, 16),
            "min_child_samples": trial.suggest_int("min_child_samples", 2, 200, log=True),
            "subsample": trial.suggest_float("subsample", 0.3, 1.0),
            "colsample_bytree": trial.suggest_float("colsample_bytree", 0.1, 1.0),
            "reg_alpha": trial.suggest_float("reg_alpha", 1e-4, 100, log=True),
            "reg_lambda": trial.suggest_float("reg_lambda", 1e-4, 100, log=True),
            "extra_trees": trial.suggest_categorical("extra_trees", [False, True]),
        }
        fixed = {"subsample_freq": 1, "max_bin": 63, "num_threads": 1, "seed": 0, "verbose": -1, **TASKS[task]}
        model = lightgbm.train(
            params | fixed,
            lightgbm.Dataset(x[:2000], y[:2000]),
            num_boost_round=200,
            valid_sets=[lightgbm.Dataset(x[2000:], y[2000:])],
            callbacks=[lightgbm.early_stopping(15, verbose=False)],
        )
        return float(model.best_score["valid_0"][TASKS[task]["metric"]])

    return objective


def best_so_far(new_study: Callable[[int], Any], task: str, seeds: range, n_trials: int) -> np.ndarray:
    objective, runs = objective_for(task), []
    for seed in seeds:
        study = new_study(seed)
        study.optimize(objective, n_trials=n_trials)
        runs.append(np.minimum.accumulate([trial.value for trial in study.trials]))
    return np.array(runs)


def record() -> None:
    import optuna

    def new_study(seed: int) -> Any:
        return optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    curves = {task: best_so_far(new_study, task, range(RECORDED_SEEDS[task]), 60).round(5).tolist() for task in TASKS}
    RECORDING.write_text(json.dumps(curves, separators=(",", ":")) + "\n")


def mean_and_error(values: np.ndarray) -> str:
    return f"{values.mean():.4f} ± {values.std(ddof=1) / np.sqrt(len(values)):.4f}"


def score(all_seeds: bool) -> bool:
    import trimtab

    trimtab.logging.set_verbosity(trimtab.logging.ERROR)
    met = True
    for task, recorded in json.loads(RECORDING.read_text()).items():
        peer = np.array(recorded if all_seeds else recorded[:10])
        ours = best_so_far(lambda seed: trimtab.create_study(seed=seed), task, range(len(peer)), 30)
        print(
            f"{task:13} {len(peer)} seeds, trimtab at 30: {mean_and_error(ours[:, 29])}",
            f"Optuna at 30: {mean_and_error(peer[:, 29])}",
            f"at 60: {mean_and_error(peer[:, 59])}",
            sep="   ",
        )
        met &= ours[:, 29].mean() <= peer[:, 59].mean()
    return met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--all-seeds", action="store_true")
    args = parser.parse_args()
    if args.record:
        record()
    else:
        raise SystemExit(not score(args.all_seeds))
