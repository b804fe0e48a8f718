"""Several objectives, and constraints."""

import itertools
import math

import numpy as np
import pytest
from support import bowl, random_study, states

import trimtab as tt
from trimtab.exceptions import TrimtabWarning
from trimtab.samplers import Proposal, RandomSampler, TPESampler

BOTH = ["minimize", "maximize"]


def trade_off(trial):
    x = trial.suggest_float("x", 0, 1)
    trial.set_constraint("floor", 0.3 - x)
    return {"cost": x, "gain": x - trial.suggest_int("waste", 0, 2), "extra": 1}


def trade_off_study(**options):
    return random_study(directions=BOTH, metric=["cost", "gain"], **options)


def numbers(trials):
    return [trial.number for trial in trials]


def above(floor):
    return TPESampler(constraints_func=lambda trial: [floor - trial.params["x"]])


def record(x, **more):
    return tt.create_trial(params={"x": x}, distributions={"x": tt.Float(-1, 1)}, **more)


@pytest.mark.parametrize("directions", [["maximize"], BOTH, [*BOTH, "maximize"]])
def test_the_front_and_its_volume_match_brute_force(directions):
    rng, study = np.random.default_rng(0), random_study(directions=directions)
    signs = np.array([1 if direction == "minimize" else -1 for direction in directions])
    feasible = {}
    for count in range(60):
        trial, values, excess = study.ask(), rng.integers(0, 6, len(signs)), rng.choice([-1, 0, 1, math.nan])
        trial.set_constraint("c", excess)
        if count % 7 == 6:
            study.tell(trial, state=tt.TrialState.PRUNED if count % 2 else tt.TrialState.FAIL)
            continue
        study.tell(trial, values)
        if excess <= 0:
            feasible[trial.number] = values * signs
        beaten = {n for n, a in feasible.items() for b in feasible.values() if (b <= a).all() and (b < a).any()}
        assert numbers(study.best_trials) == sorted(feasible.keys() - beaten)
    cells = itertools.product(range(-6, 6), repeat=len(signs))
    assert study.hypervolume(6 * signs) == sum(any((a <= cell).all() for a in feasible.values()) for cell in cells)


@pytest.mark.parametrize("reference", [[1], 1, [1, math.nan], [[1, 1]]])
def test_a_reference_has_a_finite_value_for_each_objective(reference):
    with pytest.raises(ValueError, match="2 finite values"):
        trade_off_study().hypervolume(reference)


def test_an_infeasible_trial_is_never_the_best():
    study = random_study()
    study.add_trials([record(0.0, value=0, constraints={"a": -1, "b": miss}) for miss in (1e-9, math.nan)])
    with pytest.raises(ValueError, match="meets the constraints"):
        _ = study.best_trial
    study.add_trial(record(0.5, value=9, constraints={"a": 0}))
    assert (study.best_value, numbers(study.best_trials)) == (9, [2])
    assert "missed a constraint: 2" in study.summary()


def test_a_sampler_for_one_objective_is_refused_before_anything_is_stored(path):
    class Centre:
        def sample(self, space, history, context):
            return Proposal(space.point_at([0.5] * len(space), context.fixed))

    with pytest.raises(ValueError, match="cannot serve a study with 2 objectives"):
        tt.create_study(directions=BOTH, sampler=Centre(), storage=path)
    assert not path.exists()
    with pytest.raises(ValueError, match="cannot serve"):
        trade_off_study().sampler = Centre()


@pytest.mark.parametrize(
    ("returned", "reason"),
    [
        (1.0, "2 values are expected"),
        ((1, 2, 3), "2 values are expected"),
        ((1, None), "not a number"),
        ((1, math.nan), "NaN"),
        ((1, math.inf), "no real result could beat"),
        ({"a": 1, "b": 2}, "metric="),
    ],
)
def test_wrong_values_fail_the_trial(returned, reason):
    study = random_study(directions=BOTH)
    study.optimize(lambda trial: returned, n_trials=1)
    assert states(study) == ["FAIL"]
    assert reason in study.trials[0].fail_reason


@pytest.mark.parametrize("state", [tt.TrialState.COMPLETE, tt.TrialState.PRUNED])
def test_an_added_trial_has_a_value_for_each_direction(state):
    with pytest.raises(ValueError, match="for each direction"):
        trade_off_study().add_trial(record(0.5, value=1, state=state))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": BOTH}, "write directions="),
        ({"directions": "minimize"}, "must be a list"),
        ({"directions": set(BOTH)}, "must be a list"),
        ({"metric": ["a", "b"]}, "one metric for each direction"),
    ],
)
def test_mistaken_directions_say_what_to_write(options, message):
    with pytest.raises(ValueError, match=message):
        tt.create_study(**options)


def test_minimize_takes_several_metrics():
    study = tt.minimize(lambda p: {"a": p["x"], "b": -p["x"]}, {"x": [1, 2, 3]}, 3, metric=["a", "b"])
    assert len(study.best_trials) == 3


def test_a_reopened_study_has_the_same_front_table_and_summary(path):
    study = trade_off_study(storage=path)
    study.optimize(trade_off, n_trials=12, n_jobs=2, deterministic=True)
    reopened = tt.load_study(storage=path)
    assert reopened.best_trials == study.best_trials != []
    assert min(trial["x"] for trial in study.trials) < 0.3 <= min(trial["x"] for trial in study.best_trials)
    assert reopened.summary() == study.summary()
    assert "(minimize cost, maximize gain)" in study.summary()
    assert f"Best trade-offs ({len(study.best_trials)})" in study.summary()
    with pytest.raises(RuntimeError, match="best_trials"):
        _ = reopened.best_params
    with pytest.raises(ValueError, match="minimize and maximize"):
        tt.create_study(storage=path, load_if_exists=True, directions=BOTH[::-1])

    pytest.importorskip("pandas")
    table = reopened.trials_dataframe()
    assert table[["values_0", "values_1"]].to_numpy().tolist() == [trial.values for trial in study.trials]
    assert table["constraints_floor"].tolist() == [0.3 - trial["x"] for trial in study.trials]


def test_a_constraints_func_sees_the_finished_trial():
    choices, seen = [object()], []

    def objective(trial):
        trial.suggest_categorical("thing", choices)
        return 2.0

    study = tt.create_study(sampler=TPESampler(constraints_func=lambda trial: seen.append(trial) or [-1, 0]))
    study.optimize(objective, n_trials=1)
    assert (seen[0].value, seen[0].params) == (2.0, {"thing": choices[0]})
    assert seen[0].duration.total_seconds() >= 0
    assert study.best_trial.constraints == {"0": -1, "1": 0}


def test_a_failing_constraints_func_keeps_the_result_but_not_as_feasible():
    study = tt.create_study(sampler=TPESampler(constraints_func=lambda trial: [1 / 0]))
    with pytest.raises(ZeroDivisionError):
        study.optimize(bowl, n_trials=3)
    assert (states(study), study.best_trials) == (["COMPLETE"], [])


def test_added_trials_go_through_the_constraints_func():
    study = tt.create_study(sampler=above(0.5))
    study.add_trials([record(0.0, value=0), record(0.7, value=1)])
    assert study.best_params == {"x": 0.7}


@pytest.mark.parametrize("sampler", [None, RandomSampler()])
def test_a_constraints_func_cannot_be_dropped_by_accident(path, sampler):
    study = tt.create_study(storage=path, sampler=above(2))
    reader = tt.load_study(storage=path, sampler=sampler)
    with pytest.raises(ValueError, match="constraints_func"):
        reader.optimize(bowl, n_trials=1)
    study.optimize(bowl, n_trials=1)
    assert (states(study), reader.best_trials) == (["COMPLETE"], [])


def test_a_late_constraints_func_warns_of_unchecked_results():
    study = random_study()
    study.optimize(bowl, n_trials=1)
    with pytest.warns(TrimtabWarning, match="count as feasible"):
        study.sampler = above(0.5)


def test_a_trial_that_starts_again_drops_what_it_recorded_for_its_first_values():
    calls = []

    def objective(trial, high):
        calls.append(trial.number)
        if trial.suggest_int("a", 0, 1) == 1:
            return trial.suggest_float("x", 0, 1)
        trial.set_constraint("c", 1)
        trial.set_user_attr("zero", True)
        trial.report(1, 0)
        return trial.suggest_int("b", 0, high)

    study = random_study()
    study.enqueue_trial({"a": 0, "b": 0})
    study.optimize(lambda trial: objective(trial, 9), n_trials=1)
    study.optimize(lambda trial: objective(trial, 0), n_trials=8)
    assert len(calls) > len(study.trials)
    for trial in study.trials[1:]:
        assert (trial["a"], trial.constraints, trial.user_attrs, trial.intermediate_values) == (1, {}, {}, {})


def test_the_summary_says_when_the_front_lies_outside_the_space(path):
    trade_off_study(storage=path, space={"x": [1.0, 2.0]}).optimize(lambda t: {"cost": t["x"], "gain": t["x"]}, 2)
    narrowed = trade_off_study(storage=path, space={"x": [1.0]}, load_if_exists=True)
    assert "outside the current space: 1, in: x" in narrowed.summary()


def test_progress_says_when_no_trial_is_feasible(capsys):
    tt.create_study(sampler=above(2)).optimize(bowl, n_trials=2)
    assert "2 trials, none feasible" in capsys.readouterr().err


def test_metrics_from_numpy_keep_their_kind():
    study = random_study(metric="loss")
    study.optimize(lambda trial: {"loss": np.float32(1), "epochs": np.int64(3), "converged": np.True_}, n_trials=1)
    assert list(map(type, study.best_trial.metrics.values())) == [float, int, bool]
