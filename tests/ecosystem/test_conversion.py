import dataclasses
import math

import numpy as np
import pytest
import scipy.stats
from libraries import quiet_optuna  # noqa: F401
from support import bowl, random_study, states

import trimtab as tt
from trimtab import compat
from trimtab.exceptions import DuplicatedStudyError, TrimtabWarning

pytestmark = pytest.mark.filterwarnings("ignore:::optuna", "ignore:.*is experimental", "ignore::FutureWarning")

FIELDS = "number state values params datetime_start datetime_complete user_attrs intermediate_values constraints"


def contents(study, more=""):
    """As text, so that NaN equals NaN and 1 differs from True."""

    def field(trial, name):
        value = getattr(trial, name)
        return sorted(value.items()) if isinstance(value, dict) else value.name if name == "state" else value

    return [repr([field(trial, name) for name in (FIELDS + more).split()]) for trial in study.trials]


@pytest.fixture(params=["memory", "file"])
def places(request, tmp_path):
    """A storage of ours, and two of Optuna's."""
    if request.param == "memory":
        return None, None, None
    return tmp_path / "ours.db", f"sqlite:///{tmp_path}/first.db", f"sqlite:///{tmp_path}/second.db"


def busy_optuna_study(optuna, storage):
    def objective(trial):
        x = trial.suggest_float("x", 1e-3, 1, log=True)
        if trial.suggest_categorical("kind", ["tree", None, 2.5, False]) == "tree":
            trial.suggest_int("depth", 2, 10, step=2)
        trial.suggest_float("share", 0, 1, step=0.25)
        trial.set_user_attr("notes", {"seen": [1, "é"]})
        trial.set_constraint("size", x - 0.5)
        trial.storage.set_trial_system_attr(trial._trial_id, "own:key", [trial.number])
        for step in range(3):
            trial.report(math.nan if step == 1 else x + step, step)
        if trial.number % 4 == 1:
            raise optuna.TrialPruned
        return math.nan if trial.number % 4 == 2 else x

    sampler = optuna.samplers.RandomSampler(seed=1)
    study = optuna.create_study(storage=storage, study_name="old", direction="maximize", sampler=sampler)
    study.set_user_attr("data", "v2")
    study.set_metric_names(["accuracy"])
    study.enqueue_trial({"x": 7.0, "kind": "tree"}, user_attrs={"why": "out of range"})
    study.optimize(objective, n_trials=9)
    study.ask().suggest_float("x", 1e-3, 1, log=True)
    study.enqueue_trial({"x": 0.125})
    return study


def test_an_optuna_study_comes_over_and_goes_back_whole(optuna, places):
    ours, first, second = places
    original = busy_optuna_study(optuna, first)
    copy = compat.from_optuna(original, ours)
    if ours:
        copy = tt.load_study(storage=ours)
    assert set(states(copy)) == {"COMPLETE", "PRUNED", "FAIL", "RUNNING", "WAITING"}
    assert contents(copy) == contents(original)
    assert (copy.study_name, copy.user_attrs, copy.direction) == ("old", {"data": "v2"}, original.direction)
    assert copy.best_trial.number == original.best_trial.number != 0  # which is larger, but infeasible
    assert copy.trials[3].system_attrs["own:key"] == [3]

    back = compat.to_optuna(copy, second)
    assert contents(back, " distributions") == contents(original, " distributions")
    assert (back.user_attrs, back.metric_names) == (original.user_attrs, ["accuracy"])
    for before, after in zip(original.trials, back.trials, strict=True):
        assert before.system_attrs.items() <= after.system_attrs.items()


def test_an_imported_study_goes_on_with_its_queue_and_its_unfinished_trial(optuna):
    original = optuna.create_study()
    original.optimize(bowl, n_trials=8)
    unfinished = original.ask().suggest_float("x", -1, 1)
    original.enqueue_trial({"x": 0.125})
    copy = compat.from_optuna(original)
    copy.optimize(bowl, n_trials=10)
    assert [trial.params["x"] for trial in copy.trials[9:11]] == [0.125, unfinished]
    assert copy.best_value < 1e-4
    assert len(original.trials) == 10


def awkward_study(storage):
    """With all that Optuna cannot hold as it is."""

    def first(trial):
        trial.suggest_categorical("twins", [1, 1.0, True])
        trial.suggest_categorical("shape", [(8, 8), [4], math.sqrt])
        trial.suggest_categorical("kind", ["a", "b"])
        trial.suggest_float("rate", 1e-3, 1, log=True)
        trial.suggest_int("size", 1, 10, step=4)
        trial.suggest_int("count", 1, 9)
        trial.set_gradient({"rate": 0.5})
        trial.report(1.5, 0)
        if trial.number == 2:
            raise KeyError("bad luck")
        return {"loss": trial.number, "time": 2.0 - trial.number, "note": "fine"}

    def second(trial):
        trial.suggest_categorical("kind", ["c", "b"])
        trial.suggest_float("rate", -1, 1)
        trial.suggest_float("size", 0, 20)
        trial.suggest_categorical("count", ["all", 3])
        return {"loss": 9, "time": 9}

    study = random_study(storage=storage, study_name="new", directions=["minimize"] * 2, metric=["loss", "time"])
    study.optimize(first, n_trials=2)
    with pytest.raises(KeyError):
        study.optimize(first, n_trials=1)
    study.optimize(first, n_trials=5)
    study.enqueue_trial({"kind": "z"})
    with pytest.warns(TrimtabWarning, match="out of range"):
        study.optimize(second, n_trials=3)
    study.enqueue_trial({"shape": (8, 8)})
    return study


def test_a_study_goes_to_optuna_and_comes_back_whole(optuna, places):
    ours, theirs, _ = places
    original = awkward_study(ours)
    there = compat.to_optuna(original, theirs)
    if theirs:
        there = optuna.load_study(study_name="new", storage=theirs)
    assert [trial.values for trial in there.trials] == [trial.values for trial in original.trials]
    assert [trial.params.get("rate") for trial in there.trials] == [t.params.get("rate") for t in original.trials]
    assert [trial.number for trial in there.best_trials] == [trial.number for trial in original.best_trials]

    back = compat.from_optuna(there, ours, "again")
    if theirs:
        original._desk.objects.clear()  # an object travels as its label
    assert [dataclasses.astuple(trial) for trial in back.trials] == [dataclasses.astuple(t) for t in original.trials]
    assert contents(back) == contents(original)
    before, after = original._journal.history, back._journal.history
    for column in ("settings", "gradients", "endings", "to_retry"):
        assert getattr(after, column) == getattr(before, column)


def test_optuna_goes_on_with_an_exported_study(optuna, tmp_path):
    study = random_study()
    study.optimize(bowl, n_trials=12)
    study.trials[0].set_user_attr("array", np.arange(2))
    there = compat.to_optuna(study, f"sqlite:///{tmp_path}/theirs.db")
    assert (there.best_params, there.best_value) == (study.best_params, study.best_value)
    there.optimize(bowl, n_trials=2)
    assert contents(compat.from_optuna(there)) == contents(there)


def test_a_declared_space_survives_the_round_trip(optuna):
    space = {
        "kind": ["a", "b"],
        "n": tt.Int(1, 3, when={"kind": "a"}),
        "z": scipy.stats.norm(),
        "k": scipy.stats.poisson(3),
    }
    study = tt.minimize(lambda p: p["z"], space, n_trials=6, sampler=tt.samplers.RandomSampler(), seed=0)
    back = compat.from_optuna(compat.to_optuna(study))
    assert (back.space, back.trials) == (study.space, study.trials)
    assert back.ask().params == study.ask().params


def test_rounds_confirmations_and_forks_survive_the_round_trip(optuna):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1, limits=(-2, 2), default=0.25)
        total = trial.load_checkpoint() or 0
        for step in trial.steps(4):
            trial.report(total := total + x * x, step)
            trial.save_checkpoint(total)
        return total

    study = random_study(scheduler=tt.schedulers.PBT(population=4, interval=1))
    study.optimize(objective, total_trials=8)
    study.set_space({"x": tt.Float(-0.001, 0.001)})
    study.pruner = tt.pruners.NopPruner()
    study.optimize(objective, n_trials=2)
    study.confirm(objective, top=1, repeats=2)
    assert {"forked_from", "confirms"} <= {key for trial in study.trials for key in trial.system_attrs}

    there = compat.to_optuna(study)
    assert all(t.distributions["x"].low <= t.params["x"] <= t.distributions["x"].high for t in there.trials)
    back = compat.from_optuna(there)
    assert (back.trials, back.space, back.best_schedule()) == (study.trials, study.space, study.best_schedule())
    before, after = study._journal.history, back._journal.history
    assert (after.origins, sorted(after.judged), after.checkpoints) == (before.origins, sorted(before.judged), {})


def test_an_infinity_that_beats_everything_is_kept_but_never_the_best(optuna):
    original = optuna.create_study()
    original.optimize(lambda trial: [-math.inf, math.inf, 1.0][trial.number] + bowl(trial), n_trials=3)
    copy = compat.from_optuna(original)
    assert (states(copy), copy.best_trial.number) == (["FAIL", "COMPLETE", "COMPLETE"], 2)
    assert contents(compat.to_optuna(copy)) == contents(original)


def test_choices_that_are_objects_stay_objects_in_memory(optuna):
    original = optuna.create_study()
    original.optimize(lambda trial: trial.suggest_categorical("f", [math.sqrt])(4), n_trials=1)
    copy = compat.from_optuna(original)
    assert copy.best_params == compat.to_optuna(copy).best_params == {"f": math.sqrt}


def test_optuna_goes_on_with_lists_and_dicts_as_choices(optuna, places):
    def objective(trial):
        return len(trial.suggest_categorical("layers", [[8], [8, 8], {"width": 4}])) + bowl(trial)

    study = random_study()
    study.optimize(objective, n_trials=3)
    there = compat.to_optuna(study, places[1])
    assert contents(there) == contents(study)
    there.optimize(objective, n_trials=1)


def test_a_conversion_that_fails_leaves_nothing_behind(optuna, path, tmp_path):
    theirs, ours = optuna.create_study(study_name="same"), random_study(study_name="same")
    for study in (theirs, ours):
        study.optimize(lambda trial: trial.set_user_attr("model", object()) or bowl(trial), n_trials=1)
    url = f"sqlite:///{tmp_path}/theirs.db"
    with pytest.raises(TypeError, match="'model' of trial 0"):
        compat.from_optuna(theirs, path)
    with pytest.raises(TypeError, match="trial 0"):
        compat.to_optuna(ours, url)
    assert tt.get_all_study_names(path) == optuna.get_all_study_names(url) == []

    with pytest.raises(DuplicatedStudyError):
        compat.to_optuna(ours, theirs._storage)
    with pytest.raises(DuplicatedStudyError):
        compat.from_optuna(theirs, ours._journal.storage)
    assert len(theirs.trials) == len(ours.trials) == 1
    with pytest.raises(TypeError, match="takes an Optuna study"):
        compat.from_optuna(ours)
    with pytest.raises(TypeError, match="takes a trimtab study"):
        compat.to_optuna(theirs)
