"""Seeded mixtures of schedulers, spaces, workers and mishaps, held to what the training loop promises."""

import contextlib
import random
import threading
from functools import partial

import pytest

import trimtab as tt
from trimtab.exceptions import StorageError
from trimtab.history.lineage import first_attempt
from trimtab.trial import TrialState

STEPS = 9


class Killed(BaseException):
    pass


class Mortal:
    """A program's connection to a storage. Just before or after some write comes a mishap; a kill is the last one."""

    def __init__(self, storage):
        self._left, self._mishap = float("inf"), Killed
        vars(self).update({name: getattr(storage, name) for name in dir(storage) if not name.startswith("_")})
        for name in ("append", "put_blob", "delete_blobs"):
            setattr(self, name, partial(self._write, getattr(storage, name)))

    def _pass_a_moment(self):
        if threading.current_thread() is not threading.main_thread():  # the one that writes a burst of reports
            if self._left <= 0 and self._mishap is Killed:
                raise StorageError("Dead")
            return
        self._left -= 0.5
        if self._left == 0 or (self._left < 0 and self._mishap is Killed):
            raise self._mishap("Mishap")

    def _write(self, method, *arguments):
        self._pass_a_moment()
        result = method(*arguments)
        self._pass_a_moment()
        return result


def floats(trial):
    return trial.suggest_float("rate", 0, 1)


def few_points(trial):
    return trial.suggest_int("rate", 0, 2) / 2


def branches(trial):
    rate = trial.suggest_int("rate", 0, 2) / 2
    return rate if trial.suggest_categorical("plain", [True, False]) else rate + trial.suggest_int("boost", 1, 3) / 9


def nested_ranges(trial):
    return trial.suggest_float("share", 0, trial.suggest_float("rate", 0, 1) + 0.01)


class Case:
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.seed, self.storage = seed, tt.storage.InMemoryStorage()
        self.scheduler = rng.choice(
            [
                tt.pruners.SuccessiveHalvingPruner(1, 2),
                tt.pruners.HyperbandPruner(reduction_factor=2),
                tt.pruners.MedianPruner(1),
                tt.schedulers.PBT(4, 2, fixed=["width"]),
                tt.schedulers.PBT(3, 3, quantile=0.5, fixed=["width"]),
            ]
        )
        self.is_population = isinstance(self.scheduler, tt.schedulers.PBT)
        self.rate_of = rng.choice([floats, few_points, branches, nested_ranges])
        self.options = rng.choice([{}, {}, {"n_jobs": 3, "backend": "threads"}])
        self.options["deterministic"] = rng.random() < 0.4
        self.options["total_trials"] = rng.choice([None, None, 7]) if self.is_population else 14
        self.saves_every, self.failures = rng.choice([1, 1, 2]), rng.choice([0, 0, 0.03])
        self.saved, self.broken = {}, []

    def open(self, storage):
        sampler = tt.samplers.RandomSampler()
        options = {"sampler": sampler, "scheduler": self.scheduler, "seed": self.seed, "load_if_exists": True}
        self.study = tt.create_study(storage=storage, study_name="s", **options)
        return self.study

    def train(self, trial):
        width, rate = trial.suggest_int("width", 1, 2), self.rate_of(trial)
        state, history = trial.load_checkpoint() or [], trial.study._journal.history
        for step in trial.steps(STEPS):
            name, luck = first_attempt(history, trial.number), random.Random(f"{rate}{width}{step}").random()
            if step <= self.saved.get(name, -1) and step < STEPS - 1:
                self.broken.append(f"trial {trial.number} trained step {step} twice")
            if [(s, w) for s, w, _ in state] != [(s, width) for s in range(step)]:
                self.broken.append(f"trial {trial.number} of width {width} began step {step} with {state}")
            if not state and trial.number in history.schedule_notes and history.schedule_notes[name]["generation"]:
                self.broken.append(f"fork {trial.number} began from nothing")
            if luck < self.failures:
                return float("nan")
            state = [*state, (step, width, rate + luck / 9)]
            trial.report(sum(loss for *_, loss in state), step)
            if (step + 1) % self.saves_every == 0 or step == STEPS - 1:
                trial.save_checkpoint(state)
                self.saved[name] = step
        return sum(loss for *_, loss in state)

    def disturb(self):
        rng = self.rng
        mishap = rng.choice([Killed, Killed, KeyboardInterrupt, StorageError])
        connection = Mortal(self.storage)
        study = self.open(connection)
        if rng.random() < 0.2:
            study.enqueue_trial({"width": 2})
        if rng.random() < 0.2 and self.rate_of is floats and "rate" in study.space:
            study.set_space({"rate": tt.Float(0.2, 0.4), "width": tt.Int(2, 2)})
        connection._left, connection._mishap = rng.randrange(1, 160) / 2, mishap
        with contextlib.suppress(mishap):
            study.optimize(self.train, callbacks=lambda *_: rng.random() < 0.1 and study.stop(), **self.options)


@pytest.mark.parametrize("seed", [*range(60), 105, 250, 268, 340, 721])
def test_no_step_is_trained_twice_and_no_checkpoint_is_lost_or_left(seed):
    tt.logging.set_verbosity(tt.logging.CRITICAL)
    case = Case(seed)
    for _ in range(case.rng.randrange(3)):
        case.disturb()
    study = case.open(case.storage)
    study.optimize(case.train, timeout=10, **case.options)

    assert not case.broken
    trials, history = study.trials, study._journal.history
    assert not history.running and not history.to_retry
    assert sum(loss for *_, loss in study.best_checkpoint()) == study.best_value
    assert all(list(t.intermediate_values) == [*range(STEPS)] for t in trials if t.state is TrialState.COMPLETE)
    kept = {history.last_saved[number].key for number in (history.best, *history.paused)}
    assert case.storage.blob_keys(0) == kept
    if case.is_population:
        assert not history.paused
    else:
        free = {*history.judged, *history.paused} - {*history.queued}
        # Retries do not wait for each other, so two may end alike while the branches are still unknown.
        may_repeat = case.rate_of is branches and "n_jobs" in case.options and history.retry_of
        assert may_repeat or len({str(trials[number].params) for number in free}) == len(free)
        size = {few_points: 6, branches: 24}.get(case.rate_of, 14)
        assert len(history.judged) + len(history.paused) in range(min(size, 14), 15)
