import math
import pickle

import numpy as np
import pytest
from scipy.stats import norm
from support import distinct_points

import trimtab as tt
from trimtab.numerics.parzen import Kernel, Mixture, spread
from trimtab.samplers import RandomSampler, TPESampler

KERNEL = Kernel(np.array([0.1, 0.03]), np.array([4.0]), 0.3)
CENTRES = np.array([[0.4, 0.5, 0.125], [0.6, np.nan, 0.625], [0.5, 0.4, np.nan]])
WEIGHTS = np.array([1.5, 1.0, 0.5])


def factor(column, x, centre):
    if math.isnan(x) or math.isnan(centre):
        return 1.0
    return norm.pdf(x, centre, KERNEL.widths[column]) if column < 2 else 4 * (0.7 * (x == centre) + 0.3 / 4)


@pytest.mark.parametrize("joint", [True, False])
def test_the_density_is_that_of_the_textbook(joint):
    points = np.array([[0.45, 0.5, 0.125], [0.9, np.nan, 0.625], [0.0, 1.0, np.nan]])
    factors = np.array([[[factor(i, p[i], c[i]) for i in range(3)] for c in CENTRES] for p in points])
    expected = (factors.prod(axis=2) @ WEIGHTS + 2) / 5 if joint else ((WEIGHTS @ factors + 2) / 5).prod(axis=1)
    np.testing.assert_allclose(np.exp(Mixture(KERNEL, CENTRES, WEIGHTS, 2.0, joint).log_density(points)), expected)


@pytest.mark.parametrize("joint", [True, False])
def test_draws_follow_the_mixture(joint):
    draws = Mixture(KERNEL, CENTRES, WEIGHTS, 2.0, joint).draw(40_000, np.random.default_rng(0))
    assert np.mean(draws[:, 0] < 0.45) == pytest.approx(
        (WEIGHTS @ norm.cdf(0.45, CENTRES[:, 0], 0.1) + 2 * 0.45) / 5, abs=0.01
    )
    assert np.mean(draws[:, 2] < 0.25) == pytest.approx((WEIGHTS @ [0.775, 0.075, 0.25] + 2 * 0.25) / 5, abs=0.01)


def test_the_spread_leaves_inactive_rows_out():
    np.testing.assert_allclose(spread(CENTRES), np.nanstd(CENTRES, axis=0))


def run(objective, trials, sampler=None, **options):
    study = tt.create_study(sampler=sampler or TPESampler(), **{"seed": 0, **options})
    study.optimize(objective, trials)
    return study


def values(study, name, since=0):
    return np.array([trial.params[name] for trial in study.trials[since:]])


def bowl(trial):
    return sum((trial.suggest_float(name, 0, 1) - 0.2) ** 2 for name in "abcd")


@pytest.mark.parametrize(
    "options",
    [{}, {"multivariate": False}, {"gamma": lambda n: n**0.5, "weights": np.ones}, {"n_startup_trials": 0}],
)
def test_it_gets_far_closer_than_random_search(options):
    assert run(bowl, 150, TPESampler(**options)).best_value < 0.1 * run(bowl, 150, RandomSampler()).best_value


def test_it_starts_as_random_search():
    ours, random = (values(run(bowl, 8, sampler), "a") for sampler in (TPESampler(n_startup_trials=7), RandomSampler()))
    assert (ours == random).tolist() == [True] * 7 + [False]


@pytest.mark.parametrize("seed", range(3))
def test_it_fails_less_than_random_search(seed):
    def cliff(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return math.nan if x > 0.7 else (x - 0.65) ** 2 + (y - 0.5) ** 2

    assert (values(run(cliff, 200, seed=seed), "x") > 0.7).sum() < 40  # random search fails 60 times


def test_it_finds_a_branch_that_is_poor_until_tuned():
    def objective(trial):
        if trial.suggest_categorical("model", ["easy", "hard"]) == "easy":
            return 0.1 + 0.1 * trial.suggest_float("x", 0, 1)
        return 10 * bowl(trial)

    assert run(objective, 600).best_value < 0.1


def test_it_never_repeats_on_a_discrete_space():
    study = run(lambda trial: sum(trial.suggest_categorical(name, range(5)) for name in "abcde"), 400)
    assert len(distinct_points(study.trials)) == 400
    assert study.best_value == 0


def test_running_trials_push_the_next_ones_away():
    def scatter(constant_liar):
        study = run(bowl, 30, TPESampler(constant_liar=constant_liar))
        points = np.array(
            [[trial.suggest_float(n, 0, 1) for n in "abcd"] for trial in (study.ask() for _ in range(60))]
        )
        return points.std(axis=0).sum()

    assert scatter(True) > scatter(False)


@pytest.mark.parametrize("sign", [1, -1])
def test_it_learns_from_pruned_trials_alone(sign):
    def objective(trial):
        trial.report(sign * bowl(trial), 0)
        raise tt.TrialPruned

    study = run(objective, 80, direction="minimize" if sign > 0 else "maximize")
    assert np.median(abs(values(study, "a", 60) - 0.2)) < 0.1


def test_old_trials_guide_it_in_a_new_range_but_do_not_trap_it():
    def two_basins(low):
        def objective(trial):
            x, y = trial.suggest_float("x", low, 1), trial.suggest_float("y", 0, 1)
            return min(x - 0.45, abs(x - 0.7)) + abs(y - 0.8)

        return objective

    study = run(two_basins(0), 300)
    study.optimize(two_basins(0.6), 150)
    assert np.median(abs(values(study, "y", 301)[:10] - 0.8)) < 0.1
    assert np.median(abs(values(study, "x", 420) - 0.7)) < 0.03


def test_it_finds_the_edge_of_a_constraint():
    sampler = TPESampler(constraints_func=lambda trial: [0.9 - trial.params["a"], 0.9 - trial.params["b"]])
    assert 0.98 <= run(bowl, 200, sampler).best_value < 1.03


def two_bowls(trial):
    x, rest = trial.suggest_float("x", 0, 1), bowl(trial)
    return x + rest, -(1 - x + rest)


def test_it_spreads_along_a_front():
    study = run(two_bowls, 250, directions=["minimize", "maximize"])
    front = np.array([trial.values for trial in study.best_trials])
    assert np.median(front[:, 0] - front[:, 1]) < 1.03
    assert np.histogram(front[:, 0], 5, (0, 1))[0].all()


def branching(trial):
    return bowl(trial) if trial.suggest_int("branch", 0, 1) else trial.suggest_float("x", 0, 1)


@pytest.mark.parametrize(
    ("objective", "directions"), [(branching, ["minimize"]), (two_bowls, ["minimize", "maximize"])]
)
def test_a_long_study_resumes_exactly(objective, directions):
    resumed = pickle.loads(pickle.dumps(run(objective, 150, directions=directions)))  # reads the log afresh
    resumed.optimize(objective, 30)
    assert [t.params for t in resumed.trials] == [t.params for t in run(objective, 180, directions=directions).trials]


def test_it_is_stored_without_its_constraints_function(path):
    tt.create_study(sampler=TPESampler(n_ei_candidates=5, constraints_func=lambda trial: [0]), storage=path)
    assert tt.load_study(storage=path).sampler == TPESampler(n_ei_candidates=5)


@pytest.mark.parametrize(
    "options",
    [
        {"n_startup_trials": -1},
        {"n_ei_candidates": 0},
        {"prior_weight": 0},
        {"gamma": 0.25},
        {"gamma": lambda n: -1},
        {"weights": lambda n: [1.0] * (n + 1)},
    ],
)
def test_a_bad_argument_is_named(options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        run(bowl, 12, TPESampler(**options))
