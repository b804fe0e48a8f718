import cmaes
import numpy as np
import pytest
from scipy.stats import ortho_group

import trimtab as tt
from trimtab.samplers import CmaEsSampler

ROTATION = ortho_group.rvs(4, random_state=0)


def ellipsoid(x):
    return float(np.logspace(0, 4, 4) @ (ROTATION @ (x - 0.3)) ** 2)


def floats(trial, count=4):
    return np.array([trial.suggest_float(f"x{i}", 0, 1) for i in range(count)])


def run(objective, trials, **arguments):
    study = tt.create_study(sampler=CmaEsSampler(seed=0, **arguments))
    study.optimize(objective, n_trials=trials)
    return study


def trials_needed(seed, workers=1):
    study, rng, running = tt.create_study(sampler=CmaEsSampler(seed=seed, sigma0=0.2)), np.random.default_rng(seed), []
    while (trial := study.ask()).number < 3000 and (loss := ellipsoid(floats(trial))) > 1e-8:
        running.append((trial, loss))
        if len(running) == workers:
            study.tell(*running.pop(rng.integers(workers)))
    return trial.number


def trials_needed_by_the_library(seed):
    optimiser = cmaes.CMA(np.full(4, 0.5), 0.2, bounds=np.tile([0.0, 1.0], (4, 1)), seed=seed)
    while True:
        generation = [(x, ellipsoid(x)) for x in (optimiser.ask() for _ in range(optimiser.population_size))]
        optimiser.tell(generation)
        if min(loss for _, loss in generation) <= 1e-8:
            return optimiser.generation * optimiser.population_size


def test_converges_as_fast_as_the_librarys_own_loop_and_copes_with_late_results():
    reference = np.mean([trials_needed_by_the_library(seed) for seed in range(3)])
    assert np.mean([trials_needed(seed) for seed in range(3)]) < 1.2 * reference
    assert trials_needed(0, workers=4) < 2 * reference


def test_integers_and_choices_do_not_freeze_or_hold_the_floats_back():
    def objective(trial):
        whole = trial.suggest_int("n", 0, 9), trial.suggest_int("width", 1, 1000, log=True)
        wrong = sum(trial.suggest_categorical(f"c{i}", list("abcd")) != "b" for i in range(2))
        return np.sum((floats(trial, 2) - 0.3) ** 2) + abs(whole[0] - 8) + abs(np.log(whole[1] / 3)) + wrong

    assert run(objective, 700, restart_strategy=None).best_value < 1e-6


def test_starts_at_x0_with_the_spread_sigma0():
    def objective(trial):
        return trial.suggest_float("x", 0, 100) + len(trial.suggest_categorical("kind", ["a", "bb", "ccc"]))

    trials = run(objective, 41, x0={"x": np.int64(80), "kind": "ccc"}, sigma0=0.01, popsize=40).trials
    assert trials[0].params == {"x": 80, "kind": "ccc"}
    xs = [trial.params["x"] for trial in trials[1:]]
    assert (np.mean(xs), np.std(xs)) == pytest.approx((80, 1), abs=0.4)


def test_starts_from_the_best_startup_trial():
    trials = run(lambda trial: floats(trial, 1)[0], 24, n_startup_trials=20, sigma0=1e-3).trials
    assert [t.value for t in trials[20:]] == pytest.approx([min(t.value for t in trials[:20])] * 4, abs=0.005)


@pytest.mark.parametrize(("strategy", "escapes"), [(None, False), ("ipop", True), ("bipop", True)])
def test_restarts_leave_a_local_minimum(strategy, escapes):
    def objective(trial):
        x = floats(trial, 2)
        return min(1 + np.sum((x - 0.05) ** 2), 5 * np.sum((x - 0.6) ** 2))

    study = run(objective, 800, x0={"x0": 0.05, "x1": 0.05}, sigma0=0.01, restart_strategy=strategy)
    values = [trial.value for trial in study.trials]
    assert (np.quantile(values, 0.03) < 0.01) == escapes


@pytest.mark.parametrize(
    "arguments",
    [{"sigma0": 0}, {"popsize": 2}, {"restart_strategy": "pop"}, {"inc_popsize": 1.5}, {"x0": {"x": float("nan")}}],
)
def test_a_bad_argument_is_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        CmaEsSampler(**arguments)
