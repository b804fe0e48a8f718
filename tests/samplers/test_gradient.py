import math

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

import trimtab as tt
from trimtab.samplers import GeneticSampler, GradientSampler


def descend(objective, trials, **options):
    study = tt.create_study(sampler=GradientSampler(seed=0), **options)
    study.optimize(objective, n_trials=trials)
    return study


def with_gradient(function, derivative, dimensions, low, high, log=False):
    def objective(trial):
        x = np.array([trial.suggest_float(f"x{i}", low, high, log=log) for i in range(dimensions)])
        trial.set_gradient({f"x{i}": slope for i, slope in enumerate(derivative(x))})
        return function(x)

    return objective


def test_follows_a_curved_valley():
    assert descend(with_gradient(rosen, rosen_der, 5, -2, 2), 80).best_value < 1e-8


@pytest.mark.parametrize("scale", [1e-100, 1.0, -1.0, 1e100])
def test_log_scales_in_either_direction_and_at_any_scale_of_loss(scale):
    best = np.geomspace(1e-5, 1e2, 20)
    objective = with_gradient(
        lambda x: scale * np.sum(np.log(x / best) ** 2), lambda x: scale * 2 * np.log(x / best) / x, 20, 1e-6, 1e3, True
    )
    study = descend(objective, 8, direction="minimize" if scale > 0 else "maximize")
    assert list(study.best_params.values()) == pytest.approx(best, rel=1e-4)


def test_stops_at_the_bounds_and_goes_on_in_the_other_parameters():
    target, weights = np.array([-3, 0.2, 4, 0.9]), np.array([1, 10, 100, 3])
    study = descend(
        with_gradient(lambda x: weights @ (x - target) ** 2, lambda x: 2 * weights * (x - target), 4, 0, 1), 20
    )
    assert list(study.best_params.values()) == pytest.approx([0, 0.2, 1, 0.9], abs=1e-5)


def test_parameters_without_a_gradient_are_searched_too():
    def objective(trial):
        x, n, blind = trial.suggest_float("x", 0, 1), trial.suggest_int("n", 1, 99), trial.suggest_float("blind", 0, 1)
        kind = trial.suggest_categorical("kind", list("abcd"))
        trial.set_gradient({"x": 2 * (x - 0.8), "n": (n - 17) / 500})
        return (x - 0.8) ** 2 + (n - 17) ** 2 / 1000 + (blind - 0.1) ** 2 + (kind != "c")

    best = descend(objective, 120).best_params
    assert (best["kind"], best["n"]) == ("c", 17)
    assert (best["x"], best["blind"]) == pytest.approx((0.8, 0.1), abs=0.03)


def test_without_gradients_it_is_the_genetic_algorithm():
    def objective(trial):
        return abs(trial.suggest_float("x", 0, 1) - 0.2)

    genetic = tt.create_study(sampler=GeneticSampler(seed=0))
    genetic.optimize(objective, n_trials=30)
    assert [t.params for t in descend(objective, 30).trials] == [t.params for t in genetic.trials]


def test_backs_away_from_failures():
    objective = with_gradient(lambda x: math.nan if x[0] > 0.7 else -x[0], lambda x: [-1.0], 1, 0, 1)
    assert descend(objective, 25).best_value < -0.695


def test_leaves_a_local_minimum():
    objective = with_gradient(
        lambda x: np.sum(0.1 * (x - 2 * np.pi) ** 2 / 4 - np.cos(x)),
        lambda x: 0.05 * (x - 2 * np.pi) + np.sin(x),
        2,
        -8,
        8,
    )
    assert descend(objective, 200).best_value == pytest.approx(-2, abs=1e-6)


def test_results_may_arrive_late_and_out_of_order():
    weights = np.geomspace(1, 30, 10)
    objective = with_gradient(lambda x: weights @ (x - 0.2) ** 2, lambda x: 2 * weights * (x - 0.2), 10, 0, 1)
    study, rng, running = tt.create_study(sampler=GradientSampler(seed=0)), np.random.default_rng(0), []
    for _ in range(100):
        trial = study.ask()
        running.append((trial, objective(trial)))
        if len(running) == 4:
            study.tell(*running.pop(rng.integers(4)))
    assert study.best_value < 1e-5


def test_resumes_exactly(path):
    objective = with_gradient(rosen, rosen_der, 3, -2, 2)
    descend(objective, 20, storage=path, study_name="descent")
    resumed = tt.load_study(storage=path, study_name="descent")
    resumed.optimize(objective, n_trials=20)
    assert [t.params for t in resumed.trials] == [t.params for t in descend(objective, 40).trials]
