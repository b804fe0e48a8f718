"""Tunes a small network while it trains: one training loop under every scheduler, on one budget of epochs.

    python examples/tune_while_training.py [data.csv] [--epochs 40] [--seed 0]

The CSV file has a header, numbers in its columns, and the class in the last. Without one it uses scikit-learn's
digits. Reading a file needs pandas.
"""

import argparse
from collections.abc import Callable

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import trimtab as tt

Rows = tuple[np.ndarray, np.ndarray]
BATCH, POPULATION = 32, 8


def load(path: str | None) -> list[Rows]:
    """Training, validation and test rows."""
    if path is None:
        x, y = load_digits(return_X_y=True)
    else:
        import pandas as pd

        table = pd.read_csv(path)
        x, y = table.iloc[:, :-1].to_numpy(float), pd.factorize(table.iloc[:, -1])[0]
    x, x_rest, y, y_rest = train_test_split(x, y, test_size=0.5, stratify=y, random_state=0)
    x_valid, x_test, y_valid, y_test = train_test_split(x_rest, y_rest, test_size=0.5, random_state=0)
    scale = StandardScaler().fit(x).transform
    return [(scale(x), y), (scale(x_valid), y_valid), (scale(x_test), y_test)]


class Network:
    """One hidden layer, trained by SGD with momentum."""

    def __init__(self, inputs: int, width: int, classes: int, rng: np.random.Generator) -> None:
        first, second = rng.normal(0, inputs**-0.5, (inputs, width)), rng.normal(0, width**-0.5, (width, classes))
        self.weights = [first, np.zeros(width), second, np.zeros(classes)]
        self.speeds = [np.zeros_like(weights) for weights in self.weights]

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = np.tanh(x @ self.weights[0] + self.weights[1])
        return hidden, hidden @ self.weights[2] + self.weights[3]

    def loss(self, x: np.ndarray, y: np.ndarray) -> float:
        return -log_softmax(self.forward(x)[1], axis=1)[np.arange(len(y)), y].mean()

    def train(self, x: np.ndarray, y: np.ndarray, rng: np.random.Generator, rate: float, decay: float) -> None:
        for batch in np.array_split(rng.permutation(len(y)), max(len(y) // BATCH, 1)):
            hidden, scores = self.forward(x[batch])
            errors = (softmax(scores, axis=1) - np.eye(scores.shape[1])[y[batch]]) / len(batch)
            back = errors @ self.weights[2].T * (1 - hidden**2)
            slopes = [x[batch].T @ back, back.sum(axis=0), hidden.T @ errors, errors.sum(axis=0)]
            for weights, speed, slope in zip(self.weights, self.speeds, slopes, strict=True):
                speed[:] = 0.9 * speed + slope + decay * weights
                weights -= rate * speed


def objective_on(train: Rows, valid: Rows, epochs: int, trained: list[int]) -> Callable[[tt.Trial], float]:
    def objective(trial: tt.Trial) -> float:
        width = trial.suggest_categorical("width", [32, 64])
        rate = trial.suggest_float("rate", 1e-4, 1.0, log=True)
        decay = trial.suggest_float("decay", 1e-6, 1e-2, log=True)
        start = np.random.default_rng(trial.seed)
        network = trial.load_checkpoint() or Network(train[0].shape[1], width, train[1].max() + 1, start)
        for epoch in trial.steps(epochs):
            network.train(*train, np.random.default_rng([trial.seed, epoch]), rate, decay)
            trained.append(epoch)
            loss = network.loss(*valid)
            trial.report(loss, epoch)
            trial.save_checkpoint(network)
        return loss

    return objective


def tune(data: list[Rows], epochs: int, seed: int, **method: object) -> tuple[tt.Study, int]:
    """A study that has trained about as many epochs as a population does, and that number."""
    study, trained = tt.create_study(seed=seed, **method), []

    def stop_when_spent(study: tt.Study, trial: object) -> None:
        if len(trained) >= POPULATION * epochs:
            study.stop()

    study.optimize(objective_on(*data[:2], epochs, trained), callbacks=[stop_when_spent])
    return study, len(trained)


def tune_penalties(data: list[Rows], network: Network, seed: int) -> None:
    """Gradient descent on a penalty for each hidden unit, for a new last layer that tells class 0 from the rest."""
    train, valid, test = ((network.forward(x)[0], y == 0) for x, y in data)
    names = [f"penalty_{unit}" for unit in range(train[0].shape[1])]

    def objective(trial: tt.Trial) -> float:
        fit = tt.gradients.logistic(*train, *valid, [trial.suggest_float(name, 1e-2, 1e2, log=True) for name in names])
        trial.set_gradient(dict(zip(names, fit.gradient, strict=True)))
        return fit.loss

    study = tt.create_study(sampler=tt.samplers.GradientSampler(), seed=seed)
    study.enqueue_trial(dict.fromkeys(names, 1.0))
    study.optimize(objective, n_trials=15)
    print(f"\nGradient descent on {len(names)} penalties, class 0 against the rest")
    for label, trial in (("all 1", study.trials[0]), ("tuned", study.best_trial)):
        test_loss = tt.gradients.logistic(*train, *test, [trial.params[name] for name in names]).loss
        print(f"  {label}: validation {trial.value:.4f}, test {test_loss:.4f}")


def main(path: str | None = None, epochs: int = 40, seed: int = 0) -> dict[str, tt.Study]:
    data, interval, no_pruning = load(path), max(epochs // 16, 1), tt.pruners.NopPruner()
    methods = {
        "Random": {"sampler": tt.samplers.RandomSampler(), "pruner": no_pruning},
        "Genetic": {"sampler": tt.samplers.GeneticSampler(population_size=4), "pruner": no_pruning},
        "Default": {},
        "Halving": {"pruner": tt.pruners.SuccessiveHalvingPruner(reduction_factor=3)},
        "Hyperband": {"pruner": tt.pruners.HyperbandPruner()},
        "PBT": {"scheduler": tt.schedulers.PBT(POPULATION, interval, fixed=["width"])},
        "PB2": {"scheduler": tt.schedulers.PB2(POPULATION // 2, interval, fixed=["width"])},
    }
    studies = {}
    print(f"{'Method':10} {'Trials':>6} {'Epochs':>6} {'Validation':>10} {'Test':>7}")
    for name, method in methods.items():
        study, trained = tune(data, epochs, seed, **method)
        test_loss = study.best_checkpoint().loss(*data[2])
        print(f"{name:10} {len(study.trials):6} {trained:6} {study.best_value:10.4f} {test_loss:7.4f}")
        studies[name] = study
    print("\nThe schedule of PBT's winner")
    for first_epoch, params in studies["PBT"].best_schedule():
        print(f"  from epoch {first_epoch:3}: rate {params['rate']:.2g}, decay {params['decay']:.2g}")
    tune_penalties(data, studies["PBT"].best_checkpoint(), seed)
    return studies


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", nargs="?")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    tt.logging.set_verbosity(tt.logging.WARNING)
    main(**vars(parser.parse_args()))
