import numpy as np
import pytest

import trimtab as tt
from trimtab.exceptions import TrimtabWarning
from trimtab.samplers.guided import trust

NAMES = "abcdef"
SPACE = dict.fromkeys(NAMES, tt.Float(0, 1))
OPTIMUM = np.array([0.15, 0.8, 0.25, 0.9, 0.7, 0.2])


def bowl(optimum):
    return lambda params: float(np.sum((np.array([params[name] for name in NAMES]) - optimum) ** 2))


def explored(function, space=SPACE, seed=0, n_trials=40, search=tt.minimize):
    return search(function, space, n_trials, sampler=tt.samplers.RandomSampler(seed=seed))


def typical_best(n_trials, space=SPACE, **options):
    return np.median([tt.minimize(bowl(OPTIMUM), space, n_trials, seed=s, **options).best_value for s in range(3)])


def with_defaults(defaults):
    return {name: tt.Float(0, 1, default=value) for name, value in zip(NAMES, defaults, strict=True)}


def test_a_related_study_guides_beyond_its_best_point_even_behind_a_misleading_one():
    related = explored(lambda params: 7 - 100 * bowl(OPTIMUM + 0.02)(params), search=tt.maximize)
    goal = min(typical_best(8), bowl(OPTIMUM)(related.best_params)) / 2
    assert typical_best(8, warm_start=[explored(bowl(1 - OPTIMUM), seed=1), related]) < goal


@pytest.mark.parametrize("prior", ["studies", "defaults"])
def test_the_search_recovers_from_a_misleading_prior(prior):
    wrong = 1 - OPTIMUM
    sources = [explored(bowl(wrong), seed=seed) for seed in range(3)]
    options = {"warm_start": sources} if prior == "studies" else {"space": with_defaults(wrong)}
    assert typical_best(35, **options) < 0.01 * bowl(OPTIMUM)(dict.fromkeys(NAMES, 0.5))


def test_a_default_draws_the_trials_after_it_too():
    def distances(space, **options):
        study = tt.create_study(space=space, **options)
        if space is SPACE:  # the same first trial, but no prior
            study.enqueue_trial(dict(zip(NAMES, OPTIMUM + 0.08, strict=True)))
        study.optimize(lambda trial: bowl(OPTIMUM)(trial.params), n_trials=9)
        return [trial.value for trial in study.trials[2:]]

    guided, plain = ([distances(space, seed=s) for s in range(4)] for space in (with_defaults(OPTIMUM + 0.08), SPACE))
    assert np.median(guided) < 0.7 * np.median(plain)


def test_trust_finds_the_weights_of_a_known_mixture():
    rng = np.random.default_rng(0)
    guesses = rng.normal(size=(400, 4))
    y = guesses @ [0.8, 0.0, -0.5, 0.3] + rng.normal(0, 0.1, 400)
    assert trust(guesses, y, 0.3 * np.eye(400), np.full(4, 0.2)) == pytest.approx([0.8, 0, 0, 0.3], abs=0.07)


@pytest.mark.parametrize("name", ["TPESampler", "CmaEsSampler", "GeneticSampler", "PSOSampler", "RandomSampler"])
def test_other_samplers_start_from_the_best_points(name):
    sources = [explored(bowl(OPTIMUM), seed=seed, n_trials=5) for seed in range(4)]
    study = tt.create_study(sampler=getattr(tt.samplers, name)(seed=9), warm_start=sources)
    study.optimize(lambda trial: sum(trial.suggest_float(name, 0, 1) for name in NAMES), n_trials=4)
    taken = [trial.params == source.best_params for trial, source in zip(study.trials, sources, strict=True)]
    assert taken == [True, True, True, False]


def test_a_grid_keeps_to_its_points():
    grid = tt.samplers.GridSampler({name: [0.5] for name in NAMES})
    study = tt.minimize(bowl(OPTIMUM), SPACE, sampler=grid, warm_start=[explored(bowl(OPTIMUM), n_trials=3)])
    assert [trial.params for trial in study.trials] == [dict.fromkeys(NAMES, 0.5)]


@pytest.mark.parametrize("name", ["AutoSampler", "ForestSampler"])
def test_an_earlier_study_may_have_had_another_space_and_failures(name):
    old = {"x": tt.Float(-50, 50), "depth": [2, 4, 8], "kind": ["a", "gone"], "dropped": tt.Int(0, 3), "held": 0.5}
    source = explored(lambda p: np.nan if p["x"] < -30 else abs(p["x"] - 20) + (p["kind"] == "a") + p["depth"], old)
    space = {
        "x": tt.Float(0.01, 10, log=True),
        "depth": tt.Int(1, 9),
        "kind": ["a", "new"],
        "held": tt.Float(0, 1),
        "added": tt.Float(0, 4, when={"kind": "new"}),
        "leaves": tt.Dependent("depth", lambda depth: tt.Int(1, 2**depth)),
    }
    sampler = getattr(tt.samplers, name)(seed=0)
    study = tt.minimize(
        lambda p: np.nan if p["held"] > 0.8 else -p["x"], space, 14, sampler=sampler, warm_start=[source]
    )
    first = study.trials[0].params
    assert (first["x"], first["depth"], first["held"]) == (10, source.best_params["depth"], 0.5)
    history = study._journal.read()
    assert not any(study.space.misfits(history.point(number)) for number in range(14))
    assert len(study.trials) == 14


def test_a_study_with_nothing_in_common_is_named():
    other = explored(lambda p: p["z"], {"z": tt.Float(0, 1)}, n_trials=3)
    with pytest.warns(TrimtabWarning, match=r"warm_start\[0\] has none"):
        tt.minimize(bowl(OPTIMUM), SPACE, 4, warm_start=[other])


def test_a_warm_started_study_resumes_exactly(path):
    options = {"seed": 0, "warm_start": [explored(bowl(OPTIMUM + 0.1))]}
    whole = tt.minimize(bowl(OPTIMUM), with_defaults(OPTIMUM / 2), 13, **options)
    tt.minimize(bowl(OPTIMUM), with_defaults(OPTIMUM / 2), 6, storage=path, **options)
    resumed = tt.load_study(storage=path)
    resumed.optimize(lambda trial: bowl(OPTIMUM)(trial.params), n_trials=7)
    assert [trial.params for trial in resumed.trials] == [trial.params for trial in whole.trials]
    assert list(whole.trials[0].params.values()) == list(OPTIMUM / 2)
    assert whole.trials[1].params == options["warm_start"][0].best_params


def test_it_resumes_exactly_while_branches_are_still_being_learned(path):
    def objective(trial):
        kind = trial.suggest_categorical("kind", list("pqrst"))
        return trial.suggest_float("x", 0, 1, default=0.2) + (trial.suggest_float("y", 0, 1) if kind < "s" else 0.4)

    source = tt.create_study(sampler=tt.samplers.RandomSampler(seed=0))
    source.optimize(objective, n_trials=20)
    whole = tt.create_study(seed=0, warm_start=[source])
    whole.optimize(objective, n_trials=14)
    for _ in range(7):
        resumed = tt.create_study(seed=0, warm_start=[source], storage=path, load_if_exists=True)
        resumed.optimize(objective, n_trials=2)
    assert [trial.params for trial in resumed.trials] == [trial.params for trial in whole.trials]


def test_each_objective_is_guided_by_its_own_counterpart_beside_constraints_and_running_trials():
    def run(n_trials, **options):
        study = tt.create_study(space=SPACE, directions=["minimize", "maximize"], seed=0, **options)
        for _ in range(n_trials // 2):
            for trial in [study.ask(), study.ask()]:
                trial.set_constraint("a", trial["a"] - 0.9)
                study.tell(trial, [bowl(OPTIMUM)(trial.params), -bowl(OPTIMUM + 0.1)(trial.params)])
        return study

    source = run(50, sampler=tt.samplers.RandomSampler())
    warm, cold = run(8, warm_start=[source]), run(8)
    assert warm.hypervolume([0.5, -0.5]) > 1.2 * max(cold.hypervolume([0.5, -0.5]), source.hypervolume([0.5, -0.5]))
