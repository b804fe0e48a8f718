import math

import pytest
from support import bowl, distinct_points, random_study, states

import trimtab as tt
from trimtab import TrialState
from trimtab.exceptions import TrimtabWarning


def test_open_trials_differ_and_can_be_told_in_any_order():
    study = random_study(space={"x": tt.Int(0, 3)})
    trials = [study.ask() for _ in range(4)]
    assert len(distinct_points(trials)) == 4
    with pytest.warns(TrimtabWarning, match="repeats"):
        study.ask()
    for trial in reversed(trials):
        assert study.tell(trial, trial["x"]).params == trial.params
    assert study.best_params == {"x": 0}


def test_a_trial_can_be_told_by_number_from_another_program(address):
    study = random_study(storage=address)
    params = study.ask({"x": tt.Float(-1, 1)}).params
    other = tt.load_study(storage=address)
    other.optimize(bowl, total_trials=2)
    assert states(other) == ["RUNNING", "COMPLETE", "COMPLETE"]
    other.tell(0, -1.0)
    assert study.best_params == params


def test_states_can_be_told():
    study = random_study()
    pruned = study.ask()
    pruned.report(0.5, 3)
    assert study.tell(pruned, state=TrialState.PRUNED).value == 0.5
    study.tell(study.ask(), state=TrialState.FAIL)
    with pytest.warns(TrimtabWarning, match="NaN"):
        study.tell(study.ask(), math.nan)
    assert states(study) == ["PRUNED", "FAIL", "FAIL"]


@pytest.mark.parametrize(
    "arguments",
    [
        (0, None, TrialState.COMPLETE),
        (0, 1.0, TrialState.FAIL),
        (0, 1.0, TrialState.WAITING),
        (7, 1.0),
        (-1, 1.0),
        (0.5, 1),
    ],
)
def test_a_wrong_tell_leaves_the_trial_open(arguments):
    study = random_study()
    study.ask()
    with pytest.raises((ValueError, TypeError), match=r"(?i)trial"):
        study.tell(*arguments)
    assert states(study) == ["RUNNING"]


def test_a_finished_trial_cannot_change():
    study = random_study()
    trial = study.ask()
    study.tell(trial, 1.0)
    for change in (lambda: study.tell(trial, 2.0), lambda: trial.report(1, 1), lambda: bowl(trial)):
        with pytest.raises(ValueError, match="not running"):
            change()
    assert study.tell(trial, 2.0, skip_if_finished=True).value == 1.0


def test_a_trial_belongs_to_its_own_study(path):
    study, namesake = random_study(study_name="s"), random_study(study_name="s", storage=path)
    study.ask()
    with pytest.raises(ValueError, match="belongs to"):
        study.tell(namesake.ask(), 1.0)
    assert tt.load_study(storage=path).tell(namesake.ask(), 1.0).number == 1


def test_only_an_asked_trial_can_be_told():
    study = random_study()
    with pytest.raises(ValueError, match="optimize"):
        study.optimize(lambda trial: study.tell(trial, 1.0), 1)
