"""What holds for every scheduler, with one training loop."""

import dataclasses
import math

import pytest
from clocked import Clock
from support import random_study, states

import trimtab as tt
from trimtab import schedulers as s

STEPS = 9
SCHEDULERS = [
    s.AutoPruner(),
    s.NopPruner(),
    s.MedianPruner(2),
    s.PercentilePruner(30, 1, n_min_trials=2),
    s.ThresholdPruner(upper=1.5),
    s.PatientPruner(s.SuccessiveHalvingPruner(1, 2), patience=0),
    s.WilcoxonPruner(),
    s.SuccessiveHalvingPruner(reduction_factor=2),
    s.HyperbandPruner(),
    s.PBT(5, 3, fixed=["kind"]),
    s.PB2(4, 3, fixed=["kind"]),
]
every_scheduler = pytest.mark.parametrize("scheduler", SCHEDULERS, ids=lambda scheduler: type(scheduler).__name__)


def training(trained, sign=1):
    """Its checkpoint is the list of steps that led to it."""

    def objective(trial):
        x, kind = trial.suggest_float("x", 0, 1), trial.suggest_categorical("kind", ["a", "b"])
        done = trial.load_checkpoint() or []
        for step in trial.steps(STEPS):
            done.append(step)
            trained.append((trial.number, step))
            loss = x + (kind == "b") / 2 + 1 / (step + 2) + 0.2 * math.sin(40 * x + 3 * step)
            trial.report(sign * loss, step)
            trial.save_checkpoint(done)
        assert done == list(range(STEPS))
        return sign * loss

    return objective


def outline(study):
    return [(trial.params, trial.state, list(trial.intermediate_values)) for trial in study.trials]


def test_each_is_listed_here():
    exported = {name for name in s.__all__ if dataclasses.is_dataclass(getattr(s, name))}
    assert exported == {type(scheduler).__name__ for scheduler in SCHEDULERS}


@every_scheduler
@pytest.mark.parametrize("workers", [1, 3])
def test_no_step_is_trained_twice_and_the_winner_has_run_them_all(scheduler, workers):
    study, trained, clock = random_study(scheduler=scheduler), [], Clock(workers)
    study.optimize(training(trained), total_trials=12, n_jobs=workers, backend=clock.open)
    assert len(trained) == len(set(trained))
    assert set(states(study)) <= {"COMPLETE", "PRUNED", "WAITING"}
    assert study.best_checkpoint() == list(study.best_trial.intermediate_values) == list(range(STEPS))
    assert clock.most_at_once == workers


@every_scheduler
def test_a_study_that_is_stopped_and_reopened_goes_on_as_an_unbroken_one(scheduler):
    storage = tt.storage.InMemoryStorage()
    whole = random_study(scheduler=scheduler)
    whole.optimize(training([]), total_trials=12)
    random_study(scheduler=scheduler, storage=storage, study_name="s")
    for _ in range(13):
        study = tt.load_study(storage=storage, study_name="s")
        study.optimize(training([]), total_trials=12, callbacks=[lambda study, _: study.stop()])
    assert study.scheduler == scheduler
    assert outline(study) == outline(whole)


@pytest.mark.parametrize("scheduler", [x for x in SCHEDULERS if not isinstance(x, s.ThresholdPruner)], ids=repr)
def test_maximising_mirrors_minimising(scheduler):
    down, up = random_study(scheduler=scheduler), random_study(scheduler=scheduler, direction="maximize")
    down.optimize(training([]), 12)
    up.optimize(training([], sign=-1), 12)
    assert outline(up) == outline(down)


@every_scheduler
@pytest.mark.filterwarnings("ignore:WilcoxonPruner cannot test")
def test_several_objectives_and_reports_that_are_not_finite(scheduler):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        trial.suggest_categorical("kind", ["a", "b"])
        for step in trial.steps(STEPS):
            trial.report({1: math.nan, 2: math.inf, 3: -math.inf, 4: 1e308}.get(trial.number, x), step)
            trial.save_checkpoint(step)
        return x, 1 - x

    study = random_study(scheduler=scheduler, directions=["minimize", "minimize"])
    study.optimize(objective, 12)
    assert study.best_trials
    assert "FAIL" not in states(study)


@every_scheduler
def test_an_objective_that_never_reports_is_left_alone(scheduler):
    study = random_study(scheduler=scheduler)
    study.optimize(lambda trial: float(trial.should_prune()) + trial.suggest_float("x", 0, 0.5), 4)
    assert states(study) == ["COMPLETE"] * 4
    assert all(trial.value <= 0.5 for trial in study.trials)
