import importlib.util
import math

import numpy as np
import pytest
from conftest import require
from support import random_study, states

import trimtab as tt
from trimtab import pruners
from trimtab.exceptions import TrimtabWarning

MAKERS = {
    "nop": lambda p: p.NopPruner(),
    "median": lambda p: p.MedianPruner(),
    "median, every third": lambda p: p.MedianPruner(2, 3, 3, n_min_trials=3),
    "percentile": lambda p: p.PercentilePruner(25.0, n_startup_trials=0, n_warmup_steps=1),
    "threshold": lambda p: p.ThresholdPruner(lower=-1.5, upper=1.5, n_warmup_steps=2, interval_steps=4),
    "patient": lambda p: p.PatientPruner(None, 2, min_delta=0.1),
    "patient median": lambda p: p.PatientPruner(p.MedianPruner(1), patience=0),
    "halving": lambda p: p.SuccessiveHalvingPruner(),
    "halving, late": lambda p: p.SuccessiveHalvingPruner(1, 2, min_early_stopping_rate=1),
    "halving, bootstrap": lambda p: p.SuccessiveHalvingPruner(2, 3, bootstrap_count=2),
    "hyperband": lambda p: p.HyperbandPruner(),
    "hyperband, given": lambda p: p.HyperbandPruner(2, 16, 2),
}


@pytest.fixture
def optuna():
    require(importlib.util.find_spec("optuna"), "Optuna")
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna


def lengths(study, curves, at_once=1):
    """How many reports each trial gets to make, when that many trials take turns."""
    todo, running, made = list(curves), [], [0] * len(curves)
    while todo or running:
        if todo and len(running) < at_once:
            running.append((study.ask(), list(todo.pop(0).items())))
            continue
        trial, reports = running.pop(0)
        step, value = reports[made[trial.number]]
        made[trial.number] += 1
        trial.report(value, step)
        if trial.should_prune():
            study.tell(trial, state=type(study.trials[0].state).PRUNED)
        elif made[trial.number] == len(reports):
            study.tell(trial, float(np.nanmean([value for _, value in reports])))
        else:
            running.append((trial, reports))
    return made


def noisy_curves(seed, steps, count=30):
    """Rounded, so that there are ties, and with a NaN here and there."""
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(count, 1)) + rng.normal(0, 0.4, (count, len(steps)))).round(1)
    values[rng.random(values.shape) < 0.02] = np.nan
    return [dict(zip(steps, row, strict=True)) for row in values.tolist()]


@pytest.mark.filterwarnings("ignore:All-NaN", "ignore:.*experimental")
@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize(("direction", "at_once"), [("minimize", 1), ("maximize", 1), ("maximize", 3)])
def test_decisions_are_optunas(optuna, name, direction, at_once):
    if name in ("halving", "hyperband") and at_once > 1:
        at_once = 1  # Optuna forgets the rungs that trials passed before "auto" was settled
    curves = noisy_curves(len(name) + at_once, range(18))
    ours = random_study(direction=direction, pruner=MAKERS[name](pruners))
    theirs = optuna.create_study(direction=direction, pruner=MAKERS[name](optuna.pruners))
    if "hyperband" in name:  # Optuna draws a trial's bracket from a hash of the study's name
        steps, history = ours.pruner._first_steps(18), ours._journal.history
        firsts = sorted({steps(history, number) for number in range(100)})
        theirs.pruner._get_bracket_id = lambda _, trial: firsts.index(steps(history, trial.number))
    made = lengths(ours, curves, at_once)
    assert made == lengths(theirs, curves, at_once)
    assert name == "nop" or min(made) < max(made)


@pytest.mark.filterwarnings("ignore:All-NaN", "ignore:.*experimental")
@pytest.mark.parametrize("name", ["median, every third", "threshold", "patient median"])
@pytest.mark.parametrize("steps", [[1, 2, 7, 8, 9, 20, 21, 40], [5, 0, 9, 3, 4, 12, 1, 15]])
def test_so_they_are_for_steps_with_gaps_or_out_of_order(optuna, name, steps):
    curves = noisy_curves(0, steps)
    theirs = optuna.create_study(pruner=MAKERS[name](optuna.pruners))
    assert lengths(random_study(pruner=MAKERS[name](pruners)), curves) == lengths(theirs, curves)


@pytest.mark.filterwarnings("ignore:.*experimental")
@pytest.mark.parametrize("direction", ["minimize", "maximize"])
def test_wilcoxon_decides_as_optunas(optuna, direction):
    rng = np.random.default_rng(1)
    values = rng.normal(size=(12, 1)) + 5 * rng.normal(size=10) + rng.normal(size=(12, 10))
    curves = [{case: row[case] for case in rng.permutation(10).tolist()} for row in values]
    made = [
        lengths(library.create_study(direction=direction, pruner=library.pruners.WilcoxonPruner()), curves)
        for library in (tt, optuna)
    ]
    assert made[0] == made[1]
    assert min(made[0]) < 6


def test_wilcoxon_says_when_it_cannot_test():
    study = random_study(pruner=pruners.WilcoxonPruner())
    lengths(study, [{0: 1.0, 1: 1.0}])
    trial = study.ask()
    trial.report(math.inf, 0)
    with pytest.warns(TrimtabWarning, match="trial 1, which reported NaN or infinity"):
        assert not trial.should_prune()


def test_a_step_reported_again_replaces_its_value():
    study = random_study(pruner=pruners.MedianPruner(1))
    lengths(study, [{0: 1.0}])
    trial = study.ask()
    trial.report(0.0, 0)
    assert not trial.should_prune()
    trial.report(2.0, 0)
    assert trial.should_prune()


def test_hyperband_shares_trials_among_brackets_as_the_paper_does():
    """Each trial is worse than the last, so it stops at its bracket's first rung. The paper has 27, 12, 6 and 4."""
    curves = [dict.fromkeys(range(30), float(number)) for number in range(98)]
    made = lengths(random_study(pruner=pruners.HyperbandPruner(1, 27)), curves)
    assert [made.count(step + 1) + 1 for step in (1, 3, 9, 27)] == pytest.approx([54, 24, 12, 8], abs=1)


def levels(values, trained, saves=lambda step: True):
    def objective(trial):
        trial.suggest_float("x", 0, 1)
        for step in trial.steps(10):
            trained.append((trial.number, step))
            trial.report(values[trial.number], step)
            if saves(step):
                trial.save_checkpoint(step)
        return values[trial.number]

    return objective


@pytest.mark.parametrize("saves", [lambda step: True, lambda step: step % 2 == 0])
def test_a_near_miss_is_paused_and_promoted_once_enough_trials_do_worse(saves):
    study, trained = random_study(pruner=pruners.SuccessiveHalvingPruner(3, 4)), []
    objective = levels([1, 2, 3, 4, 5, 6, 7, 8], trained, saves)
    study.optimize(objective, 7)
    assert states(study)[:2] == ["COMPLETE", "WAITING"]
    study.optimize(objective, 1)  # a quarter of eight is two
    assert states(study) == ["COMPLETE"] * 2 + ["PRUNED"] * 6
    assert [step for number, step in trained if number == 1] == list(range(10))


def test_without_checkpoints_it_is_stopped():
    study = random_study(pruner=pruners.SuccessiveHalvingPruner(3, 4))
    study.optimize(levels(range(8), [], lambda step: False), 8)
    assert states(study) == ["COMPLETE"] + ["PRUNED"] * 7


@pytest.mark.parametrize("pruner", [pruners.SuccessiveHalvingPruner(), pruners.HyperbandPruner()], ids=repr)
def test_few_trials_stay_paused_and_the_best_is_complete(pruner):
    values, trained = np.random.default_rng(0).random(400).tolist(), []
    study = random_study(pruner=pruner)
    study.optimize(levels(values, trained), total_trials=400)
    assert study.best_value == min(values)
    assert 0 < states(study).count("WAITING") < 60
    assert len(set(trained)) == len(trained) < 0.55 * 4000


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pruners.PercentilePruner(101), "percentile must be a number from 0 to 100"),
        (lambda: pruners.MedianPruner(interval_steps=0), "interval_steps"),
        (lambda: pruners.ThresholdPruner(), "needs lower, upper or both"),
        (lambda: pruners.ThresholdPruner(2, 1), "must be at most upper"),
        (lambda: pruners.ThresholdPruner("low"), "lower must be a number"),
        (lambda: pruners.PatientPruner(pruners.MedianPruner, 1), "wrapped_pruner must be a pruner"),
        (lambda: pruners.SuccessiveHalvingPruner("automatic"), "min_resource"),
        (lambda: pruners.SuccessiveHalvingPruner(bootstrap_count=1), "not 'auto'"),
        (lambda: pruners.HyperbandPruner(5, 4), "below min_resource"),
        (lambda: pruners.HyperbandPruner(reduction_factor=1), "reduction_factor"),
        (lambda: pruners.WilcoxonPruner(p_threshold=2), "p_threshold"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
