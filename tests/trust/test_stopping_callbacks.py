import numpy as np
import pytest
from support import bowl, random_study

import trimtab as tt
from trimtab.callbacks import MaxTrialsCallback, StopOnPlateau
from trimtab.trial import TrialState

COMPLETE, PRUNED, FAIL, WAITING = TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL, TrialState.WAITING


def trials_until_stopped(values, callback, limit=300, **options):
    study = random_study(**options)
    study.optimize(lambda trial: (bowl(trial), values(trial.number))[1], n_trials=limit, callbacks=[callback])
    return len(study.trials)


def test_it_stops_on_a_plateau_whatever_the_unit_and_direction():
    lengths = {
        trials_until_stopped(lambda n: scale * (max(40 - n, 0) + 7), StopOnPlateau(), direction=direction)  # noqa: B023
        for scale, direction in [(1.0, "minimize"), (1e-9, "minimize"), (-1e9, "maximize")]
    }
    assert len(lengths) == 1
    assert 50 <= lengths.pop() <= 100


def test_small_steps_add_up_to_a_gain_unless_they_are_too_small_to_matter():
    assert trials_until_stopped(lambda n: -0.3 * n, StopOnPlateau(1.0)) == 300
    assert trials_until_stopped(lambda n: -1e-4 * n, StopOnPlateau(1.0)) == 30


def test_it_waits_for_a_result():
    assert trials_until_stopped(lambda n: np.inf if n < 100 else -n, StopOnPlateau(), limit=120) == 120


def test_a_front_that_still_grows_is_a_gain():
    both = {"directions": ["minimize", "maximize"]}
    assert trials_until_stopped(lambda n: (n, n), StopOnPlateau([0.5, 0.5]), **both) == 300
    assert trials_until_stopped(lambda n: (n, min(n, 9)), StopOnPlateau([0.5, 0.5]), **both) < 150


def test_gains_follow_a_stop_no_more_often_than_it_says():
    gained = 0
    for values in np.random.default_rng(0).random((40, 400)):
        count = trials_until_stopped(values.__getitem__, StopOnPlateau(0.02, chance=0.2), limit=380)
        assert count < 380
        gained += values[count : count + 20].min() < values[:count].min() - 0.02
    assert gained <= 0.2 * 40


def test_a_resumed_study_stops_where_an_unbroken_one_does(path):
    callback, whole = StopOnPlateau(), random_study()
    whole.optimize(bowl, n_trials=300, callbacks=[callback])
    random_study(storage=path).optimize(bowl, n_trials=20)
    resumed = tt.load_study(storage=path)
    resumed.optimize(bowl, n_trials=300, callbacks=[callback])
    assert len(resumed.trials) == len(whole.trials) < 300


@pytest.mark.parametrize("states", [(COMPLETE,), (COMPLETE, PRUNED), (FAIL,), [FAIL, WAITING], None])
def test_the_most_trials_are_counted_as_get_trials_counts_them(states):
    def objective(trial):
        if trial.number % 4 == 1:
            trial.study.enqueue_trial({})
            raise tt.TrialPruned
        return bowl(trial) if trial.number % 3 else np.nan

    study, counts = random_study(), []
    study.optimize(objective, n_trials=4)
    callbacks = [MaxTrialsCallback(12, states), lambda study, _: counts.append(len(study.get_trials(states=states)))]
    study.optimize(objective, n_trials=100, callbacks=callbacks)
    assert max(counts[:-1]) < 12 <= counts[-1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: StopOnPlateau(-1),
        lambda: StopOnPlateau([]),
        lambda: StopOnPlateau(chance=10),
        lambda: StopOnPlateau(horizon=0),
        lambda: MaxTrialsCallback(2.5),
        lambda: MaxTrialsCallback(5, COMPLETE),
    ],
)
def test_bad_arguments_are_refused_at_once(make):
    with pytest.raises((TypeError, ValueError), match="must be"):
        make()
