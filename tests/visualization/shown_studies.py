"""Real studies with everything that a plot must cope with."""

import math

import numpy as np
from support import random_study

import trimtab as tt

MARKUP = '<img src=x onerror="window.ran=1"></script><b>&amp; $x$ %{y}'


def network(trial):
    """Log axes, choices, a conditional parameter, failures and pruning."""
    rate = trial.suggest_float("rate", 1e-5, 1, log=True)
    optimiser = trial.suggest_categorical("optimiser", ["adam", "sgd", "rmsprop"])
    momentum = trial.suggest_float("momentum", 0, 1) if optimiser == "sgd" else 0.9
    layers = trial.suggest_int("layers", 1, 5)
    dropout = trial.suggest_float("dropout", 0, 0.5)
    if rate > 0.3:
        raise FloatingPointError("The loss diverged")
    final = 0.2 + 0.06 * (math.log10(rate) + 2.5) ** 2 + 0.3 * (momentum - 0.9) ** 2 + 0.4 / layers
    final += 0.15 * (optimiser == "rmsprop") + 0.01 * dropout
    for step in range(8):
        trial.report(final + 1 / (step + 1), step)
        if step == 3 and trial.number % 7 == 6:
            raise tt.TrialPruned
    trial.set_user_attr("size", layers * 1000)
    return {"loss": final, "accuracy": 1 - final / 3}


def network_study(n_trials=60, **options):
    study = random_study(**{"study_name": "network", "metric": "loss"} | options)
    study.optimize(network, n_trials, catch=FloatingPointError)
    return study


def trade_off_study(objectives=2, n_trials=60, **options):
    def objective(trial):
        width, x = trial.suggest_int("width", 8, 512, log=True), trial.suggest_float("x", 0, 1)
        trial.set_constraint("memory", width - 300)
        return [1 - 2 / width - (x - 0.3) ** 2, width / 10, x, (x - 0.5) ** 2][:objectives]

    study = random_study(directions=["maximize", "minimize", "minimize", "minimize"][:objectives], **options)
    study.optimize(objective, n_trials)
    return study


def markup_study(**options):
    """Every name and value looks like markup."""

    def objective(trial):
        choice = trial.suggest_categorical(MARKUP, [MARKUP, "2024-01-01", "1", 1, None, "<i>a</i>"])
        x = trial.suggest_float("<a href='x'>x</a>", 0, 1)
        trial.set_user_attr(MARKUP, MARKUP)
        if trial.number == 1:
            raise ValueError(MARKUP)
        return {"<i>loss</i>": x + (choice != MARKUP), MARKUP + "2": 1}

    study = random_study(study_name=MARKUP, metric="<i>loss</i>", **options)
    study.optimize(objective, 30, catch=ValueError)
    return study


def population_study(**options):
    def train(trial):
        rate, batch = trial.suggest_float("rate", 1e-3, 1, log=True), trial.suggest_categorical("batch", [16, 64, 256])
        loss = trial.load_checkpoint() or 1.0
        for step in trial.steps(24):
            loss *= 1 - 0.2 * np.exp(-((math.log10(rate) + step / 10) ** 2)) + 0.1 / batch
            trial.report(loss, step)
            trial.save_checkpoint(loss)
        return loss

    study = random_study(scheduler=tt.schedulers.PBT(population=6, interval=4), **options)
    study.optimize(train)
    return study
