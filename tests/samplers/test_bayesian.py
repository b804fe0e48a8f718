import math

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import trimtab as tt
from trimtab.samplers import AutoSampler, BoostingSampler, ForestSampler, GPSampler, RandomSampler
from trimtab.samplers.gp_surrogate import GaussianProcesses
from trimtab.space.encoding import Encoding, Features


def floats(count):
    return {f"x{i}": tt.Float(0, 1) for i in range(count)}


def bowl(params):
    return sum((value - (0.2, 0.85)[i % 2]) ** 2 for i, value in enumerate(params.values()))


def test_the_default_finds_branins_known_minimum():
    def branin(p):
        valley = p["y"] - 5.1 / (4 * math.pi**2) * p["x"] ** 2 + 5 / math.pi * p["x"] - 6
        return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(p["x"]) + 10

    study = tt.minimize(branin, {"x": tt.Float(-5, 10), "y": tt.Float(0, 15)}, 60, seed=0)
    assert study.best_value == pytest.approx(0.397887, abs=0.01)


def test_it_keeps_converging_once_its_window_is_full():
    values = [trial.value for trial in tt.minimize(bowl, floats(6), 300, seed=0).trials]
    assert min(values) < min(1e-7, min(values[:100]) / 100)


def test_it_converges_with_fifty_parameters():
    study = tt.minimize(bowl, floats(50), 150, seed=0)
    assert study.best_value < study.trials[0].value / 10


def test_it_finds_the_branch_that_looks_worse_at_its_centre():
    def objective(trial):
        if trial.suggest_categorical("model", ["flat", "steep"]) == "flat":
            return 0.3 + 0.1 * trial.suggest_float("a", 0, 1)
        return 4 * (trial.suggest_float("b", 0, 1) - 0.85) ** 2

    for seed in range(3):
        study = tt.create_study(seed=seed)
        study.optimize(objective, 30)
        assert study.best_value < 0.02


def test_noise_does_not_lead_it_astray():
    rng = np.random.default_rng(0)
    study = tt.minimize(lambda p: bowl(p) + 0.05 * rng.normal(), floats(3), 80, seed=0)
    assert np.median([bowl(trial.params) for trial in study.trials[50:]]) < 0.1  # 0.55 at random


@pytest.mark.parametrize(
    ("sampler", "trials", "most"), [(AutoSampler, 200, 40), (ForestSampler, 60, 15), (BoostingSampler, 60, 15)]
)
def test_failures_next_to_the_optimum_are_avoided(sampler, trials, most):
    def objective(p):
        return math.nan if p["x0"] > 0.7 else (p["x0"] - 0.65) ** 2 + (p["x1"] - 0.3) ** 2

    study = tt.minimize(objective, floats(2), trials, sampler=sampler(seed=0))
    assert len(study.get_trials(states=[tt.TrialState.FAIL])) <= most  # random search fails 30% of the time
    assert study.best_value < 0.005


@pytest.mark.parametrize("worst", [math.inf, 1e308, 1e12])
def test_huge_losses_do_not_break_the_model(worst):
    study = tt.minimize(lambda p: worst if p["x0"] > 0.6 else bowl(p), floats(2), 40, seed=0)
    assert study.best_value < 0.005


def test_a_constant_objective_is_explored_evenly():
    study = tt.minimize(lambda p: 1.0, floats(2), 15, seed=0)
    assert np.median(pdist([list(trial.params.values()) for trial in study.trials])) > 0.4


def test_open_trials_are_kept_apart():
    study = tt.minimize(bowl, floats(3), 8, seed=0)
    assert pdist([list(study.ask().params.values()) for _ in range(6)]).min() > 0.02


def test_numeric_choices_are_searched_in_order():
    sizes = np.random.default_rng(0).permutation(1000).tolist()
    assert tt.minimize(lambda p: abs(p["size"] - 730), {"size": sizes}, 25, seed=0).best_value <= 5


@pytest.mark.parametrize("acquisition", ["ei", "pi", "ucb", "hedge"])
@pytest.mark.parametrize("sampler", [GPSampler, ForestSampler, BoostingSampler])
def test_each_acquisition_gathers_near_the_maximum(sampler, acquisition):
    study = tt.maximize(lambda p: -bowl(p), floats(3), 30, sampler=sampler(acquisition=acquisition, seed=1))
    assert np.median([-trial.value for trial in study.trials[15:]]) < 0.25  # 0.55 at random


def test_a_larger_kappa_explores_more():
    def spread(kappa):
        study = tt.minimize(bowl, floats(4), 22, sampler=GPSampler(acquisition="ucb", kappa=kappa, seed=0))
        return np.mean([trial.value for trial in study.trials[12:]])

    assert spread(20) > 2 * spread(0.5)


def test_hedging_resumes_exactly(path):
    whole = tt.minimize(bowl, floats(2), 16, sampler=GPSampler(acquisition="hedge", seed=0))
    tt.minimize(bowl, floats(2), 8, sampler=GPSampler(acquisition="hedge", seed=0), storage=path)
    resumed = tt.minimize(bowl, floats(2), 8, storage=path, load_if_exists=True)
    assert [trial.params for trial in resumed.trials] == [trial.params for trial in whole.trials]


@pytest.mark.parametrize("arguments", [{"acquisition": "lcb"}, {"xi": -1}, {"kappa": "2"}])
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        GPSampler(**arguments)


def test_it_covers_a_known_front():
    def objective(trial):
        x, rest = trial.suggest_float("x", 0, 1), sum((trial.suggest_float(n, 0, 1) - 0.2) ** 2 for n in "abc")
        return x + rest, x**0.5 - 1 - rest

    def volume(sampler):
        study = tt.create_study(directions=["minimize", "maximize"], sampler=sampler)
        study.optimize(objective, 50)
        return study.hypervolume([1, -1])

    assert volume(RandomSampler(seed=0)) < 0.8 * 2 / 3 < volume(AutoSampler(seed=0))  # the true front's is 2/3


@pytest.mark.parametrize("as_flag", [False, True])
def test_it_finds_the_optimum_on_a_constraints_edge(as_flag):
    def objective(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        excess = (x - 0.8) ** 2 + (y - 0.8) ** 2 - 0.25**2
        trial.set_constraint("circle", float(excess > 0) if as_flag else excess)
        return x + y

    study = tt.create_study(seed=0)
    study.optimize(objective, 60)
    assert study.best_value == pytest.approx(1.6 - 0.25 * 2**0.5, abs=0.06 if as_flag else 0.01)


def test_a_freak_result_beside_the_optimum_is_doubted():
    rows = np.linspace(0, 1, 21)[:, None]
    features = Features(Encoding(tt.Space(floats(1))), rows, np.zeros(1), np.ones(1))
    true = 10 * (rows[:, 0] - 0.5) ** 2 - 1
    seen = true + 2.0 * (np.arange(21) == 9)

    def error(doubts_spikes):
        belief = GaussianProcesses(features, {}, 21, doubts_spikes).fit("", features(rows), seen, np.full(21, 0.1))
        return np.abs(belief.fitted - true).max()

    assert error(True) < min(0.1, error(False) / 3)
