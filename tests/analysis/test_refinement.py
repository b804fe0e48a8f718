import importlib.util
import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from conftest import require
from support import distinct_points, random_study

import trimtab as tt
from trimtab.analysis import ranges

ROOT = Path(__file__).parents[2]


def refined(function, space, trials, **options):
    return tt.minimize(function, space, n_trials=trials, refine=True, seed=0, **options)


def reasons(study):
    return [one.note["why"] for one in study._journal.read().rounds if one.automatic]


def misguessed(trial):
    rate = trial.suggest_float("rate", 1e-2, 1e-1, log=True, limits=(1e-7, 1))
    width = trial.suggest_int("width", 8, 32, step=4, limits=(4, 200))
    fixed = trial.suggest_float("fixed", 0, 1)
    return (math.log10(rate) + 4) ** 2 + ((width - 80) / 30) ** 2 + (fixed - 3) ** 2 - 4


@pytest.mark.parametrize(("sampler", "trials", "loss"), [("AutoSampler", 60, 0.05), ("TPESampler", 200, 0.3)])
def test_wrong_guesses_are_repaired_and_only_within_limits(sampler, trials, loss):
    study = tt.create_study(sampler=getattr(tt.samplers, sampler)(), seed=0)
    study.optimize(misguessed, n_trials=trials, refine=True)
    assert study.best_value < loss
    assert all(1e-7 <= t["rate"] <= 1 and 4 <= t["width"] <= 200 and 0 <= t["fixed"] <= 1 for t in study.trials)
    assert len(distinct_points(study.trials)) == trials


def test_a_right_guess_is_left_alone():
    space = dict.fromkeys("abc", tt.Float(0, 1, limits=(-10, 10)))
    study = refined(lambda p: sum((value - 0.35) ** 2 for value in p.values()), space, 40)
    assert all(0 <= value <= 1 for trial in study.trials for value in trial.params.values())


def test_a_widening_that_does_not_pay_is_taken_back_but_not_the_users_own():
    def cliff(trial):
        x, y = (trial.suggest_float(name, 0, 1, limits=(-9, 9)) for name in "xy")
        return (1 - x if x <= 1 else 0.5) + (y - 0.4) ** 2

    study = random_study()
    study.optimize(cliff, n_trials=1)
    study.set_space({"y": tt.Float(0, 1.5)})
    study.optimize(cliff, n_trials=45, refine=True)
    assert sum(trial["x"] > 1 for trial in study.trials) >= 4
    assert (study.space["x"].high, study.space["y"].high) == (1, 1.5)


def test_a_run_in_two_parts_equals_a_run_in_one(path):
    whole = tt.create_study(seed=0)
    whole.optimize(misguessed, n_trials=52, refine=True)
    for trials in (14, 38):
        parts = tt.create_study(seed=0, storage=path, load_if_exists=True)
        parts.optimize(misguessed, n_trials=trials, refine=True)
    assert [trial.params for trial in parts.trials] == [trial.params for trial in whole.trials]


@pytest.mark.parametrize("outside", [1.0, math.nan])
def test_it_escapes_a_range_where_all_trials_end_alike(outside):
    space = {"x": tt.Float(0, 1, limits=(-5, 5))}
    assert refined(lambda p: outside if p["x"] < 1.2 else abs(p["x"] - 2), space, 70).best_value < 0.1


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_an_exhausted_grid_grows_until_the_best_is_inside(n_jobs):
    space = {"n": tt.Int(1, 3, limits=(1, 1000))}
    study = refined(lambda p: abs(p["n"] - 20), space, 200, n_jobs=n_jobs, backend="threads")
    assert study.best_params == {"n": 20}
    assert len(distinct_points(study.trials)) == len(study.trials) < 80


def test_steps_are_split_down_to_a_quarter():
    study = refined(lambda p: abs(p["x"] - 0.57), {"x": tt.Float(0, 1, step=0.25)}, 100)
    assert study.best_params == {"x": 0.5625}
    assert len(study.trials) == 17


def test_narrowing_helps_a_sampler_that_learns_nothing():
    arguments = lambda p: sum((x - 0.3) ** 2 for x in p.values()), dict.fromkeys("abcd", tt.Float(0, 1))
    study = refined(*arguments, 100, sampler=tt.samplers.RandomSampler())
    values = [trial.value for trial in study.trials]
    assert np.median(values[48:]) < np.median(values[:48]) / 3


def test_a_narrowing_that_was_wrong_is_undone():
    def changing(trial):
        x, y = trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)
        return -1.0 if x > 0.9 and trial.number > 60 else (x - 0.2) ** 2 + (y - 0.5) ** 2

    study = random_study()
    study.optimize(changing, n_trials=50, refine=True)
    assert study.space["x"].high < 0.9
    study.optimize(changing, n_trials=250, refine=True)
    assert study.best_value == -1


def test_no_point_is_lost_to_a_narrowing():
    study = refined(lambda p: (p["a"] - 3) ** 2 + (p["b"] - 9) ** 2, dict.fromkeys("ab", tt.Int(0, 13)), 500,
                    sampler=tt.samplers.RandomSampler())  # fmt: skip
    assert "narrowed" in reasons(study)
    assert len(distinct_points(study.trials)) == len(study.trials) == 14 * 14


def test_the_users_overrides_stay_and_a_changed_objective_wins():
    def objective(high):
        return lambda t: (
            -t.suggest_float("x", 0, high, limits=(0, 50)) + (t.suggest_categorical("c", ["a", "b"]) == "a")
        )

    study = tt.create_study(seed=0)
    study.optimize(objective(1), n_trials=3)
    study.set_space({"c": ["a"]})
    study.optimize(objective(1), n_trials=15, refine=True)
    assert study.space["x"].high > 1
    assert study.space["c"].choices == ("a",)
    study.optimize(objective(0.5), n_trials=2)
    assert all(trial["x"] <= 0.5 for trial in study.trials[-2:])


def test_each_objective_can_widen_a_range():
    study = tt.create_study(directions=["minimize"] * 2, seed=0)

    def objective(trial):
        x = trial.suggest_float("x", 0, 1, limits=(-9, 9))
        return (x + 1) ** 2, (x - 2) ** 2

    study.optimize(objective, n_trials=40, refine=True)
    assert study.space["x"].low < -0.9
    assert study.space["x"].high > 1.9


@pytest.mark.parametrize("seed", range(3))
def test_a_widened_range_keeps_its_values_and_its_limits(seed):
    rng = np.random.default_rng(seed)
    for _ in range(100):
        size = 10.0 ** rng.integers(-12, 12)
        floats, ints = (np.sort(rng.random(4)) * size).tolist(), np.sort(rng.choice(500, 4, replace=False) + 1).tolist()
        kind, (lowest, low, high, highest) = (tt.Float, floats) if rng.random() < 0.5 else (tt.Int, ints)
        step = float(f"{(high - low) / 7:.1g}") if kind is tt.Float else 3
        old = kind(low, high, limits=(lowest, highest), **[{}, {"log": True}, {"step": step}][rng.integers(3)])
        new = ranges.widened(old, int(rng.choice([-1, 1])), old.limits, rng.random())
        assert lowest <= new.low <= old.low
        assert new.at(1.0) <= highest
        assert all(new.holds(new.cell(old.at(unit))) for unit in (0.0, 0.4, 1.0))


def test_the_example_leaves_its_first_space(capsys):
    require(importlib.util.find_spec("xgboost") and importlib.util.find_spec("pandas"), "XGBoost or pandas")
    example = runpy.run_path(str(ROOT / "examples" / "refine_space.py"))
    study = example["main"](["--trials", "160", "--rows", "400"])
    assert tt.Space(example["SPACE"]).misfits(study._journal.read().point(study.best_trial.number))
    assert "The next space: {" in capsys.readouterr().out
