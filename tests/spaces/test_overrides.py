"""Limits, defaults and `set_space`: what the objective is given, whatever ranges it names."""

import random

import pytest

import trimtab as tt
from trimtab.exceptions import TrimtabWarning
from trimtab.samplers import RandomSampler, TPESampler


def objective(trial):
    x = trial.suggest_float("x", 0.4, 0.6, limits=(0, 1))
    if trial.suggest_categorical("kind", ["a", "b", "c"]) == "b":
        x += trial.suggest_int("depth", 2, 4, limits=(1, 9))
    return x


def latest(study, count, name):
    return [trial.params[name] for trial in study.trials[-count:] if name in trial.params]


@pytest.mark.parametrize("options", [{}, {"n_jobs": 2, "backend": "threads", "deterministic": True}, {"n_jobs": 2}])
def test_a_round_is_stored_and_keeps_all_history(path, options):
    study = tt.create_study(storage=path, seed=0, sampler=RandomSampler())
    study.optimize(objective, n_trials=12)
    before = study.trials
    study.set_space({"x": tt.Float(0.7, 0.9), "kind": ["b"], "depth": tt.Int(6, 8)})
    study = tt.load_study(storage=path)
    study.optimize(objective, n_trials=12, **options)
    assert study.trials[:12] == before
    assert all(0.7 <= x <= 0.9 for x in latest(study, 12, "x")) and set(latest(study, 12, "depth")) == {6, 7, 8}
    assert study.trials[-1].distributions["x"] == study.space["x"] == tt.Float(0.7, 0.9, limits=(0, 1))
    assert objective(study.trials[-1]) == study.trials[-1].value
    study.set_space({})
    study.optimize(objective, n_trials=6)
    assert all(0.4 <= x <= 0.6 for x in latest(study, 6, "x"))


def test_an_override_before_any_trial_applies_and_lapses_when_the_objective_changes():
    study = tt.create_study(seed=0)
    study.set_space({"x": tt.Float(0.1, 0.2)})
    study.optimize(objective, n_trials=4)
    study.optimize(lambda trial: trial.suggest_float("x", 0.4, 0.6, limits=(0.15, 1)), n_trials=4)
    assert all(0.1 <= x <= 0.2 for x in latest(study, 8, "x")) and min(latest(study, 4, "x")) >= 0.15
    study.optimize(lambda trial: trial.suggest_float("x", 0.5, 0.8, limits=(0, 1)), n_trials=4)
    assert min(latest(study, 4, "x")) >= 0.5


def test_no_override_gives_a_value_that_the_objective_does_not_allow():
    rng = random.Random(0)
    for _ in range(150):
        low = rng.randint(3, 10)
        own = rng.choice([tt.Int, tt.Float])(low, low + 5, limits=rng.choice([None, (1, 20)]))
        start = rng.randint(1, 18)
        wanted = rng.choice(
            [tt.Int(start, start + 9, step=3), tt.Float(start + 0.5, start + 4, log=True), [start, 7.5, "a", 12], start]
        )
        study = tt.create_study(sampler=RandomSampler(seed=0), allow_repeats=True)
        study.set_space({"x": wanted})
        lowest, highest = own.limits or (own.low, own.high)
        for _ in range(4):
            x = study.ask({"x": own})["x"]
            assert lowest <= x <= highest and type(x) is type(own.low)


def test_what_cannot_take_effect_is_named():
    study = tt.create_study(seed=0)
    study.optimize(objective, n_trials=3)
    with pytest.warns(TrimtabWarning, match=r"cut to Float\(0.5, 1.0"):
        study.set_space({"x": tt.Float(0.5, 7)})
    with pytest.warns(TrimtabWarning, match="Did you mean 'kind'"):
        study.set_space({"kidn": ["a"]})
    with pytest.raises(ValueError, match="lies outside"):
        study.set_space({"kind": ["z"]})
    with pytest.raises(ValueError, match="no parameter 'y'"):
        tt.create_study(space={"x": tt.Float(0, 1)}).set_space({"y": 1})


def test_a_declared_space_of_objects_is_narrowed_and_exhausted_without_repeats(caplog):
    space = {"function": [abs, min, max], "n": tt.Int(1, 9), "m": tt.Dependent("n", lambda n: tt.Int(0, n))}
    study = tt.minimize(lambda params: params["n"], space, n_trials=3, seed=0)
    study.set_space({"function": [max], "n": [2, 5], "m": tt.Int(1, 3)})
    study.optimize(lambda trial: trial["n"])
    points = [tuple(trial.params.values()) for trial in study.trials]
    assert len(set(points)) == len(points) and study.exhausted
    assert set(points) - set(points[:3]) == {(max, n, m) for n in (2, 5) for m in (1, 2, 3) if m <= n} - set(points[:3])


@pytest.mark.parametrize("sampler", [None, RandomSampler(), TPESampler()])
@pytest.mark.parametrize("n_jobs", [1, 3])
def test_the_defaults_are_tried_first_and_once(sampler, n_jobs):
    def with_defaults(trial):
        trial.suggest_categorical("weight", ["balanced", None], default=None)
        return trial.suggest_float("x", 0, 1, default=0.123) + trial.suggest_int("n", 1, 99, default=7)

    study = tt.create_study(sampler=sampler, seed=0)
    study.optimize(with_defaults, n_trials=8, n_jobs=n_jobs, backend="threads")
    is_default = [trial.params == {"weight": None, "x": 0.123, "n": 7} for trial in study.trials]
    assert sum(is_default) == 1 and (is_default[0] or n_jobs > 1)


def test_declared_defaults_survive_storage_and_follow_queued_trials(path):
    space = {"kind": tt.Categorical(["a", "c"], default="c"), "n": tt.Int(1, 9, default=2, limits=(0, 50))}
    tt.create_study(storage=path, space=space).enqueue_trial({"n": 5})
    study = tt.load_study(storage=path)
    study.optimize(lambda trial: 0, n_trials=2)
    assert study.trials[1].params == {"kind": "c", "n": 2} and study.space["n"].limits == (0, 50)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"limits": (0.5, 3)}, "must contain the range"),
        ({"limits": 3}, "must be a pair"),
        ({"limits": (0, float("inf"))}, "finite"),
        ({"limits": (0, 3), "log": True}, "limits above 0"),
        ({"default": 2}, "default 2 is not one of"),
    ],
)
def test_bad_hints_name_the_parameter(keywords, message):
    with pytest.raises(ValueError, match=f"'x'.*{message}"):
        tt.create_study().ask().suggest_float("x", 0.1, 1, **keywords)
