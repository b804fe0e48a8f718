"""The search estimators beside scikit-learn's and Optuna.

    python benchmarks/estimators.py sharing     GridSearchCV on a text pipeline, and where nothing can be shared
    python benchmarks/estimators.py racing      the fits that SearchCV needs to match 60 trials of each peer
    python benchmarks/estimators.py record      record those peers, once

To take minutes, the reviews are cut to 2,000 rows, and the other data to 1,500 with a small LightGBM.
"""

import argparse
import itertools
import json
import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import stats
from sklearn import model_selection as reference
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from suite import RECORDED, SHARED

import trimtab as tt
from trimtab.sklearn import GridSearchCV, SearchCV

TREES = {"satimage": 30, "letter": 15, "wine_quality": 80}
ROWS = 1500
PEER_TRIALS, FOLDS = 60, 5
RECORDING = RECORDED / "estimators.json"
RANGES = {  # low, high, whether on a log scale
    "learning_rate": (0.02, 1.0, True),
    "num_leaves": (4, 64, True),
    "min_child_samples": (2, 100, True),
    "subsample": (0.4, 1.0, False),
    "colsample_bytree": (0.1, 1.0, False),
    "reg_alpha": (1e-3, 10.0, True),
    "reg_lambda": (1e-3, 100.0, True),
}


class Task(NamedTuple):
    model: Any
    x: np.ndarray
    y: np.ndarray
    held_out: tuple[np.ndarray, np.ndarray]
    settings: dict[str, Any]

    def held_out_score(self, fitted: Any) -> float:
        return float(get_scorer(self.settings["scoring"])(fitted, *self.held_out))


def task_for(name: str, seed: int) -> Task:
    """The seed chooses the rows and the folds, which every tuner shares."""
    table = pd.read_csv(SHARED / "data" / f"{name}.csv.gz")
    for column in table.select_dtypes(exclude="number"):
        table[column] = pd.factorize(table[column], sort=True)[0]
    y, x = table.pop("target").to_numpy(), table.to_numpy(float)
    is_regression = name == "wine_quality"
    x, x_out, y, y_out = reference.train_test_split(
        x, y, train_size=ROWS, test_size=4000, stratify=None if is_regression else y, random_state=seed
    )
    kind, folds = (LGBMRegressor, reference.KFold) if is_regression else (LGBMClassifier, reference.StratifiedKFold)
    model = kind(n_estimators=TREES[name], subsample_freq=1, max_bin=31, n_jobs=1, random_state=0, verbose=-1)
    scoring = "neg_mean_squared_error" if is_regression else "neg_log_loss"
    return Task(model, x, y, (x_out, y_out), {"scoring": scoring, "cv": folds(FOLDS, shuffle=True, random_state=seed)})


class LogInteger(NamedTuple):
    low: int
    high: int

    def rvs(self, random_state: Any) -> int:
        return round(stats.loguniform(self.low - 0.5, self.high + 0.5).rvs(random_state=random_state))


def randomized(task: Task, seed: int) -> tuple[float, Any]:
    def variable(low: Any, high: Any, log: bool) -> Any:
        if isinstance(low, int):
            return LogInteger(low, high)
        return stats.loguniform(low, high) if log else stats.uniform(low, high - low)

    space = {name: variable(*bounds) for name, bounds in RANGES.items()}
    search = reference.RandomizedSearchCV(task.model, space, n_iter=PEER_TRIALS, random_state=seed, **task.settings)
    search.fit(task.x, task.y)
    return search.best_score_, search.best_estimator_


def optuna_default(task: Task, seed: int) -> tuple[float, Any]:
    import optuna

    def objective(trial: Any) -> float:
        params = {
            name: (trial.suggest_int if isinstance(low, int) else trial.suggest_float)(name, low, high, log=log)
            for name, (low, high, log) in RANGES.items()
        }
        return reference.cross_val_score(clone(task.model).set_params(**params), task.x, task.y, **task.settings).mean()

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=seed))
    study.optimize(objective, n_trials=PEER_TRIALS)
    return study.best_value, clone(task.model).set_params(**study.best_params).fit(task.x, task.y)


PEERS = {"RandomizedSearchCV": (randomized, 5), "Optuna": (optuna_default, 3)}  # with the factor to beat it by


def record(seeds: range) -> bool:
    recorded: dict[str, dict[str, list[dict[str, float]]]] = {name: {peer: [] for peer in PEERS} for name in TREES}
    for name, (peer, (tune, _)), seed in itertools.product(TREES, PEERS.items(), seeds):
        task, began = task_for(name, seed), time.process_time()
        score, model = tune(task, seed)
        run = {"score": score, "seconds": time.process_time() - began, "held out": task.held_out_score(model)}
        recorded[name][peer].append({key: round(value, 5) for key, value in run.items()})
    RECORDING.write_text(json.dumps(recorded, separators=(",", ":")) + "\n")
    return True


class TimedSearchCV(SearchCV):
    """So that one run gives the time both with and without the ensemble."""

    def _select_ensemble(self, *arguments: Any) -> None:
        self.searched_at_ = time.process_time()
        super()._select_ensemble(*arguments)


def race(task: Task, seed: int) -> tuple[np.ndarray, dict[str, float]]:
    """The best score after each number of fits, and the figures of the whole search, which has 60 trials too."""
    space = {name: (tt.Int if isinstance(ends[0], int) else tt.Float)(*ends) for name, ends in RANGES.items()}
    settings = {"n_trials": PEER_TRIALS, "ensemble": True, "random_state": seed, "verbose": 0, **task.settings}
    search, began = TimedSearchCV(task.model, space, **settings), time.process_time()
    search.fit(task.x, task.y)
    ended = time.process_time()
    single = clone(task.model).set_params(**search.best_params_).fit(task.x, task.y)
    seconds = search.searched_at_ - began + time.process_time() - ended
    fits, means = search.cv_results_["n_folds"].cumsum(), search.cv_results_["mean_test_score"]
    curve = np.array([np.fmax.reduce(means[fits <= count], initial=-np.inf) for count in range(PEER_TRIALS * FOLDS)])
    return curve, {
        "fits": fits[-1],
        "score": search.best_score_,
        "seconds": seconds,
        "held out": task.held_out_score(single),
        "ensemble seconds": ended - began,
        "ensemble held out": task.held_out_score(search),
    }


def _means(runs: Sequence[dict[str, float]]) -> str:
    return ", ".join(f"{key} {np.mean([run[key] for run in runs]):.4f}" for key in runs[0])


def racing(seeds: range) -> bool:
    met = True
    for name, peers in json.loads(RECORDING.read_text()).items():
        curves, runs = zip(*(race(task_for(name, seed), seed) for seed in seeds), strict=True)
        curve = np.mean(curves, axis=0)
        print(f"{name}\n  SearchCV: {_means(runs)}")
        for peer, (_, factor) in PEERS.items():
            theirs, allowed = peers[peer][: len(seeds)], PEER_TRIALS * FOLDS // factor
            reached = np.flatnonzero(curve >= np.mean([run["score"] for run in theirs]))
            needed = reached[0] if len(reached) else math.inf
            print(f"  {peer}: {_means(theirs)}; matched in {needed} fits; ours at {allowed}: {curve[allowed]:.4f}")
            met &= needed <= allowed
    return met


def time_ratio(label: str, model: Any, grid: dict[str, Any], x: Any, y: Any, repeats: int) -> float:
    """scikit-learn's CPU time over ours, each the least of its runs, the refit included."""
    seconds, scores = {reference.GridSearchCV: math.inf, GridSearchCV: math.inf}, []
    for kind in list(seconds) * repeats:
        began = time.process_time()
        results = kind(model, grid, cv=3).fit(x, y).cv_results_
        seconds[kind] = min(seconds[kind], time.process_time() - began)
        scores.append([results[f"split{fold}_test_score"].tolist() for fold in range(3)])
    assert all(own == scores[0] for own in scores), "the scores differ"
    theirs, ours = seconds.values()
    print(f"{label}: scikit-learn {theirs:.2f} s, trimtab {ours:.2f} s, {theirs / ours:.2f}x, identical scores")
    return theirs / ours


def sharing(_: range) -> bool:
    reviews = pd.read_csv(SHARED / "data" / "reviews.csv.gz").sample(2000, random_state=0)
    model = Pipeline([("words", TfidfVectorizer()), ("forest", RandomForestClassifier(random_state=0))])
    grid = {
        "words__ngram_range": [(1, 1), (1, 2)],
        "words__max_features": [1000, 5000],
        "forest__max_depth": [10, 30],
        "forest__n_estimators": [25, 50, 75, 100],
    }
    shared = time_ratio("Text pipeline", model, grid, reviews["text"], reviews["target"], repeats=1)
    task = task_for("satimage", 0)
    tiny_grid = {"max_depth": list(range(1, 11)), "min_samples_leaf": list(range(1, 11))}
    unshared = [
        time_ratio("SVC", SVC(), {"C": [1, 10, 100], "gamma": [1e-5, 1e-4]}, task.x, task.y, repeats=7),
        time_ratio("Tiny fits", DecisionTreeClassifier(random_state=0), tiny_grid, task.x[:60], task.y[:60], repeats=7),
    ]
    return shared >= 2.5 and min(unshared) >= 1 / 1.05


if __name__ == "__main__":
    commands = {command.__name__: command for command in (sharing, racing, record)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=commands)
    parser.add_argument("--seeds", type=int, default=5)
    args = parser.parse_args()
    raise SystemExit(not commands[args.command](range(args.seeds)))
