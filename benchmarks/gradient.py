"""GradientSampler after 20 trials against the default sampler after 200, with one penalty for each of 100 features.

    python benchmarks/gradient.py --seeds 3

Each seed draws new data, in which 15 features matter. The test loss is that of the best trial, on rows that
neither the fit nor the search saw. Exits 1 unless the validation loss is lower on every seed.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import trimtab as tt
from trimtab import gradients

NAMES = [f"penalty_{feature}" for feature in range(100)]
Rows = tuple[np.ndarray, np.ndarray]


def data(model: str, seed: int) -> list[Rows]:
    """Training, validation and test rows."""
    rng = np.random.default_rng(seed)
    truth = rng.standard_normal(len(NAMES)) * (np.arange(len(NAMES)) < 15)
    parts = []
    for rows in (200, 1000, 5000):
        x = rng.standard_normal((rows, len(NAMES)))
        y = x @ truth + 2 * rng.standard_normal(rows)
        parts.append((x, y if model == "ridge" else y > 0))
    return parts


def search(model: Callable[..., gradients.Fit], parts: list[Rows], trials: int, **options: Any) -> tuple[float, ...]:
    """The validation loss, the test loss and the CPU seconds."""
    (train, valid, test), started = parts, time.process_time()

    def objective(trial: tt.Trial) -> float:
        fit = model(*train, *valid, [trial.suggest_float(name, 1e-2, 1e4, log=True) for name in NAMES])
        trial.set_gradient(dict(zip(NAMES, fit.gradient, strict=True)))
        return fit.loss

    study = tt.create_study(**options)
    study.optimize(objective, n_trials=trials)
    seconds, best = time.process_time() - started, study.best_params
    return study.best_value, model(*train, *test, [best[name] for name in NAMES]).loss, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = range(parser.parse_args().seeds)
    tt.logging.set_verbosity(tt.logging.ERROR)
    always_wins = True
    for name in ("ridge", "logistic"):
        model, sampler = getattr(gradients, name), tt.samplers.GradientSampler()
        descent = np.array([search(model, data(name, seed), 20, seed=seed, sampler=sampler) for seed in seeds])
        default = np.array([search(model, data(name, seed), 200, seed=seed) for seed in seeds])
        for label, runs in (("GradientSampler, 20 trials", descent), ("default, 200 trials", default)):
            print("{:9} {:27} validation {:.4f}  test {:.4f}  {:.1f} CPU s".format(name, label, *runs.mean(axis=0)))
        wins = descent[:, 0] < default[:, 0]
        print(f"{name:9} descent is ahead on {wins.sum()} of {len(wins)} seeds")
        always_wins &= wins.all()
    raise SystemExit(not always_wins)


if __name__ == "__main__":
    main()
