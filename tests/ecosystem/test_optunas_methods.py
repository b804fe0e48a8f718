"""Optuna's own samplers and pruners, in our studies."""

import pickle

import pytest
from libraries import quiet_optuna  # noqa: F401
from optuna_scripts import own_pruners, own_sampler
from support import bowl, distinct_points, states

import trimtab as tt

pytestmark = pytest.mark.filterwarnings("ignore:.*is experimental", "ignore::FutureWarning")


class Mixed:
    """Optuna's names, but our studies."""

    def __init__(self, optuna):
        self.optuna = optuna

    def __getattr__(self, name):
        return getattr(tt if name == "create_study" else self.optuna, name)


def curve(trial):
    value = bowl(trial) + trial.suggest_int("n", 1, 64, log=True) / 64
    value += trial.suggest_categorical("shape", ["a", "b", None]) == "a"
    for step in range(9):
        trial.report(value + 1 / (step + 1), step)
        if trial.should_prune():
            raise __import__("optuna").TrialPruned
    return value


def course(study):
    return [(trial.params, trial.state.name, trial.last_step) for trial in study.trials]


@pytest.mark.parametrize("script", [own_sampler, own_pruners])
def test_a_class_derived_from_optunas_base_acts_as_it_does_there(optuna, script):
    assert list(script(Mixed(optuna))) == list(script(optuna))


@pytest.mark.parametrize(
    "sampler",
    ["RandomSampler(0)", "TPESampler(seed=0)", "NSGAIIISampler(population_size=4, seed=0)", "QMCSampler(seed=0)"],
)
@pytest.mark.parametrize("pruner", ["MedianPruner()", "SuccessiveHalvingPruner()"])
def test_optunas_own_take_the_same_course_as_at_home(optuna, sampler, pruner):
    courses = []
    for library in (optuna, tt):
        study = library.create_study(
            sampler=eval(sampler, vars(optuna.samplers)), pruner=eval(pruner, vars(optuna.pruners))
        )
        study.optimize(curve, n_trials=20)
        courses.append(course(study))
    points = [params for params, *_ in courses[0]]
    first_repeat = next((n for n, params in enumerate(points) if params in points[:n]), 20)  # which we replace
    assert first_repeat > 10
    assert courses[0][:first_repeat] == courses[1][:first_repeat]
    assert "PRUNED" in states(study)


def test_they_serve_parallel_trials_and_a_reopened_study(optuna, path):
    def methods():
        return {
            "sampler": optuna.samplers.CmaEsSampler(seed=0, popsize=4),
            "pruner": optuna.pruners.HyperbandPruner(1, 9),
        }

    tt.create_study(storage=path, **methods()).optimize(curve, n_trials=12, n_jobs=2, backend="threads")
    study = pickle.loads(pickle.dumps(tt.load_study(storage=path, **methods())))
    study.optimize(curve, n_trials=12, n_jobs=2, backend="threads", deterministic=True)
    assert set(states(study)) == {"COMPLETE", "PRUNED"}
    assert len(distinct_points(study.trials)) == 24


def test_optunas_grid_ends_the_search(optuna):
    study = tt.create_study(sampler=optuna.samplers.GridSampler({"x": [-1, 0, 0.5]}))
    study.optimize(bowl, n_trials=10)
    assert sorted(trial["x"] for trial in study.trials) == [-1, 0, 0.5]


def test_their_constraints_decide_our_best_trial_and_their_repeats_are_replaced(optuna):
    sampler = optuna.samplers.TPESampler(seed=0, constraints_func=lambda trial: [5 - trial.params["n"]])
    study = tt.create_study(sampler=sampler)
    study.optimize(lambda trial: trial.suggest_int("n", 0, 14), n_trials=30)
    assert (len(study.trials), study.best_value) == (15, 5)


def test_ask_and_tell_reach_after_trial_at_once(optuna):
    ended = []

    class Listener(optuna.samplers.RandomSampler):
        def after_trial(self, study, trial, state, values):
            ended.append((trial.params, state, values))

    study = tt.create_study(sampler=Listener(), space={"f": [abs, len]})
    study.tell(study.ask(), 3)
    assert [(list(params), *rest) for params, *rest in ended] == [(["f"], optuna.trial.TrialState.COMPLETE, [3])]
    assert study.best_params["f"] in (abs, len)


def test_a_sampler_of_ours_in_an_optuna_study_says_what_to_use(optuna):
    with pytest.raises(TypeError, match="TrimtabSampler"):
        optuna.create_study(sampler=tt.samplers.TPESampler()).optimize(bowl, n_trials=1)
