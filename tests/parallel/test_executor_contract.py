"""What `optimize` must do on every back end."""

import itertools
import math
import time
import traceback

import pytest
from support import bowl, distinct_points, random_study, states, wait_until

import trimtab as tt


@pytest.fixture(params=["inline", "threads", "processes", "dask"])
def where(request):
    if request.param == "inline":
        return {}
    return {
        "n_jobs": 2,
        "backend": request.getfixturevalue("dask_client") if request.param == "dask" else request.param,
    }


def test_the_whole_trial_interface_works(where):
    study = random_study(metric="loss")
    study.set_user_attr("offset", 10)
    choices = [lambda x: x, lambda x: -x]
    study.enqueue_trial({"sign": choices[1], "n": 3}, user_attrs={"queued": True})

    def objective(trial):
        sign = trial.suggest_categorical("sign", choices)
        n, x = trial.suggest_int("n", 1, 9), bowl(trial)
        trial.report(x, n)
        trial.set_user_attr("saw", [trial.number, trial.seed, list(trial.params), trial.should_prune()])
        assert trial.study.direction.name == "MINIMIZE"
        with pytest.raises(TypeError, match="must be a string"):
            trial.set_user_attr(1, 1)
        if trial.number == 2:
            raise tt.TrialPruned
        return {"loss": sign(n) + study.user_attrs["offset"], "x": x}

    study.optimize(objective, 6, **where)
    assert states(study) == ["COMPLETE"] * 2 + ["PRUNED"] + ["COMPLETE"] * 3
    assert (study.trials[0].value, study.trials[0].user_attrs["queued"]) == (7, True)
    assert len({trial.user_attrs["saw"][1] for trial in study.trials}) == 6
    for trial in study.trials:
        assert trial.user_attrs["saw"][::2] == [trial.number, ["sign", "n", "x"]]
        assert trial.intermediate_values == {trial.params["n"]: bowl(trial)}
        assert trial.params["sign"] in choices
        assert trial.number == 2 or trial.value == trial.params["sign"](trial.params["n"]) + 10


def test_bad_trials_cost_only_themselves_and_the_objective_can_stop_the_search(where):
    study, seen = random_study(space={"x": tt.Float(0, 1)}), []

    def objective(trial, stop=study.stop):
        if trial.number == 0:
            raise KeyError("gone")
        if trial.number >= 4:
            stop()
        return math.nan if trial.number == 1 else trial["x"]

    study.optimize(objective, catch=KeyError, callbacks=[lambda _, trial: seen.append(trial.number)], **where)
    assert states(study)[:5] == ["FAIL", "FAIL", "COMPLETE", "COMPLETE", "COMPLETE"]
    assert sorted(seen) == list(range(len(study.trials)))


def test_an_error_is_raised_readably_once_running_trials_finish(where):
    class Awkward(Exception):
        def __init__(self, a, b):
            super().__init__(f"{a} and {b}")

    parallel = bool(where)

    def deep_inside():
        raise Awkward("this", "that")

    def objective(trial):
        bowl(trial)
        if trial.number == 1:
            deep_inside()
        if parallel:
            wait_until(lambda: "FAIL" in states(trial.study))
        return 0

    study = random_study()
    with pytest.raises(Awkward, match="this and that") as raised:
        study.optimize(objective, 2, **where)
    assert "in deep_inside" in "".join(traceback.format_exception(raised.value))
    assert states(study) == ["COMPLETE", "FAIL"]


def test_a_slow_trial_holds_up_no_other(where):
    parallel = bool(where)

    def objective(trial):
        bowl(trial)
        if trial.number == 0 and parallel:
            wait_until(lambda: states(trial.study).count("COMPLETE") == 4)
        return 0

    study = random_study()
    study.optimize(objective, total_trials=5, **where)
    assert states(study) == ["COMPLETE"] * 5


def branching(trial):
    """12 points. Which parameters a branch lacks only shows when its first trial returns."""
    kind = trial.suggest_categorical("kind", ["linear", "rbf"])
    gamma = trial.suggest_int("gamma", 1, 5) if kind == "rbf" else 0
    c = trial.suggest_int("c", 1, 2)
    time.sleep(0.01)
    return gamma + c


def test_a_space_is_exhausted_without_repeats(where):
    study = random_study()
    study.optimize(branching, 100, **where)
    complete = study.get_trials(states=[tt.TrialState.COMPLETE])
    assert len(complete) == len(distinct_points(complete)) == 12
    assert study.exhausted


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_many_workers_on_an_unknown_space_repeat_nothing(seed, deterministic):
    study = random_study(seed=seed)
    study.optimize(branching, 100, n_jobs=8, backend="threads", deterministic=deterministic)
    complete = study.get_trials(states=[tt.TrialState.COMPLETE])
    assert len(complete) == len(distinct_points(complete)) == 12
    assert "RUNNING" not in states(study)


@pytest.mark.parametrize("seed", range(4))
def test_a_branch_that_is_pruned_early_runs_once(seed):
    def objective(trial):
        if trial.suggest_int("a", 0, 2) + trial.suggest_int("b", 0, 1) == 2:
            time.sleep(0.02)
            raise tt.TrialPruned
        return trial.suggest_int("c", 0, 3)

    study = random_study(seed=seed)
    study.optimize(objective, 100, n_jobs=8, backend="threads")
    assert (states(study).count("PRUNED"), states(study).count("COMPLETE")) == (2, 16)


@pytest.mark.parametrize("seed", range(4))
def test_a_range_that_depends_on_an_earlier_value_is_kept_to(seed):
    def objective(trial):
        x = trial.suggest_int("x", 0, 2)
        return x - trial.suggest_int("y", 0, x)

    study = random_study(seed=seed)
    study.optimize(objective, 30, n_jobs=6, backend="threads")
    assert study.best_value == 0


@pytest.mark.parametrize("shape", [(1,), (3,), (2, 2), (2, 3, 2)])
def test_more_workers_than_points(shape):
    def objective(trial):
        values = [trial.suggest_int(f"x{i}", 0, size - 1) for i, size in enumerate(shape)]
        time.sleep(0.05)
        return sum(values)

    study = random_study()
    study.optimize(objective, 100, n_jobs=16, backend="threads")
    assert sorted(tuple(t.params.values()) for t in study.trials) == list(itertools.product(*map(range, shape)))
    assert set(states(study)) == {"COMPLETE"}


def test_the_search_stops_when_the_first_trials_all_fail(where, capsys):
    study = random_study()
    study.optimize(lambda trial: bowl(trial) / 0, 100, catch=ZeroDivisionError, **where)
    assert 20 <= len(study.trials) <= 21
    assert "all failed" in (last := capsys.readouterr().err.splitlines()[-1]) and "division by zero" in last


def test_failures_do_not_stop_a_search_that_has_a_result():
    study = random_study()
    study.optimize(lambda trial: bowl(trial) if trial.number == 19 else None, 50)
    assert len(study.trials) == 50
