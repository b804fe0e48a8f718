"""What every sampler must do. A class that `trimtab.samplers` exports joins by itself."""

import dataclasses
import math
import pickle

import pytest
from support import distinct_points, run_program, states

import trimtab as tt
from trimtab import samplers

NAMES = [name for name in samplers.__all__ if name.endswith("Sampler") and name not in ("Sampler", "BaseSampler")]
NEED_A_FINITE_SPACE = {"GridSampler", "BruteForceSampler"}
REQUIRED = {"PartialFixedSampler": {"fixed_params": {"n": 2}, "base_sampler": samplers.TPESampler(n_startup_trials=4)}}
# So that a short study gets past the opening trials.
SMALL = {"n_startup_trials": 4, "population_size": 4, "popsize": 4}


@pytest.fixture(params=NAMES)
def name(request):
    return request.param


@pytest.fixture
def sampler(name):
    kind = getattr(samplers, name)
    fields = {field.name for field in dataclasses.fields(kind)}
    return kind(seed=3, **REQUIRED.get(name, {}), **{key: SMALL[key] for key in SMALL.keys() & fields})


@pytest.fixture
def step(name):
    return 0.001 if name in NEED_A_FINITE_SPACE else None


@pytest.fixture
def mixed(step):
    def objective(trial):
        loss = (trial.suggest_float("x", -1, 2, step=step) - 0.3) ** 2 + 0.1 * trial.suggest_int("n", 0, 10, step=2)
        if trial.suggest_categorical("model", ["tree", "net", None]) == "net":
            loss += abs(math.log10(trial.suggest_float("rate", 0.001, 1, log=step is None, step=step)) + 2)
            return loss + 1 / trial.suggest_int("width", 1, 512, log=True)
        return loss + trial.suggest_float("share", 0, 1, step=0.25)

    return objective


def run(sampler, objective, trials, **options):
    study = tt.create_study(sampler=sampler, **options)
    study.optimize(objective, trials)
    return study


def points(study):
    return [trial.params for trial in study.trials]


def test_values_obey_a_mixed_conditional_space(sampler, mixed):
    study = run(sampler, mixed, 16)
    assert states(study) == ["COMPLETE"] * 16
    assert len(distinct_points(study.trials)) == 16
    for params in points(study):
        assert -1 <= params["x"] <= 2 and type(params["x"]) is float
        assert params["n"] in range(0, 11, 2) and type(params["n"]) is int
        if params["model"] == "net":
            assert 0.001 <= params["rate"] <= 1 and params["width"] in range(1, 513)
        else:
            assert params["share"] in (0, 0.25, 0.5, 0.75, 1)


def test_a_declared_space_with_a_dependent_range_is_tried_exactly_once(sampler):
    space = {
        "kind": ["flat", "deep"],
        "depth": tt.Int(1, 3, when={"kind": "deep"}),
        "leaves": tt.Dependent("depth", lambda depth: tt.Int(1, depth + 1)),
        "threads": 1,
    }
    study = run(sampler, lambda trial: trial.params.get("leaves", 2.5), 30, space=space)
    expected = [("deep", depth, leaves) for depth in (1, 2, 3) for leaves in range(1, depth + 2)] + [("flat", 0, 0)]
    assert sorted((p["kind"], p.get("depth", 0), p.get("leaves", 0)) for p in points(study)) == expected
    assert study.exhausted


def test_a_learned_space_is_exhausted_and_then_widened(sampler):
    def objective(trial):
        return trial.suggest_int("a", 1, top) + (trial.suggest_int("b", 0, 1) if trial.suggest_int("c", 0, 1) else 0)

    top = 3
    study = run(sampler, objective, 30)
    assert len(study.trials) == len(distinct_points(study.trials)) == 9
    top = 4
    study.optimize(objective, 30)
    assert len(study.trials) == len(distinct_points(study.trials)) == 12


def test_it_goes_on_through_failed_pruned_and_infinite_trials(sampler, mixed):
    def objective(trial):
        loss = mixed(trial)
        if trial.number < 5 or trial.number % 4 == 0:
            return math.nan
        if trial.number % 4 == 1:
            if trial.number > 5:
                trial.report(loss, 0)
            raise tt.TrialPruned
        return math.inf if trial.number == 6 else loss

    study = run(sampler, objective, 16)
    assert len(distinct_points(study.trials)) == 16
    assert math.isfinite(study.best_value)


def test_equal_results_do_no_harm(sampler, mixed):
    assert len(distinct_points(run(sampler, lambda trial: 0 * mixed(trial), 10).trials)) == 10


def test_pending_trials_differ_and_may_end_in_any_order(sampler):
    study = tt.create_study(sampler=sampler, space={"a": tt.Int(0, 3), "b": ["p", "q", "r", "s"]})
    for _ in range(2):
        for trial in reversed([study.ask() for _ in range(8)]):
            study.tell(trial, trial.params["a"])
    assert len(distinct_points(study.trials)) == 16


def test_queued_values_are_kept(sampler, mixed):
    study = run(sampler, mixed, 6)
    study.enqueue_trial({"model": "net", "n": 8})
    study.optimize(mixed, 2)
    assert points(study)[6].items() >= {"model": "net", "n": 8}.items()


def test_a_reopened_study_goes_on_exactly(sampler, mixed, path):
    run(sampler, mixed, 9, storage=path)
    reopened = tt.load_study(storage=path)
    assert type(reopened.sampler) is type(sampler)
    reopened.optimize(mixed, 7)
    assert points(reopened) == points(run(sampler, mixed, 16))


def test_a_reopened_study_obeys_a_changed_space(sampler, step, path):
    def before(trial):
        trial.suggest_categorical("model", ["a", "b", "c"])
        return trial.suggest_float("x", 0, 1, step=step) + trial.suggest_int("gone", 0, 5)

    def after(trial):
        trial.suggest_categorical("model", ["d", "c", "a"])
        return trial.suggest_float("x", 0.5, 4, step=step) + trial.suggest_int("new", 1, 64, log=True)

    old = points(run(sampler, before, 8, storage=path))
    study = tt.load_study(storage=path)
    study.optimize(after, 8)
    assert points(study)[:8] == old
    assert states(study) == ["COMPLETE"] * 16
    for params in points(study)[8:]:
        assert params["model"] in "dca" and 0.5 <= params["x"] <= 4 and 1 <= params["new"] <= 64


def test_maximising_is_minimising_the_negation(sampler, mixed):
    low, high = tt.create_study(sampler=sampler), tt.create_study(sampler=sampler, direction="maximize")
    for _ in range(7):  # in turns, so that a sampler that keeps state of its own mixes the two up
        low.optimize(mixed, 2)
        high.optimize(lambda trial: -mixed(trial), 2)
    assert points(low) == points(high)


def test_a_sampler_is_a_value(sampler, mixed):
    run(sampler, mixed, 5)
    assert pickle.loads(pickle.dumps(sampler)) == sampler
    with pytest.raises(dataclasses.FrozenInstanceError):
        sampler.seed = 1


def test_no_sampler_makes_the_import_slow():
    assert run_program("tt.samplers; print(sorted({'scipy', 'sklearn', 'cmaes'} & set(sys.modules)))").stdout == "[]\n"
