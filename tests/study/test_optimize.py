"""Budgets, callbacks, results and the ways in which a trial ends."""

import math
import time
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from support import bowl, distinct_points, random_study, states

import trimtab as tt


def raising(error):
    def objective(trial):
        bowl(trial)
        raise error

    return objective


def test_n_trials_adds_and_total_trials_tops_up():
    study = random_study()
    for limits, count in [
        ({"n_trials": 3}, 3),
        ({"total_trials": 5}, 5),
        ({"total_trials": 4}, 5),
        ({"n_trials": 0}, 5),
        ({"n_trials": 1, "total_trials": 9}, 6),
        ({"n_trials": 9, "total_trials": 7}, 7),
    ]:
        study.optimize(bowl, **limits)
        assert states(study) == ["COMPLETE"] * count


def test_the_timeout_lets_a_running_trial_finish():
    study = random_study()
    study.optimize(bowl, timeout=0)
    study.optimize(lambda trial: time.sleep(0.6) or bowl(trial), timeout=0.5)
    assert states(study) == ["COMPLETE"]


@pytest.mark.parametrize(
    "options", [{"n_trials": -1}, {"n_trials": 2.5}, {"timeout": math.nan}, {"catch": "x"}, {"callbacks": [1]}]
)
def test_bad_arguments_start_no_trial(options):
    study = random_study()
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        study.optimize(bowl, **options)
    assert study.trials == []


def test_callbacks_see_each_trial_and_can_stop_the_search():
    study, seen = random_study(), []
    callbacks = [lambda s, t: seen.append((s, t)), lambda s, t: t.number == 2 and s.stop()]
    study.optimize(bowl, callbacks=callbacks)
    assert seen == [(study, trial) for trial in study.trials]
    assert len(seen) == 3
    with pytest.raises(RuntimeError, match="while optimize"):
        study.stop()


def test_a_failing_callback_costs_no_result():
    study = random_study()
    with pytest.raises(ZeroDivisionError):
        study.optimize(bowl, 3, callbacks=[lambda *_: 1 / 0])
    assert states(study) == ["COMPLETE"]


def test_optimize_cannot_be_nested():
    study = random_study()
    with pytest.raises(RuntimeError, match="same study"):
        study.optimize(lambda trial: study.optimize(bowl, 1), 1)


class Tensor:
    def __float__(self):
        return 1.5


@pytest.mark.parametrize(
    "result",
    [
        np.array([1.5]),
        np.array([[1.5]]),
        np.array(1.5),
        np.float32(1.5),
        [1.5],
        Decimal("1.5"),
        Fraction(3, 2),
        Tensor(),
    ],
)
def test_anything_that_holds_one_number_is_a_result(result):
    study = random_study()
    study.optimize(lambda trial: result, 1)
    assert (study.best_value, type(study.best_value)) == (1.5, float)


@pytest.mark.parametrize(
    ("result", "reason"),
    [
        (None, "None"),
        ("1.5", "'1.5'"),
        (np.str_("1.5"), "1.5"),
        (np.array(["1.5"]), "1.5"),
        ((1.0, 2.0), "2 values"),
        (np.zeros(3), "3 values"),
        ([], "0 values"),
        (1 + 2j, "not a number"),
        (10**400, "not a number"),
        (np.ma.masked, "not a number"),
        (math.nan, "NaN"),
        ({"a": 1, "b": 2}, "metric="),
    ],
)
def test_anything_else_fails_the_trial_with_the_reason(result, reason):
    study = random_study()
    study.optimize(lambda trial: result, 2)
    assert states(study) == ["FAIL", "FAIL"]
    with pytest.raises(ValueError, match=reason):
        _ = study.best_trial


@pytest.mark.parametrize(("direction", "worst"), [("minimize", math.inf), ("maximize", -math.inf)])
def test_only_the_worst_infinity_is_a_result(path, direction, worst):
    study = tt.create_study(storage=path, direction=direction, seed=0)
    study.optimize(lambda trial: [bowl(trial), worst, -worst][trial.number % 3], 15)
    reopened = tt.load_study(storage=path)
    assert states(reopened) == ["COMPLETE", "COMPLETE", "FAIL"] * 5
    assert reopened.trials[1].value == worst
    assert math.isfinite(reopened.best_value)


def test_named_metrics_are_all_kept(path):
    study = random_study(storage=path, metric="score", direction="maximize")
    study.optimize(lambda trial: {"size": np.int64(3), "score": trial.number, "curve": np.ones(2), "model": object}, 3)
    study.optimize(lambda trial: {"scores": 9}, 1)
    *_, best, failed = tt.load_study(storage=path).trials
    assert study.best_value == 2
    assert best.metrics == {"size": 3, "score": 2, "curve": [1, 1], "model": "<class 'object'>"}
    assert "'scores'" in failed.fail_reason


def test_a_caught_exception_fails_its_trial_for_good():
    study = random_study()
    study.optimize(raising(KeyError("gone")), total_trials=3, catch=LookupError)
    assert states(study) == ["FAIL"] * 3
    assert len(distinct_points(study.trials)) == 3
    assert study.trials[0].fail_reason == "KeyError: 'gone'"
    assert "raise error" in study.trials[0].system_attrs["traceback"]


def test_a_pruned_trial_keeps_its_last_report_and_is_never_the_best():
    def objective(trial):
        trial.report(-5, 1)
        trial.report(-3, 0)
        if trial.number:
            raise tt.TrialPruned
        return bowl(trial)

    study = random_study()
    study.optimize(objective, total_trials=2)
    assert states(study) == ["COMPLETE", "PRUNED"]
    assert (study.best_trial.number, study.trials[1].value) == (0, -5)


def test_the_point_of_an_uncaught_exception_is_tried_once_more(path):
    study = random_study(storage=path)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            tt.load_study(storage=path).optimize(raising(ZeroDivisionError()), 5)
    study.optimize(bowl, total_trials=2)
    first, second, third = study.trials
    assert first.params == second.params != third.params
    assert second.system_attrs["retry_of"] == 0


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
def test_an_interrupted_point_is_retried_twice_and_does_not_count(interruption):
    study = random_study()
    for _ in range(3):
        with pytest.raises(interruption):
            study.optimize(raising(interruption), 5, catch=Exception)
    study.optimize(bowl, total_trials=1)
    assert states(study) == ["FAIL", "FAIL", "FAIL", "COMPLETE"]
    assert (len(distinct_points(study.trials[:3])), len(distinct_points(study.trials))) == (1, 2)


def test_attributes_are_copied_and_stored(path):
    def objective(trial):
        rows = [1]
        trial.set_user_attr("rows", rows)
        rows.append(2)
        trial.set_user_attr("score", np.float32(0.5))
        return 0

    for storage in (None, path):
        study = random_study(storage=storage)
        study.set_user_attr("data", {"name": "iris"})
        study.optimize(objective, 1)
        study.user_attrs["data"].clear()
        study.best_trial.user_attrs["rows"].clear()
        assert (study.user_attrs, study.best_trial.user_attrs) == (
            {"data": {"name": "iris"}},
            {"rows": [1], "score": 0.5},
        )
    with pytest.raises(TypeError, match="'model' cannot be kept"):
        study.set_user_attr("model", object())
    assert tt.load_study(storage=path).trials == study.trials


def test_minimize_and_maximize_pass_their_options_on(path):
    space, seen = {"x": tt.Int(0, 5), "constant": "c"}, []
    assert tt.minimize(lambda p: p["x"], space).best_params == {"x": 0, "constant": "c"}
    tt.maximize(lambda p: {"a": p["x"], "b": 0}, space, storage=path, metric="a", callbacks=[lambda *a: seen.append(a)])
    assert (tt.load_study(storage=path).best_value, len(seen)) == (5, 6)
    with pytest.raises(TypeError, match="n_trials"):
        tt.minimize(len, space, n_trial=3)


def test_bad_options_for_minimize_leave_no_study_in_the_way(path):
    with pytest.raises(ValueError, match="timeout"):
        tt.minimize(len, {"x": [1, 2]}, timeout=-1, storage=path, study_name="s")
    assert tt.get_all_study_names(path) == []


def test_a_record_runs_again_with_its_own_seed(path):
    def noisy(trial):
        return bowl(trial) + trial.seed

    random_study(storage=path).optimize(noisy, n_trials=2)
    study = random_study(storage=path, load_if_exists=True, seed=1)
    study.optimize(noisy, n_trials=2)
    assert [noisy(trial) for trial in study.trials] == [trial.value for trial in study.trials]
    assert max(study.trials).number == 3
