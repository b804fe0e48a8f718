"""Draws the README's chart: regret by trial on the suite, beside the peers' recorded curves.

python benchmarks/chart.py
"""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from suite import SHARED, by_trials, load, log_regret

import trimtab

PEERS = {"random": "Random", "hyperopt": "Hyperopt", "smac": "SMAC", "optuna-tpe": "Optuna", "optuna-gp": "Optuna's GP"}

if __name__ == "__main__":
    trimtab.logging.set_verbosity(trimtab.logging.ERROR)
    problems = {n: e for n, e in json.loads((SHARED / "suite/baselines.json").read_text()).items() if "trials" in e}
    curves = {label: [entry["trials"][peer]["curve"] for entry in problems.values()] for peer, label in PEERS.items()}
    curves["trimtab"] = [
        log_regret(by_trials(trimtab.create_study(seed=seed), load(name)), entry["floor"], entry["median"])
        for name, entry in problems.items()
        for seed in range(10)
    ]
    figure, axes = plt.subplots(figsize=(7, 3.2), layout="constrained")
    for label, runs in curves.items():
        regret = 10 ** np.mean(runs, axis=0)
        axes.plot(range(1, len(regret) + 1), regret, label=label, linewidth=3 if label == "trimtab" else 1.3)
    axes.set(xlabel="Trials", ylabel="Regret (lower is better)", yscale="log", xlim=(1, 100))
    axes.set_yticks([0.01, 0.03, 0.1, 0.3, 1], ["0.01", "0.03", "0.1", "0.3", "1"])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(Path(__file__).parents[1] / "docs/images/regret.png", dpi=110)
