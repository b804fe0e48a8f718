"""The genetic algorithms, and what they share with the swarm and CMA-ES."""

import numpy as np
import pytest

import trimtab as tt
from trimtab.history import caches
from trimtab.numerics.pareto import hypervolume
from trimtab.samplers import CmaEsSampler, GeneticSampler, NSGAIISampler, PSOSampler

every_method = pytest.mark.parametrize("kind", [GeneticSampler, NSGAIISampler, PSOSampler, CmaEsSampler])


def vector(trial, size, high=1):
    return np.array([trial.suggest_float(f"x{i}", 0, high) for i in range(size)])


def searched(sampler, objective, trials, **options):
    study = tt.create_study(sampler=sampler, **options)
    study.optimize(objective, n_trials=trials)
    return study


def zdt1(trial):
    x = vector(trial, 6)
    g = 1 + 9 * x[1:].mean()
    return x[0], g - np.sqrt(x[0] * g)


def test_nsga_covers_a_known_front():
    study = searched(NSGAIISampler(seed=0), zdt1, 800, directions=["minimize"] * 2)
    # The front is y = 1 - sqrt(x), above which lie two thirds of the unit square.
    assert hypervolume(np.array([trial.values for trial in study.best_trials]), np.ones(2)) > 0.95 * 2 / 3


def test_nsga_breeds_inside_a_small_feasible_region():
    sampler = NSGAIISampler(seed=0, constraints_func=lambda trial: [abs(trial.params["x0"] - 0.8) - 0.02])
    late = searched(sampler, zdt1, 300, directions=["minimize"] * 2).trials[200:]
    assert np.mean([abs(trial.params["x0"] - 0.8) <= 0.02 for trial in late]) > 0.3  # 0.04 at random


def test_without_mutation_or_crossover_children_are_copies():
    sampler = GeneticSampler(seed=0, mutation_prob=0, crossover_prob=0)
    values = [t.value for t in searched(sampler, lambda t: vector(t, 3).sum(), 30, allow_repeats=True).trials]
    assert set(values[10:]) <= set(values[:10])


@every_method
def test_finds_an_optimum_on_a_constraint(kind):
    def objective(trial):
        x = vector(trial, 2)
        trial.set_constraint("sum", 1.5 - x.sum())
        return x @ x

    assert 1.125 <= searched(kind(seed=0), objective, 250).best_value < 1.15


@every_method
def test_learns_from_results_in_any_order(kind):
    study, order, running = tt.create_study(sampler=kind(seed=0)), np.random.default_rng(0), []
    for number in range(400):
        trial = study.ask()
        loss = np.sum((vector(trial, 5) - 0.2) ** 2)
        if number != 20:  # one trial never ends
            running.append((trial, loss))
        if len(running) > 7:
            study.tell(*running.pop(order.integers(len(running))))
    assert study.best_value < 2e-3  # random search ends near 0.05


@every_method
def test_fails_less_often_than_random_beside_a_cliff(kind):
    def objective(trial):
        x, y = vector(trial, 2)
        return np.nan if x > 0.7 else (x - 0.65) ** 2 + (y - 0.4) ** 2

    study = searched(kind(seed=0), objective, 200)
    assert sum(trial.value is None for trial in study.trials) < 0.3 * 200
    assert study.best_value < 1e-4


@every_method
def test_pruned_trials_point_the_way(kind):
    def objective(trial):
        trial.report(-np.sum((vector(trial, 4) - 0.8) ** 2), 0)
        raise tt.TrialPruned

    trials = searched(kind(seed=0), objective, 150, direction="maximize").trials
    assert np.median([trial.intermediate_values[0] for trial in trials[-30:]]) > -0.1  # -0.65 at random


@every_method
def test_moves_on_when_the_old_best_is_out_of_range(kind):
    def two_basins(x):
        return min(np.sum((x - 0.8) ** 2), 0.3 + np.sum((x - 0.1) ** 2))

    study = searched(kind(seed=0), lambda trial: two_basins(vector(trial, 3)), 80)
    assert study.best_value < 0.05
    study.optimize(lambda trial: two_basins(vector(trial, 3, high=0.3)), n_trials=200)
    assert np.median([trial.value for trial in study.trials[-30:]]) < 0.31  # 0.33 at random


@every_method
def test_the_cache_never_changes_a_proposal(kind):
    def objective(trial):
        depth = trial.suggest_int("depth", 1, 3)
        widths = [trial.suggest_int(f"width{layer}", 1, 10 * depth) for layer in range(depth)]
        return sum(widths) / depth + vector(trial, 1)[0] + (trial.suggest_categorical("act", list("abc")) == "a")

    cached = searched(kind(seed=0), objective, 50)
    fresh = tt.create_study(sampler=kind(seed=0))
    fresh.optimize(objective, n_trials=50, callbacks=[lambda *_: caches._caches.clear()])
    assert [trial.params for trial in fresh.trials] == [trial.params for trial in cached.trials]


@pytest.mark.parametrize(
    "arguments", [{"population_size": 1}, {"mutation_prob": 2}, {"crossover_prob": None}, {"constraints_func": 1}]
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        NSGAIISampler(**arguments)
