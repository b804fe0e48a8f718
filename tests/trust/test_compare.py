import importlib.util
import logging
import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
from conftest import require
from scipy import stats

import trimtab as tt
from trimtab.analysis.estimates import Estimate, level_with
from trimtab.comparison import Comparison, Row, Run, compare
from trimtab.samplers import AutoSampler, RandomSampler, TPESampler
from trimtab.study import StudyDirection

PAIR = {"random": RandomSampler, "tpe": TPESampler}


def bowl(trial):
    return sum((trial.suggest_float(name, -1, 1) - 0.3) ** 2 for name in "xy")


def of_values(**values):
    runs = [
        Run(name, seed, "", np.array([value]), np.ones(1), None)
        for name, column in values.items()
        for seed, value in enumerate(column)
    ]
    return Comparison(StudyDirection.MINIMIZE, runs)


def test_curves_and_intervals_are_those_of_separate_studies():
    result = compare(lambda trial: -bowl(trial), PAIR, seeds=[3, 4, 9], n_trials=12, direction="maximize")
    for name, kind in PAIR.items():
        studies = [tt.create_study(sampler=kind(seed=seed), direction="maximize") for seed in (3, 4, 9)]
        for study in studies:
            study.optimize(lambda trial: -bowl(trial), n_trials=12)
        bests = np.maximum.accumulate([[trial.value for trial in study.trials] for study in studies], axis=1)
        curve, row = result.best_by_trial()[name], result.table[name]
        low, high = stats.t.interval(0.95, 2, bests.mean(axis=0), stats.sem(bests))
        assert np.allclose(curve, [range(1, 13), bests.mean(axis=0), low, high])
        assert (row.value.low, row.value.high) == pytest.approx((low[-1], high[-1]))
        assert [run.best_trial.params for run in row.runs] == [study.best_params for study in studies]
    assert [row.value.mean for row in result.table.values()] == sorted(
        (row.value.mean for row in result.table.values()), reverse=True
    )


def test_the_curve_by_time_waits_for_every_seed_and_keeps_the_last_values():
    first = Run("a", 0, "", np.array([np.nan, 4.0, 2.0]), np.array([1.0, 2.0, 3.0]), None)
    second = Run("a", 1, "", np.array([8.0, 6.0]), np.array([1.5, 7.0]), None)
    curve = Comparison(StudyDirection.MINIMIZE, [first, second]).best_by_time()["a"]
    np.testing.assert_array_equal(curve[:2], [[1, 1.5, 2, 3, 7], [np.nan, np.nan, 6, 5, 4]])


def test_the_verdict_says_what_noise_explains():
    noise = np.array([-0.1, 0.0, 0.1, 0.05, -0.05])
    assert "differences are within noise" in of_values(a=noise, b=noise + 0.02).verdict
    assert of_values(a=noise, b=noise + 0.02).winner is None
    assert of_values(a=noise + 1, b=noise).winner == "b"
    assert "within noise of b. It beats c." in of_values(a=noise, b=noise + 0.02, c=noise + 1).verdict
    assert "One seed cannot tell" in of_values(a=[0.0], b=[5.0]).verdict
    assert "Left out: 1 of 4" in of_values(a=[0.0, np.nan], b=[5.0, 6.0]).verdict
    assert of_values(a=[1.0, 1.0], b=[1.0, 1.0]).contenders == ["a", "b"]
    assert "No trial gave a result" in str(of_values(a=[np.nan]))


def test_a_lead_is_called_where_scipy_calls_it_and_seldom_by_chance():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(40):
        a, b = rng.normal(0, 1, 4), rng.normal(2, 2, 6)
        is_level = bool(level_with(0, {0: Estimate.of(a), 1: Estimate.of(b)}))
        assert is_level == (stats.ttest_ind(a, b, equal_var=False).pvalue >= 0.05)
    for _ in range(150):
        alarms += len(of_values(**{name: rng.normal(size=5) for name in "abcd"}).contenders) < 4
    assert alarms <= 15


def test_it_resumes_and_grows_without_running_anything_twice(path):
    calls, scored = [], []

    def objective(trial):
        calls.append(trial.number)
        if len(calls) == 14:
            raise KeyboardInterrupt
        return bowl(trial)

    def held_out(trial):
        scored.append(trial.number)
        return trial["x"]

    options = {"storage": path, "held_out": held_out}
    with pytest.raises(KeyboardInterrupt):
        compare(objective, PAIR, 2, 5, **options)
    result = compare(objective, PAIR, 2, 5, **options)
    assert (len(calls), len(scored)) == (21, 4)
    assert [run.held_out for run in result.runs] == [run.best_trial["x"] for run in result.runs]
    compare(objective, PAIR, 3, 6, **options)
    assert len(calls) == 37
    assert [run.value for run in compare(objective, PAIR, 2, 5, **options).runs] == [run.value for run in result.runs]
    assert len(calls) == 37


def test_a_break_is_not_on_the_clock(path, monkeypatch):
    clock = SimpleNamespace(now=1e9)
    monkeypatch.setattr(time, "time", lambda: clock.now)

    def objective(trial):
        clock.now += 10
        return bowl(trial)

    compare(objective, [RandomSampler], 1, 2, storage=path)
    clock.now += 5000
    assert compare(objective, [RandomSampler], 1, 4, storage=path).runs[0].elapsed.tolist() == [10, 20, 30, 40]
    assert compare(objective, [RandomSampler], 1, 9, storage=path, timeout=35).runs[0].seconds == 40


def test_stored_studies_are_not_mixed_with_other_ones(path):
    compare(bowl, PAIR, 1, 2, storage=path, baseline={"x": 0, "y": 0})
    with pytest.raises(ValueError, match="in its sampler"):
        compare(bowl, {"tpe": TPESampler(n_startup_trials=3)}, 1, 3, storage=path)
    with pytest.raises(ValueError, match="in its values"):
        compare(bowl, PAIR, 1, 2, storage=path, baseline={"x": 0, "y": 1})
    with pytest.raises(ValueError, match="in its directions"):
        compare(bowl, PAIR, 1, 2, storage=path, direction="maximize")


@pytest.mark.parametrize("backend", [None, "threads"])
def test_parallel_studies_give_the_same_results(path, backend):
    def objective(trial):
        trial.set_user_attr("pid", os.getpid())
        return sum((trial.suggest_float(name, -1, 1) - 0.3) ** 2 for name in "xy")

    parallel = compare(objective, PAIR, 2, 4, n_jobs=2, storage=path, backend=backend)
    assert [run.value for run in parallel.runs] == [run.value for run in compare(bowl, PAIR, 2, 4).runs]
    assert {run.best_trial.user_attrs["pid"] == os.getpid() for run in parallel.runs} == {backend == "threads"}
    assert len(tt.get_all_study_names(path)) == 4
    assert tt.logging.get_verbosity() == logging.INFO


@pytest.mark.parametrize("baseline", [7.38, {"x": 3, "y": 0}, lambda trial: 7.38])
def test_a_baseline_is_a_value_or_parameters_or_an_objective(baseline):
    space = {"x": tt.Float(-1, 1), "y": tt.Float(-1, 1)}
    result = compare(bowl, PAIR, 3, 5, baseline=baseline, space=space, held_out=lambda trial: trial.value + 1)
    assert result.baseline.value.mean == pytest.approx(7.38)
    assert "beats the baseline" in result.verdict
    assert [run.held_out for run in result.baseline.runs] == pytest.approx([8.38] * 3 * (baseline != 7.38))
    assert "Held-out" in str(result)


def test_one_seed_says_nothing_of_the_baseline():
    verdict = compare(bowl, PAIR, 1, 2, baseline=100).verdict
    assert verdict == "One seed cannot tell a difference from noise. Run more seeds."


def test_a_samplers_own_seed_does_not_make_every_study_the_same():
    samplers = {"given": RandomSampler(seed=1), "made": lambda: RandomSampler(seed=1), "class": RandomSampler}
    values = [[run.value for run in row.runs] for row in compare(bowl, samplers, 3, 2).table.values()]
    assert values[0] == values[1] == values[2]
    assert len(set(values[0])) == 3


def test_nor_does_the_seed_of_one_of_optunas():
    require(importlib.util.find_spec("optuna"), "Optuna")
    import optuna

    assert len({run.value for run in compare(bowl, [optuna.samplers.RandomSampler(seed=1)], 3, 2).runs}) == 3


def test_failed_and_infeasible_trials_are_never_the_best():
    def objective(trial):
        trial.set_constraint("even", trial.number % 2)
        return -trial.number + 0 * bowl(trial) if trial.number else np.nan

    (run,) = compare(objective, [RandomSampler], 1, 4).runs
    np.testing.assert_array_equal(run.best_values, [np.nan, np.nan, -2, -2])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samplers": {"auto": AutoSampler, "typo": "tpe"}}, "sampler must be"),
        ({"samplers": [RandomSampler, RandomSampler()]}, "same name"),
        ({"seeds": [1, 1]}, "different whole numbers"),
        ({"seeds": 0}, "seeds must be"),
        ({"n_trials": 0}, "n_trials must be"),
        ({"seed": 3}, "'seeds'"),
        ({"directions": ["minimize"] * 2}, "one objective"),
        ({"baseline": "untuned"}, "baseline must be"),
        ({"n_jobs": 2, "gpus_per_trial": 1}, "GPUs"),
    ],
)
def test_a_mistake_is_refused_before_any_trial(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        compare(pytest.fail, **{"samplers": PAIR} | arguments)


def test_a_baseline_must_give_every_value():
    with pytest.raises(ValueError, match="no value for 'y'"):
        compare(bowl, PAIR, baseline={"x": 0})


def test_the_baseline_is_not_said_to_beat_a_sampler_within_noise_of_it():
    result = of_values(steady=[1.0, 1.01, 0.99], erratic=[-3.0, 2.0, 7.0])
    baseline = Row("baseline", Estimate.of([0.5]), None, Estimate.of([]), [])
    assert "The baseline beats steady." in Comparison(result.direction, result.runs, baseline).verdict


def test_a_crash_among_studies_that_run_at_once_fails_only_its_trial():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return os._exit(3) if trial.number == 1 else x

    result = compare(objective, {"random": RandomSampler}, seeds=2, n_trials=3, n_jobs=2)
    assert [len(run.best_values) for run in result.runs] == [3, 3]
    assert all(run.best_trial.number != 1 for run in result.runs)


def test_a_cluster_gives_the_results_of_one_process(dask_client, tmp_path):
    def objective(trial):
        return trial.suggest_float("x", -1, 1) ** 2

    arguments = objective, {"random": RandomSampler}, 2, 3
    remote = compare(*arguments, backend=dask_client, n_jobs=2, storage=tmp_path / "compare.db")
    assert [run.value for run in remote.runs] == [run.value for run in compare(*arguments).runs]
