"""The default pruner, and the forecasts that it shares with the samplers."""

import math

import numpy as np
import pytest
from clocked import Clock
from support import random_study, states

import trimtab as tt
from trimtab.history import caches
from trimtab.history.forecast import forecasts
from trimtab.numerics.curves import Rungs

STEPS = 30


def parallel(x, share):
    return x + 0.5 * math.exp(-5 * share)


def reversing(x, share):
    """The order at the start is the opposite of that at the end."""
    return x + 2 * (1 - x) * (1 - share)


def slow_is_best(x, share):
    return x + (1.5 - x) * (math.exp(-share * 3 * 10**x) - math.exp(-3 * 10**x))


def training(curve, shown=lambda loss: loss, returned=lambda loss: loss):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in trial.steps(STEPS):
            trial.report(shown(loss := curve(x, (step + 1) / STEPS)), step)
        return returned(loss)

    return objective


def steps_spent(study):
    return sum(len(trial.intermediate_values) for trial in study.trials)


def lost_to_pruning(study):
    """How much better the study's best `x` would be if every trial had run to its end."""
    return study.best_params["x"] - min(trial.params["x"] for trial in study.trials)


def feed(study, values, result=None, steps=None, x=None):
    """Reports until the pruner objects, and gives how many reports that took. None if it never did."""
    if x is not None:
        study.enqueue_trial({"x": x})
    trial = study.ask()
    trial.suggest_float("x", 0, 1)
    for count, (step, value) in enumerate(zip(steps or range(len(values)), values, strict=True), 1):
        trial.report(value, step)
        if trial.should_prune():
            study.tell(trial, state=tt.TrialState.PRUNED)
            return count
    study.tell(trial, values[-1] if result is None else result)
    return None


def values_of(x, curve=parallel, count=STEPS):
    return [curve(x, (step + 1) / count) for step in range(count)]


def taught(**options):
    study = random_study(**options)
    for x in (0.5, 0.4, 0.3, 0.2):
        assert feed(study, values_of(x), x=x) is None
    return study


@pytest.mark.parametrize("seed", range(3))
def test_it_saves_most_steps_and_keeps_the_winner(seed):
    study = random_study(seed=seed)
    study.optimize(training(parallel), 50)
    assert steps_spent(study) < 0.5 * 50 * STEPS
    assert lost_to_pruning(study) == 0


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("direction", "shown", "returned"),
    [
        ("maximize", lambda loss: loss, lambda loss: 1 - loss),
        ("maximize", lambda loss: 1000 * math.exp(loss), lambda loss: 1 / (1 + loss)),
        ("minimize", lambda loss: 100 - 50 * loss, lambda loss: loss),
    ],
)
def test_the_reported_metric_may_oppose_the_returned_one(direction, shown, returned, seed):
    study = random_study(direction=direction, seed=seed)
    study.optimize(training(parallel, shown, returned), 50)
    assert lost_to_pruning(study) == 0
    assert steps_spent(study) < 0.67 * 50 * STEPS


@pytest.mark.parametrize("curve", [reversing, slow_is_best])
def test_it_keeps_the_best_when_they_learn_slowest(curve):
    def mean_loss(pruner):
        studies = [random_study(seed=seed, pruner=pruner) for seed in range(5)]
        for study in studies:
            study.optimize(training(curve), 40)
        return np.mean([lost_to_pruning(study) for study in studies])

    assert mean_loss(None) < 0.005
    assert mean_loss(tt.pruners.MedianPruner()) > 0.05


def test_reports_that_say_nothing_stop_few_trials():
    rng = np.random.default_rng(0)
    study = random_study()
    study.optimize(lambda trial: training(lambda x, share: x, shown=lambda _: rng.normal())(trial), 25)
    assert lost_to_pruning(study) < 0.05


def test_a_run_of_stops_ends_with_a_trial_that_tests_the_forecast():
    study = taught()
    late_winner = [*values_of(0.3)[:-5], 0.2, 0.1, 0.05, 0.0, 0.0]
    stops = [feed(study, late_winner) for _ in range(60)]
    assert stops[0] is not None
    assert study.best_value == 0.0


def test_with_several_objectives_reports_are_kept_and_nothing_is_stopped():
    study = random_study(directions=["minimize", "minimize"])
    study.optimize(training(parallel, returned=lambda loss: (loss, -loss)), 15)
    assert len(study.best_trials) == 15
    assert steps_spent(study) == 15 * STEPS


def test_an_infeasible_trial_does_not_set_the_result_to_beat():
    def objective(trial):
        trial.set_constraint("large", 0.5 - trial.suggest_float("x", 0, 1))
        return training(parallel)(trial)

    study = random_study()
    study.optimize(objective, 40)
    assert study.best_params["x"] == min(t.params["x"] for t in study.trials if t.params["x"] >= 0.5)
    assert "PRUNED" in states(study)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_divergence_stops_a_trial_but_a_single_gap_does_not(bad):
    study, good = taught(), values_of(0.1)
    assert feed(study, [*good[:5], *[bad] * 25]) == 7
    assert feed(study, [*good[:5], bad, *good[6:]]) is None


def test_a_metric_that_is_undefined_at_first_is_no_divergence():
    study = random_study()
    assert feed(study, [math.nan] * 4 + values_of(0.4)[4:]) is None
    assert feed(study, [math.nan] * 6 + values_of(0.2)[6:]) is None
    assert feed(study, [math.nan] * STEPS) is not None


def test_a_trial_that_returns_its_best_report_is_not_stopped_for_overfitting():
    study = random_study()
    for x in (0.5, 0.4, 0.3):
        values = [value + 0.01 * step for step, value in enumerate(values_of(x))]
        feed(study, values, result=min(values))
    assert feed(study, [0.9, 0.1, *range(1, 20), *[math.nan] * 9], result=0.1) is None
    assert study.best_value == 0.1


@pytest.mark.parametrize("shuffles", [False, True])
def test_the_cases_of_a_mean_may_differ_widely(shuffles):
    rng, study = np.random.default_rng(0), random_study()
    hardness, xs, stops = rng.normal(0, 0.3, 20), rng.random(40), []
    for x in xs.tolist():
        cases = rng.permutation(20) if shuffles else np.arange(20)
        stops.append(feed(study, (x + hardness[cases]).tolist(), x + hardness.mean(), cases.tolist(), x))
    assert lost_to_pruning(study) < 0.03
    assert sum(stop or 20 for stop in stops) < 0.67 * 40 * 20


@pytest.mark.parametrize("steps", [range(1000, 1030), range(99, 3000, 100), [2**k for k in range(12)], [0, 4, 9]])
def test_steps_may_be_sparse_or_uneven(steps):
    study = random_study()
    shares = [(step - steps[0] + 1) / (steps[-1] - steps[0] + 1) for step in steps]
    xs = (0.5, 0.3, 2.0, 0.1)
    stops = [feed(study, [parallel(x, share) for share in shares], steps=steps, x=x / 2) for x in xs]
    assert [stop is None for stop in stops] == [True, True, False, True]


@pytest.mark.parametrize("declares", [True, False])
def test_longer_trials_are_not_stopped_for_learning_more_slowly(declares):
    def objective(trial):
        x, count = trial.suggest_float("x", 0, 1), trial.suggest_int("count", 8, 80, log=True)
        for step in trial.steps(count) if declares else range(count):
            trial.report(loss := parallel(0.2 * x + 4 / count, (step + 1) / count), step)
            if trial.should_prune():
                raise tt.TrialPruned
        return loss

    pruned, whole = random_study(), random_study(pruner=tt.pruners.NopPruner())
    pruned.optimize(objective, 60)
    whole.optimize(objective, 60)
    assert pruned.best_value < whole.best_value + 0.02
    assert steps_spent(pruned) < 0.75 * steps_spent(whole)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0.0), (1e40, 0.0), (1.0, -50.0), (-1.0, 1.0)])
def test_decisions_do_not_depend_on_the_unit(scale, offset):
    def stops(convert, direction):
        study = random_study(direction=direction)
        study.optimize(training(slow_is_best, convert, convert), 30)
        return [trial.last_step for trial in study.trials]

    direction = "minimize" if scale > 0 else "maximize"
    assert stops(lambda loss: scale * loss + offset, direction) == stops(float, "minimize")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("sampler", [tt.samplers.AutoSampler, tt.samplers.TPESampler, tt.samplers.CmaEsSampler])
@pytest.mark.parametrize("seed", range(4))
def test_no_curves_break_it(sampler, seed):
    rng = np.random.default_rng(seed)
    pool = [0.0, 0.0, 1.0, 1e-300, -1e308, 1e308, 1e50, math.nan, math.inf, -math.inf, 0.5][: 2 + 3 * seed]

    def objective(trial):
        if trial.suggest_categorical("kind", ["a", "b"]) == "a":
            trial.suggest_int("depth", 1, 1 + trial.number)
        values = [trial.suggest_float("x", 0, 1), *pool]
        for step in rng.permutation(12)[: rng.integers(8)].tolist() if seed % 2 else range(rng.integers(8)):
            trial.report(float(rng.choice(values)), step)
            if trial.should_prune() or rng.random() < 0.1:
                raise tt.TrialPruned
        return float(rng.choice([value for value in values if math.isfinite(value)]))

    study = tt.create_study(sampler=sampler(), seed=seed)
    study.optimize(objective, 30)
    assert set(states(study)) == {"COMPLETE", "PRUNED"}


def test_parallel_workers_save_steps_too():
    study = random_study()
    study.optimize(training(parallel), 60, n_jobs=6, backend=Clock(6).open)
    assert steps_spent(study) < 0.6 * 60 * STEPS
    assert lost_to_pruning(study) == 0


@pytest.mark.parametrize("sampler", [tt.samplers.AutoSampler, tt.samplers.TPESampler, tt.samplers.GeneticSampler])
def test_losing_the_caches_changes_nothing(sampler):
    def search(callbacks):
        study = tt.create_study(sampler=sampler(), seed=0)
        study.optimize(training(lambda x, share: parallel(math.sin(9 * x) + x, share)), 30, callbacks=callbacks)
        assert "PRUNED" in states(study)
        return [(trial.params, trial.last_step) for trial in study.trials]

    assert search([lambda *_: caches._caches.clear()]) == search([])


def test_a_forecast_is_of_the_final_loss_and_never_the_best():
    study = taught(pruner=tt.pruners.ThresholdPruner(upper=10))
    history, xs = study._journal.read(), [0.0, 0.25, 0.35, 0.6, 0.9]
    for x in xs:
        study.enqueue_trial({"x": x})
        trial = study.ask()
        trial.suggest_float("x", 0, 1)
        for step, value in enumerate(values_of(x)[:6]):
            trial.report(value, step)
        study.tell(trial, state=tt.TrialState.PRUNED)
    first, *others = (forecasts(history).of(history, number).loss for number in range(4, 9))
    assert study.best_value < first
    assert others == sorted(others)
    assert others[:2] == pytest.approx([parallel(x, 1) for x in xs[1:3]], abs=0.05)  # the last reports are 0.18 higher


@pytest.mark.parametrize("sampler", [tt.samplers.AutoSampler, tt.samplers.TPESampler, tt.samplers.GeneticSampler])
def test_samplers_follow_trials_that_were_stopped_for_another_reason(sampler):
    def objective(trial):
        loss = sum((trial.suggest_float(name, 0, 1) - 0.8) ** 2 for name in "ab")
        for step in range(10):
            trial.report(value := parallel(loss, (step + 1) / 10), step)
            if step == 3 and trial.number >= 3:
                raise tt.TrialPruned
        return value

    study = tt.create_study(sampler=sampler(), seed=0)
    study.optimize(objective, 60)
    late = [sum((value - 0.8) ** 2 for value in trial.params.values()) for trial in study.trials[-25:]]
    assert np.median(late) < 0.12  # 0.3 at random


def test_the_default_sampler_learns_from_paused_trials():
    class PausesMost(tt.schedulers.Pruner):
        def review(self, history, number):
            pauses = number >= 3 and len(history.reports[number]) >= 4
            return tt.schedulers.Review.PAUSE if pauses else tt.schedulers.Review.CONTINUE

        def next(self, history):
            return tt.schedulers.Start()

    def objective(trial):
        loss = sum((trial.suggest_float(name, 0, 1) - 0.8) ** 2 for name in "ab")
        for step in trial.steps(10):
            trial.report(value := parallel(loss, (step + 1) / 10), step)
            trial.save_checkpoint(step)
        return value

    study = tt.create_study(scheduler=PausesMost(), seed=0)
    study.optimize(objective, total_trials=20)
    assert states(study).count("WAITING") == 17
    assert min(trial.intermediate_values[3] for trial in study.trials) < parallel(0.01, 0.4)
    assert len({round(trial.params["a"], 1) for trial in study.trials}) > 4


@pytest.mark.parametrize("count", [1, 2, 3, 52, 10_000])
def test_rungs_average_the_steps_since_the_last_and_stay_few(count):
    rungs = Rungs(np.arange(1.0, count + 1))
    assert (rungs.times[0], rungs.times[-1]) == (1, count)
    assert len(rungs.times) <= 20
    assert len(rungs.samples) <= 16 * len(rungs.times)
    middles = (np.array([0, *rungs.times[:-1]]) + 1 + rungs.times) / 2
    assert rungs.samples @ rungs.means == pytest.approx(middles, rel=0.05)
