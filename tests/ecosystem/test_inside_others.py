"""Our samplers inside Optuna and Ray Tune. Ray itself is never started."""

import math
import pickle

import numpy as np
import pytest
from libraries import library, quiet_optuna  # noqa: F401
from support import bowl, distinct_points

import trimtab as tt
from trimtab import compat


def branching(trial):
    trial.suggest_int("constant", 3, 3)
    if trial.suggest_categorical("kind", ["line", "bowl"]) == "line":
        return 1 + trial.suggest_int("n", 1, 20) / 20
    return bowl(trial) + math.log10(trial.suggest_float("rate", 1e-4, 1, log=True) / 1e-2) ** 2


def test_in_optuna_it_takes_the_same_path_as_at_home(optuna):
    def objective(trial):
        return -bowl(trial) - (trial.suggest_int("n", 0, 50) - 20) ** 2 / 100

    there = optuna.create_study(direction="maximize", sampler=compat.TrimtabSampler(seed=3))
    home = tt.create_study(direction="maximize", seed=3)
    for study in (there, home):
        study.optimize(objective, n_trials=15)
    assert [trial.params for trial in there.trials] == [trial.params for trial in home.trials]


def test_in_optuna_it_finds_the_right_branch_and_goes_on_after_pickling(optuna):
    study = optuna.create_study(sampler=compat.TrimtabSampler(seed=0))
    study.enqueue_trial({"kind": "bowl"})
    study.enqueue_trial({"kind": "line", "n": 4})
    study.optimize(branching, n_trials=15)
    study = pickle.loads(pickle.dumps(study))
    study.optimize(branching, n_trials=15)
    assert study.best_value < 0.01
    assert len(distinct_points(study.trials)) == 30


def test_in_optuna_threads_and_pruned_trials_repeat_nothing(optuna):
    def objective(trial):
        value = trial.suggest_int("a", 0, 5) + trial.suggest_int("b", 0, 5)
        trial.report(value, 1)
        if trial.should_prune():
            raise optuna.TrialPruned
        return math.nan if value == 7 else value

    sampler = compat.TrimtabSampler(tt.samplers.TPESampler(), seed=0)
    study = optuna.create_study(sampler=sampler, pruner=optuna.pruners.HyperbandPruner(max_resource=3))
    study.optimize(objective, n_trials=1)
    study.optimize(objective, n_trials=29, n_jobs=3)
    assert len(distinct_points(study.trials)) == 30


def test_in_optuna_it_respects_constraints_with_several_objectives(optuna):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.set_constraint("small", x - 0.3)
        return x, 1 - x

    study = optuna.create_study(directions=["minimize"] * 2, sampler=compat.TrimtabSampler(seed=0))
    study.optimize(objective, n_trials=20)
    assert len(study.best_trials) >= 12  # random search expects 6


@pytest.fixture
def tune():
    yield library("ray.tune")
    assert not library("ray").is_initialized()


def drive(searcher, function, trials, start=0):
    configs = []
    for name in map(str, range(start, start + trials)):
        if (config := searcher.suggest(name)) == searcher.FINISHED:
            break
        configs.append(config)
        searcher.on_trial_result(name, {"score": 0.0, "training_iteration": 1})
        searcher.on_trial_complete(name, {"score": function(config), "training_iteration": 2})
    return configs


def test_in_tune_it_searches_a_nested_space(tune):
    data = np.zeros(3)
    space = {
        "model": {"rate": tune.loguniform(1e-5, 1), "layers": [tune.randint(1, 9), 4]},
        "shift": tune.randn(0, 2),
        "twice": tune.sample_from(lambda config: 2 * config["shift"]),
        "data": data,
    }
    searcher = compat.TrimtabSearch(seed=0, points_to_evaluate=[{"model": {"rate": 0.5}}])
    assert tune.search.ConcurrencyLimiter(searcher, 2).set_search_properties("score", "max", space)
    configs = drive(searcher, lambda c: -((math.log10(c["model"]["rate"]) + 3) ** 2) - (c["shift"] - 1) ** 2, 25)
    assert configs[0]["model"]["rate"] == 0.5
    assert all(c["twice"] == 2 * c["shift"] and c["data"] is data and c["model"]["layers"][1] == 4 for c in configs)
    assert searcher.study.best_value > -0.1
    assert searcher.study.best_trial.intermediate_values == {1: 0.0}


@pytest.mark.parametrize(
    "domain",
    [
        "randint(2, 6)",
        "qrandint(3, 12, 3)",
        "qrandint(2, 13, 3)",
        "qrandint(1, 4)",
        "lograndint(1, 6)",
        "qlograndint(2, 16, 4)",
        "quniform(0.5, 2, 0.25)",
        "qloguniform(0.5, 4, 0.5)",
        "choice(['a', (1, 2), None])",
    ],
)
def test_in_tune_a_discrete_domain_gives_each_of_tunes_own_values_once(tune, domain):
    domain = eval(domain, vars(tune))
    searcher = compat.TrimtabSearch({"x": domain}, "score", "min", sampler=tt.samplers.RandomSampler())
    ours = [config["x"] for config in drive(searcher, lambda config: 0, 50)]
    theirs = {domain.sample(random_state=seed) for seed in range(300)}
    assert sorted(map(repr, ours)) == sorted(map(repr, theirs))


def test_in_tune_a_restored_searcher_goes_on_as_an_unbroken_one(tune, tmp_path):
    def searcher():
        return compat.TrimtabSearch({"x": tune.uniform(-1, 1), "k": tune.qrandn(0, 1, 0.5)}, "score", "min", seed=1)

    def loss(config):
        return config["x"] ** 2 + config["k"]

    first, second = searcher(), compat.TrimtabSearch()
    configs = [*drive(first, loss, 4), first.suggest("open")]
    first.save_to_dir(str(tmp_path))
    second.restore_from_dir(str(tmp_path))
    second.on_trial_complete("open", {"score": loss(configs[-1])})
    assert configs + drive(second, loss, 3, start=5) == drive(searcher(), loss, 8)
    assert all(config["k"] % 0.5 == 0 for config in configs)


def test_in_tune_each_way_of_ending_is_recorded(tune):
    searcher = compat.TrimtabSearch({"x": tune.uniform(0, 1)}, ["a", "b/c"], ["min", "max"])
    searcher.add_evaluated_point({"x": 0.25}, [1.0, 2.0])
    for name in "123":
        searcher.suggest(name)
    searcher.on_trial_result("1", {"a": None, "b/c": None, "training_iteration": 1})  # not evaluated yet
    searcher.on_trial_complete("1", {"a": 3, "b": {"c": 4}})
    searcher.on_trial_complete("2", {"a": 0, "b/c": 9}, error=True)
    searcher.on_trial_complete("3")
    searcher.on_trial_complete("3")
    ended = [(trial.state.name, trial.values) for trial in searcher.study.trials]
    assert ended == [("COMPLETE", [1, 2]), ("COMPLETE", [3, 4]), ("FAIL", None), ("PRUNED", None)]


def test_in_tune_what_cannot_be_searched_is_refused_by_name(tune):
    with pytest.raises(ValueError, match=r"'a/b'.*tune\.choice"):
        compat.TrimtabSearch({"a": {"b": tune.grid_search([1, 2])}})
    with pytest.raises(ValueError, match=r"'a'.*further domains"):
        compat.TrimtabSearch({"a": tune.choice([{"b": tune.uniform(0, 1)}])})
    with pytest.raises(RuntimeError, match="a metric and a mode"):
        compat.TrimtabSearch({"a": tune.uniform(0, 1)}).suggest("0")
    searcher = compat.TrimtabSearch({"k": tt.Categorical([0, 1]), "n": tt.Int(1, 2, when={"k": 1})}, "score", "min")
    assert not searcher.set_search_properties("score", "min", {"b": tune.uniform(0, 1)})
    assert sorted(map(str, drive(searcher, len, 9))) == ["{'k': 0}", "{'k': 1, 'n': 1}", "{'k': 1, 'n': 2}"]
