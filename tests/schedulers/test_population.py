import math
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from clocked import Clock
from support import random_study, run_program, states

import trimtab as tt
from trimtab.exceptions import TrimtabWarning
from trimtab.history.lineage import lineage, schedule
from trimtab.schedulers import PB2, PBT

ROOT = Path(__file__).parents[2]
both = pytest.mark.parametrize("kind", [PBT, PB2])


def loop(suggest, steps=12, trained=None, saves_every=1):
    """`suggest` gives a trial's cost for each step. The loss is their sum along its lineage."""

    def objective(trial):
        cost, loss = suggest(trial), trial.load_checkpoint() or 0.0
        for step in trial.steps(steps):
            loss += cost(step) if callable(cost) else cost
            if trained is not None:
                trained.append(step)
            trial.report(loss, step)
            if (step + 1) % saves_every == 0:
                trial.save_checkpoint(loss)
        return loss

    return objective


def plain(trial):
    return trial.suggest_float("x", 0, 1)


def falling(trial):
    """The best value goes from 0.9 to 0.1 in 40 steps."""
    x = trial.suggest_float("x", 0, 1)
    return lambda step: (x - 0.9 + step / 50) ** 2


def forks(study):
    trials = study.trials
    return [(trials[t.system_attrs["forked_from"]["parent"]], t) for t in trials if "forked_from" in t.system_attrs]


def points(study):
    return [trial.params for trial in study.trials]


@both
def test_the_worst_take_over_from_the_best_and_the_search_ends_by_itself(kind):
    study, trained = random_study(scheduler=kind(8, 3, quantile=0.25)), []
    study.optimize(loop(plain, trained=trained))
    assert Counter(trained) == dict.fromkeys(range(12), 8)
    assert Counter(states(study)) == {"COMPLETE": 8, "PRUNED": 6}
    first = sorted(study.trials[:8], key=lambda trial: trial.params["x"])
    assert all(parent in first[:2] for parent, _ in forks(study)[:2])
    assert [trial.last_step == 2 for trial in first] == [False] * 6 + [True] * 2
    study.optimize(loop(plain))
    assert len(study.trials) == 14


@both
def test_neither_the_number_of_workers_nor_their_speed_changes_the_result(kind):
    alone = random_study(scheduler=kind(6, 3))
    alone.optimize(loop(falling))
    for workers in (3, 8):
        study, clock = random_study(scheduler=kind(6, 3)), Clock(workers, seed=workers)
        study.optimize(loop(falling), n_jobs=workers, backend=clock.open)
        assert (points(study), study.best_value) == (points(alone), alone.best_value)
        assert clock.busy / clock.now > 0.6 * min(workers, 6)


@both
def test_a_deterministic_run_ends_too(kind):
    study = random_study(scheduler=kind(4, 3))
    study.optimize(loop(falling), n_jobs=3, backend="threads", deterministic=True)
    assert states(study).count("COMPLETE") == 4


@pytest.mark.parametrize("scheduler", [PBT(8, 2), PB2(4, 2)], ids=repr)
def test_it_follows_a_moving_optimum_and_its_schedule_replays(scheduler):
    losses = []
    for seed in range(3):
        study = tt.create_study(scheduler=scheduler, seed=seed)
        study.optimize(loop(falling, 40))
        history = study._journal.history
        stages = schedule(history, history.best, {})
        assert [params for _, params in stages] == [study.trials[n].params for n in lineage(history, history.best)]
        assert sum(falling(tt.trial.FixedTrial(stages.at(step)))(step) for step in range(40)) == study.best_value
        losses.append(study.best_value)
    best_constant = 40 * np.var(np.arange(40) / 50)
    assert np.mean(losses) < best_constant / 2


SPACE = {
    "gamma": tt.Float(0.8, 0.99),
    "rate": tt.Float(1e-5, 1e-1, log=True),
    "shift": tt.Float(-1, 0, step=0.1),
    "count": tt.Int(0, 30, step=3),
    "batch": [64, 16, 32],
    "solver": ["sgd", "adam", None],
    "momentum": tt.Float(0, 1, when={"solver": "sgd"}),
    "body": ["wide", "deep"],
    "depth": tt.Int(1, 100, log=True, when={"body": "deep"}),
    "threads": 1,
}


def every_type(trial):
    trial.suggest_float("gamma", 0.8, 0.99)
    trial.suggest_float("rate", 1e-5, 1e-1, log=True)
    trial.suggest_float("shift", -1, 0, step=0.1)
    trial.suggest_int("count", 0, 30, step=3)
    trial.suggest_categorical("batch", [64, 16, 32])
    if trial.suggest_categorical("solver", ["sgd", "adam", None]) == "sgd":
        trial.suggest_float("momentum", 0, 1)
    if trial.suggest_categorical("body", ["wide", "deep"]) == "deep":
        trial.suggest_int("depth", 1, 100, log=True)
    return -trial.params["gamma"] + trial.seed % 7 / 50 - (trial.params["body"] == "deep")


@both
@pytest.mark.parametrize("space", [SPACE, None], ids=["declared", "learned"])
def test_every_value_stays_in_its_domain_and_fixed_ones_stay_put(kind, space):
    fixed = ["depth"] if space else ["depth", "body"]
    study = random_study(scheduler=kind(6, 1, quantile=0.5, fixed=fixed), space=space)
    study.enqueue_trial({"gamma": 0.95, "body": "deep"})
    study.optimize(loop(every_type, 15))
    assert study.trials[0].params["gamma"] == 0.95
    history, declared = study._journal.history, tt.Space(SPACE)
    assert all(set(declared.misfits(history.point(n))) <= {"threads"} for n in range(len(history)))
    changed = {
        name for old, new in forks(study) for name in SPACE if old.params.get(name, "") != new.params.get(name, "")
    }
    assert changed == SPACE.keys() - {"depth", "body", "threads"}


def test_perturbed_values_stay_near_and_do_not_pile_up_at_a_bound():
    def suggest(trial):
        trial.suggest_categorical("size", [8, 1, 4, 2, 16])
        return -trial.suggest_float("gamma", 0.8, 0.99)

    study = random_study(scheduler=PBT(8, 1, resample_probability=0))
    study.optimize(loop(suggest, 40))
    assert all(0 < abs(new["gamma"] - old["gamma"]) <= 0.2 * 0.19 for old, new in forks(study))
    assert 0.985 < max(trial["gamma"] for trial in study.trials) < 0.99
    assert {new["size"] / old["size"] for old, new in forks(study)} == {0.5, 1, 2}


@both
def test_a_member_that_fails_gives_its_seat_to_a_fork(kind):
    def suggest(trial):
        x = plain(trial)
        return lambda step: 1 / 0 if (trial.number, step) in {(0, 0), (1, 2), (4, 3), (6, 4)} else x

    study = random_study(scheduler=kind(4, 3))
    study.optimize(loop(suggest), catch=(ZeroDivisionError,))
    assert states(study).count("FAIL") >= 3
    assert states(study).count("COMPLETE") == 4


@both
@pytest.mark.parametrize(("failing_step", "most_trials"), [(0, 20), (7, 8)])
def test_it_ends_when_every_member_fails(kind, failing_step, most_trials):
    study = random_study(scheduler=kind(4, 3))
    study.optimize(loop(lambda t: plain(t) and (lambda step: 1 / (step - failing_step))), catch=(ZeroDivisionError,))
    assert set(states(study)) <= {"FAIL", "PRUNED"}
    assert len(study.trials) <= most_trials


@both
@pytest.mark.parametrize("workers", [1, 3])
def test_a_population_may_be_larger_than_the_space(kind, workers):
    study = random_study(scheduler=kind(6, 3))
    study.optimize(loop(lambda trial: trial.suggest_int("x", 1, 3)), n_jobs=workers, backend=Clock(workers).open)
    assert states(study).count("COMPLETE") == 6
    assert study.best_value == 12


def test_or_larger_than_the_samplers_grid():
    study = tt.create_study(sampler=tt.samplers.GridSampler({"x": [0.1, 0.5, 0.9]}), scheduler=PBT(6, 3), seed=0)
    study.optimize(loop(plain))
    assert states(study).count("COMPLETE") == 6


@both
def test_members_meet_where_they_have_checkpoints(kind):
    study, trained = random_study(scheduler=kind(4, 3)), []
    study.optimize(loop(plain, 20, trained, saves_every=5))
    assert Counter(trained) == dict.fromkeys(range(20), 4)
    assert {fork.system_attrs["forked_from"]["step"] for _, fork in forks(study)} == {4, 9, 14}


def test_an_objective_without_checkpoints_gets_a_warning_and_its_results():
    study = random_study(scheduler=PBT(3, 2))
    with pytest.warns(TrimtabWarning, match="save a checkpoint"):
        study.optimize(loop(plain, saves_every=99))
    assert states(study) == ["COMPLETE"] * 3


def test_a_misspelt_fixed_name_is_pointed_out():
    with pytest.raises(ValueError, match=r"'dept'.*depth"):
        random_study(scheduler=PBT(fixed="dept"), space=SPACE).optimize(loop(every_type))
    with pytest.warns(TrimtabWarning, match=r"'dept'.*depth"):
        random_study(scheduler=PBT(fixed="dept")).optimize(loop(every_type))


@pytest.mark.parametrize(
    "arguments", [{"population": 1}, {"interval": 0}, {"quantile": 0.6}, {"fixed": {"width": 3}}, {"perturbation": 1.2}]
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises((TypeError, ValueError), match=next(iter(arguments))):
        PBT(**arguments)


KILLED = """
def train(trial):
    x, done = trial.suggest_float("x", 0, 1), trial.load_checkpoint() or []
    for step in trial.steps(9):
        if step == int(sys.argv[2]) and trial.number > 0:
            os.kill(os.getpid(), signal.SIGKILL)
        done.append(step)
        trial.report(x, step)
        trial.save_checkpoint(done)
    assert done == list(range(9))
    return x

methods = {"scheduler": tt.schedulers.PBT(4, 3), "sampler": RANDOM}
tt.create_study(storage=sys.argv[1], study_name="s", load_if_exists=True, **methods).optimize(train)
"""


def test_a_killed_population_goes_on_from_its_checkpoints(path):
    assert [run_program(KILLED, path, step).returncode for step in (4, 6, -1)] == [-9, -9, 0]
    study = tt.load_study(storage=path, study_name="s")
    assert Counter(states(study)) == {"COMPLETE": 4, "PRUNED": 2, "FAIL": 2}
    history = study._journal.history
    assert [stage.first_step for stage in schedule(history, history.best, {})] in ([0], [0, 3], [0, 6], [0, 3, 6])


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(ROOT / "examples" / "tune_while_training.py"))


@pytest.mark.parametrize("where", ["here", "processes", "dask"])
def test_a_networks_weights_carry_over_forks(where, request):
    """Replaying the winner's schedule from the first weights must give its last weights, bit for bit."""
    x = np.random.default_rng(0).normal(size=(64, 3))
    y = np.sin(x).sum(axis=1)

    def first(width):
        return [np.random.default_rng(width).normal(0, 0.5, shape) for shape in ((3, width), width)]

    def epoch(weights, rate):
        hidden = np.tanh(x @ weights[0])
        errors = (hidden @ weights[1] - y) / len(y)
        slopes = x.T @ (np.outer(errors, weights[1]) * (1 - hidden**2)), hidden.T @ errors
        return [w - rate * slope for w, slope in zip(weights, slopes, strict=True)], errors @ errors

    def train(trial):
        width, rate = trial.suggest_int("width", 4, 8), trial.suggest_float("rate", 1e-4, 0.2, log=True)
        weights = trial.load_checkpoint() or first(width)
        for step in trial.steps(12):
            weights, loss = epoch(weights, rate)
            trial.report(loss, step)
            trial.save_checkpoint(weights)
        return loss

    options = {} if where == "here" else {"n_jobs": 2}
    if where == "dask":
        options = {"backend": request.getfixturevalue("dask_client")}
    study = random_study(scheduler=PB2(4, 3, fixed=["width"]))
    study.optimize(train, **options)
    stages, weights = study.best_schedule(), first(study.best_params["width"])
    for step in range(12):
        weights, _ = epoch(weights, stages.at(step)["rate"])
    assert len(stages) > 1
    assert all(map(np.array_equal, weights, study.best_checkpoint()))


def test_the_example_runs_every_method(example, capsys):
    studies = example["main"](epochs=3)
    assert all(study.best_value < math.log(10) / 2 for study in studies.values())
    assert "tuned: validation" in capsys.readouterr().out
