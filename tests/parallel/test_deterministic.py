import random
import time

import pytest
from support import bowl, random_study, states, wait_until

import trimtab as tt


class Follower:
    """Each proposal depends on every result and running trial that it is shown, and on their order."""

    def __init__(self):
        self.latest_seen = {}

    def sample(self, space, history, context):
        self.latest_seen[context.number] = max(history.judged, default=-99)
        shown = [(number, history.losses[number]) for number in history.judged], list(history.running)
        rng = random.Random(repr((shown, context.number, [history.point(number) for number in history.running])))
        return tt.samplers.Proposal(space.point_at([rng.random() for _ in space], context.fixed))


def flat(trial):
    return bowl(trial)


def conditional(trial):
    kind = trial.suggest_categorical("kind", ["a", "b", "c"])
    return bowl(trial) if kind == "a" else trial.suggest_int(kind, 0, 3)


def dependent(trial):
    return trial.suggest_float("y", 0, 1 + bowl(trial))


def search(objective, *counts, storage=None, **options):
    def uneven(trial):
        time.sleep(random.random() * 0.005)
        value = objective(trial)
        time.sleep(random.random() * 0.01)
        return value

    storage, sampler = storage or tt.storage.InMemoryStorage(), Follower()
    for count in counts:
        study = tt.create_study(storage=storage, load_if_exists=True, sampler=sampler, seed=1)
        study.optimize(uneven, count, **{"n_jobs": 4, "backend": "threads", "deterministic": True, **options})
    assert all(seen <= number - 4 for number, seen in sampler.latest_seen.items())
    return [(trial.params, trial.value) for trial in study.trials]


@pytest.mark.parametrize("objective", [flat, conditional, dependent])
def test_timing_changes_nothing(objective):
    first = search(objective, 24)
    assert len(first) == 24
    assert all(search(objective, 24) == first for _ in range(3))


def test_the_back_end_changes_nothing(dask_client):
    """The cluster has fewer threads than n_jobs."""
    assert search(conditional, 12) == search(conditional, 12, backend="processes")
    assert search(conditional, 12) == search(conditional, 12, backend=dask_client)


def test_a_resumed_run_equals_an_unbroken_one(path):
    assert search(flat, 9, 7, storage=path) == search(flat, 16)


def test_a_result_that_is_held_back_is_stored_at_once():
    def objective(trial):
        if trial.number == 0:
            wait_until(lambda: states(study)[1:] == ["COMPLETE"] * 2)
        return 0

    study, order = random_study(space={"x": tt.Float(0, 1)}), []
    callbacks = [lambda _, trial: order.append(trial.number)]
    study.optimize(objective, total_trials=6, n_jobs=3, backend="threads", deterministic=True, callbacks=callbacks)
    assert order == list(range(6))
