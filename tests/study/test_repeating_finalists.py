import random

import pytest

import trimtab as tt


def noisy(trial):
    return trial.suggest_int("x", 0, 50) + random.Random(trial.seed).gauss(0, 1)


@pytest.mark.parametrize("options", [{}, {"n_jobs": 2, "backend": "threads"}])
def test_repeats_are_stored_but_are_no_results_of_the_search(path, options):
    study = tt.create_study(storage=path, seed=0)
    study.optimize(noisy, n_trials=10)
    best, top = study.best_trial, sorted(study.trials, key=lambda trial: trial.value)[:3]
    study.enqueue_trial({"x": 49})
    result = study.confirm(lambda trial: noisy(trial) - 100, top=3, repeats=4, **options)

    study = tt.load_study(storage=path)
    assert study.best_trial == best and len(study.trials) == 23
    for trial in top:
        repeats = [one for one in study.trials if one.system_attrs.get("confirms") == trial.number]
        assert [one.params for one in repeats] == [trial.params] * 4
        (finalist,) = (one for one in result.finalists if one.number == trial.number)
        assert finalist.mean == pytest.approx(sum(one.value for one in repeats) / 4)
    assert all(one.mean > -50 for one in study.confirm(noisy, top=2, repeats=2).finalists)
    study.optimize(noisy, total_trials=12)
    assert len(study.trials) == 28


def test_the_function_given_to_minimize_still_gets_a_dict():
    def function(params):
        return dict(**params)["x"]

    assert tt.minimize(function, {"x": tt.Int(0, 5)}, n_trials=6).confirm(function, top=2, repeats=2).identical


def test_a_finalist_is_never_confirmed_with_other_values():
    study = tt.create_study(seed=0)
    study.optimize(noisy, n_trials=10)
    with pytest.raises(ValueError, match="no longer offers its value of 'x'"):
        study.confirm(lambda trial: trial.suggest_int("x", 60, 70))
    with pytest.raises(TypeError, match="Did you mean 'repeats'"):
        study.confirm(noisy, repeat=3)
