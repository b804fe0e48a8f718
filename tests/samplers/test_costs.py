import itertools
import types
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

import trimtab as tt


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=1e9)
    clock.time = clock.monotonic = lambda: clock.now
    for module in ("budget", "desk", "starting"):
        monkeypatch.setattr(f"trimtab.study.{module}.time", clock)
    return clock


def search(clock, seconds, study=None, trials=25, **options):
    """The sizes that were tried. They change the cost alone."""
    study, sizes = study or tt.create_study(seed=0), []

    def objective(trial):
        sizes.append(trial.suggest_float("size", 0, 1))
        loss = sum((trial.suggest_float(name, 0, 1) - 0.3) ** 2 for name in "abcd")
        clock.now += seconds(sizes[-1])
        if len(sizes) == trials:
            study.stop()
        return loss

    study.optimize(objective, **options)
    return sizes


def steep(size):
    return 100**size


def test_a_timeout_buys_more_trials_where_cheap_ones_are_as_good(clock):
    def count(**options):
        return sum(len(search(clock, steep, tt.create_study(seed=s), 60, timeout=500, **options)) for s in range(3))

    assert count() > 1.5 * count(deterministic=True)


def test_the_best_point_is_found_though_it_is_the_dearest(clock):
    def objective(trial):
        size = trial.suggest_float("size", 0, 1)
        clock.now += steep(size)
        return (size - 0.9) ** 2 + (trial.suggest_float("a", 0, 1) - 0.3) ** 2

    study = tt.create_study(seed=0)
    study.optimize(objective, timeout=1000)
    assert study.best_value < 1e-3


def test_cost_counts_under_a_limit_on_trials_that_will_not_be_reached(clock):
    assert search(clock, steep, timeout=5000, n_trials=10_000) == search(clock, steep, timeout=5000)
    assert search(clock, steep, timeout=5000) != search(clock, steep)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"timeout": float("inf")},
        {"timeout": 1e4, "deterministic": True},
        {"timeout": 1e4, "n_trials": 25},
        {"timeout": 1e4, "total_trials": 25},
    ],
    ids=str,
)
def test_durations_change_nothing_unless_time_is_the_limit(clock, options):
    assert search(clock, steep, **options) == search(clock, lambda size: 0)


def test_durations_change_nothing_if_tiny_or_unrelated_to_the_point(clock):
    rng, cold_start = np.random.default_rng(0), itertools.chain([300], itertools.repeat(10))
    usual = search(clock, steep)
    assert search(clock, lambda size: 1e-4 * steep(size), timeout=1e4) == usual
    assert search(clock, lambda size: next(cold_start), timeout=1e4) == usual
    assert search(clock, lambda size: 10 * rng.lognormal(0, 0.7), timeout=1e4) == usual


def added(study, clock, size, seconds):
    trial = tt.create_trial(params={"size": size}, distributions={"size": tt.Float(0, 1)}, value=1.0)
    start = datetime(2020, 1, 1)
    study.add_trial(replace(trial, datetime_start=start, datetime_complete=start + timedelta(seconds=seconds)))


def asked(study, clock, size, seconds):
    study.enqueue_trial({"size": size})
    trial = study.ask({"size": tt.Float(0, 1)})
    clock.now += seconds
    study.tell(trial, 1.0)


def pruned(study, clock, size, seconds):
    def objective(trial):
        trial.suggest_float("size", 0, 1)
        clock.now += seconds
        raise tt.TrialPruned

    study.enqueue_trial({"size": size})
    study.optimize(objective, 1)


@pytest.mark.parametrize("make", [added, asked, pruned])
def test_only_whole_runs_show_a_cost(clock, make):
    def sizes(seconds):
        study = tt.create_study(seed=0)
        for size in np.linspace(0, 1, 10).tolist():
            make(study, clock, size, seconds(size))
        return search(clock, lambda size: 10, study, 10, timeout=1e4)

    assert sizes(steep) == sizes(lambda size: 10)


def test_a_trial_that_waited_in_a_pause_shows_no_cost():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for step in trial.steps(4):
            trial.report(x, step)
            trial.save_checkpoint(step)
        return x

    study = tt.create_study(seed=0, scheduler=tt.schedulers.PBT(population=4, interval=2))
    study.optimize(objective)
    assert study.best_value < 1
    assert study._journal.read().timed == []
