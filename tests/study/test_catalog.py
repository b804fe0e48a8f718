"""Creating, resuming, copying and deleting studies."""

import copy
import gc
import pickle

import pytest
from support import bowl, random_study, run_program

import trimtab as tt
from trimtab.exceptions import DuplicatedStudyError, StudyNotFoundError, TrimtabWarning


def branching(trial):
    kind = trial.suggest_categorical("kind", ["a", "b"])
    return bowl(trial) + (trial.suggest_int("n", 1, 9) if kind == "b" else 0) + trial.seed % 7 / 100


def test_create_load_copy_and_delete(address, tmp_path):
    study = random_study(storage=address, study_name="first", direction="maximize")
    study.optimize(branching, 4)
    with pytest.raises(DuplicatedStudyError, match="load_if_exists"):
        tt.create_study(storage=address, study_name="first")
    assert tt.load_study(storage=address).trials == study.trials

    tt.copy_study(from_study_name="first", from_storage=address, to_storage=address, to_study_name="second")
    tt.copy_study(from_study_name="second", from_storage=address, to_storage=tmp_path / "other.db")
    assert tt.load_study(storage=tmp_path / "other.db").best_trial == study.best_trial
    assert tt.get_all_study_names(address) == ["first", "second"]
    with pytest.raises(ValueError, match="several studies"):
        tt.load_study(storage=address)
    with pytest.raises(StudyNotFoundError, match="'second'"):
        tt.load_study(storage=address, study_name="secnod")

    tt.delete_study(study_name="first", storage=address)
    assert tt.get_all_study_names(address) == ["second"]
    with pytest.raises(StudyNotFoundError, match="deleted"):
        study.optimize(branching, 1)


def test_resuming_needs_no_name(path):
    for _ in range(2):
        random_study(storage=path, load_if_exists=True).optimize(bowl, 2)
    assert len(tt.load_study(storage=path).trials) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"direction": "up"}, "'minimize' or 'maximize'"),
        ({"direction": "minimize", "directions": ["minimize"]}, "not both"),
        ({"sampler": tt.samplers.RandomSampler}, "sampler must be"),
        ({"seed": 0.5}, "whole number"),
        ({"study_name": "a\0b"}, "printable"),
        ({"space": {}}, "no parameters"),
        ({"metric": ["a", "b"]}, "one metric"),
    ],
)
def test_bad_settings_create_nothing(path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tt.create_study(storage=path, **options)
    assert not path.exists()


@pytest.mark.parametrize(("stored", "other"), [("maximize", "minimize"), ("minimize", "maximize")])
def test_the_direction_cannot_change(path, stored, other):
    where = {"storage": path, "study_name": "s", "load_if_exists": True}
    random_study(direction=stored, **where).optimize(bowl, 2)
    for options in ({"direction": other}, {"directions": [tt.study.StudyDirection[other.upper()]]}):
        with pytest.raises(ValueError, match=f"{stored}.*{other}"):
            tt.create_study(**options, **where)
    with pytest.raises(ValueError, match=f"{stored}.*{other}"):
        getattr(tt, other)(lambda p: p["x"], {"x": tt.Float(0, 1)}, 1, **where)
    assert tt.create_study(**where).direction.name.lower() == stored


def test_the_metric_cannot_change_under_results(path):
    where = {"storage": path, "load_if_exists": True}
    random_study(metric="los", **where).optimize(lambda trial: {"loss": bowl(trial), "size": 1}, 1)
    tt.create_study(metric="loss", **where).optimize(lambda trial: {"loss": bowl(trial), "size": 1}, 1)
    with pytest.raises(ValueError, match=r"'loss'.*'size'"):
        tt.create_study(metric="size", **where)


@pytest.mark.parametrize("sampler", [tt.samplers.RandomSampler(), None], ids=["random", "default"])
@pytest.mark.parametrize("seed", [3, None])
def test_a_reopened_study_goes_on_as_if_unbroken(path, sampler, seed):
    study = tt.create_study(storage=path, study_name="s", sampler=sampler, seed=seed)
    memory = tt.storage.InMemoryStorage()
    tt.copy_study(from_study_name="s", from_storage=path, to_storage=memory)
    unbroken = tt.load_study(storage=memory)
    unbroken.optimize(branching, 24)
    study.optimize(branching, 12)
    tt.load_study(storage=path).optimize(branching, 12)
    assert [(t.params, t.value) for t in study.trials] == [(t.params, t.value) for t in unbroken.trials]


def test_a_seed_means_the_same_in_another_program_and_by_ask_and_tell():
    code = """
        study = tt.create_study(sampler=tt.samplers.RandomSampler(seed=0))
        study.optimize(lambda trial: trial.suggest_float("x", -1, 1), 3)
        print([trial.params["x"] for trial in study.trials])
    """
    study, values = random_study(), []
    for _ in range(3):
        trial = study.ask()
        values.append(study.tell(trial, trial.suggest_float("x", -1, 1)).value)
    assert run_program(code).stdout.strip() == str(values)
    assert random_study(seed=1).ask().suggest_float("x", -1, 1) != values[0]


class Centre:
    def sample(self, space, history, context):
        return tt.samplers.Proposal(space.point_at([0.5] * len(space), context.fixed))


def test_a_built_in_sampler_is_remembered_and_another_is_missed(path):
    random_study(storage=path, study_name="built in")
    assert tt.load_study(storage=path, study_name="built in").sampler == tt.samplers.RandomSampler()
    tt.create_study(storage=path, study_name="own", sampler=Centre())
    with pytest.warns(TrimtabWarning, match="Centre"):
        tt.load_study(storage=path, study_name="own").optimize(bowl, 1)


@pytest.mark.parametrize("duplicate", [lambda study: pickle.loads(pickle.dumps(study)), copy.deepcopy])
def test_a_pickled_study_goes_on_by_itself_in_memory_and_shares_a_file(path, duplicate):
    for storage, shared in [(None, False), (path, True)]:
        study = random_study(storage=storage)
        study.optimize(branching, 3)
        twin = duplicate(study)
        twin.optimize(branching, 2)
        assert twin.trials[:3] == study.trials[:3]
        assert (len(twin.trials), len(study.trials)) == (5, 5 if shared else 3)


def test_a_pickled_study_keeps_choices_that_are_objects():
    study = random_study()
    study.optimize(lambda trial: trial.suggest_categorical("f", [min, max])(1, 2), 2)
    assert pickle.loads(pickle.dumps(study)).best_params == {"f": min}


def test_importing_loads_nothing_heavy():
    heavy = ["scipy", "sklearn", "plotly", "pandas", "distributed", "psycopg", "cloudpickle", "joblib", "psutil"]
    result = run_program(f"tt.create_study(); print([name for name in {heavy} if name in sys.modules])")
    assert result.stdout.strip() == "[]"


@pytest.mark.parametrize("enabled", [True, False])
def test_opening_a_long_study_leaves_the_collector_as_it_was(path, monkeypatch, enabled):
    monkeypatch.setattr("trimtab.study.journal._MANY_OBJECTS", -1)
    frozen = gc.get_freeze_count()
    gc.enable() if enabled else gc.disable()
    try:
        tt.create_study(storage=path)
        assert (gc.isenabled(), gc.get_freeze_count()) == (enabled, frozen)
    finally:
        gc.enable()
