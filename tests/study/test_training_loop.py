"""The loop of steps, reports and checkpoints, under small schedulers whose every move is known."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import types

import pytest

import trimtab as tt
from trimtab.schedulers import Fork, Pruner, Resume, Review, Start, Stop, Wait
from trimtab.trial import FixedTrial, TrialState


def train(trial):
    """The state lists each step that was trained, with the rate that it was trained at."""
    rate = trial.suggest_float("rate", 0, 1)
    state = trial.load_checkpoint() or []
    for step in trial.steps(6):
        state = [*state, (step, rate)]
        trial.report(sum(rate for _, rate in state), step)
        trial.save_checkpoint(state)
    return sum(rate for _, rate in state)


class Never(Pruner):
    def review(self, history, number):
        return Review.CONTINUE


class Turns:
    """Three trials take turns of two steps."""

    def review(self, history, number):
        return Review.PAUSE if max(history.reports[number]) % 2 else Review.CONTINUE

    def next(self, history):
        return Start() if len(history) < 3 else Resume(next(iter(history.paused))) if history.paused else Wait()


class ForksOnce(Turns):
    def next(self, history):
        if len(history) == 3:
            return Fork(0, {"rate": 0.0}, replaces=1, note="fork") if len(history.paused) == 3 else Wait()
        return Stop(2) if 2 in history.paused and len(history) > 3 else super().next(history)


def blobs(study):
    return study._journal.storage.blob_keys(study._journal.study_id)


@pytest.mark.parametrize("where", ["inline", "threads", "processes", "deterministic", "dask"])
def test_a_fork_carries_its_parents_state_on_every_back_end(where, path, request):
    options = {
        "inline": {},
        "threads": {"n_jobs": 2, "backend": "threads"},
        "processes": {"n_jobs": 2},
        "deterministic": {"n_jobs": 2, "backend": "threads", "deterministic": True},
    }.get(where)
    options = {"backend": request.getfixturevalue("dask_client")} if options is None else options
    study, ended = tt.create_study(storage=path, scheduler=ForksOnce(), seed=0), []
    study.optimize(train, callbacks=lambda _, trial: ended.append(trial.number), **options)

    parent, replaced, stopped, fork = study.trials
    assert [trial.state.name for trial in study.trials] == ["COMPLETE", "PRUNED", "PRUNED", "COMPLETE"]
    assert sorted(ended) == [0, 1, 2, 3]
    assert stopped.value == pytest.approx(2 * stopped.params["rate"]) and replaced.last_step == 1
    assert fork.system_attrs["forked_from"] == {"parent": 0, "step": 1} and list(fork.intermediate_values) == [
        *range(6)
    ]
    rate = parent.params["rate"]
    assert tt.load_study(storage=path).best_checkpoint() == [(0, rate), (1, rate), *((s, 0.0) for s in range(2, 6))]
    assert len(blobs(study)) == 1


def test_paused_trials_count_once_and_go_on_after_a_reopening(address):
    study = tt.create_study(storage=address, scheduler=Turns())
    steps = []

    def counted(trial):
        steps.append(trial.number)
        if len(steps) == 4:
            study.stop()
        return train(trial)

    study.optimize(counted, n_trials=3)
    assert [trial.state for trial in study.trials] == [TrialState.WAITING] * 3
    study = tt.load_study(storage=address, scheduler=Turns())
    study.optimize(train, total_trials=3)
    assert [trial.value for trial in study.trials] == pytest.approx([6 * t.params["rate"] for t in study.trials])
    assert [step for step, _ in study.best_checkpoint()] == [*range(6)]


@pytest.mark.parametrize("scheduler", [Turns(), ForksOnce()])
@pytest.mark.parametrize("n_trials", [1, 3])
def test_a_budget_too_small_for_the_scheduler_still_gives_an_answer(scheduler, n_trials):
    study = tt.create_study(scheduler=scheduler)
    study.optimize(train, n_trials=n_trials)
    assert len(study.trials) == n_trials and study.best_trial.last_step == 5


def test_a_trial_without_checkpoints_is_stopped_where_it_would_pause_and_never_returns():
    def objective(trial):
        for step in trial.steps(6):
            try:
                trial.report(step, step)
                assert not trial.should_prune()
            except Exception:
                return -2
        return -1

    study = tt.create_study(scheduler=Turns())
    study.optimize(objective)
    assert [(trial.state, trial.value) for trial in study.trials] == [(TrialState.PRUNED, 1)] * 3


def test_a_pause_waits_for_a_step_with_a_checkpoint():
    trained = []

    def objective(trial):
        for step in trial.steps(8):
            trained.append((trial.number, step))
            trial.report(0.0, step)
            if step % 4 == 0:
                trial.save_checkpoint(step)
        return 0.0

    tt.create_study(scheduler=Turns()).optimize(objective)
    assert sorted(trained) == [(number, step) for number in range(3) for step in range(8)]
    assert trained[5] == (1, 0)


@pytest.mark.parametrize(("killed_after", "trained_again"), [(2, [3, 4, 5]), (5, [5])])
def test_a_killed_trial_is_retried_from_its_checkpoint(path, killed_after, trained_again):
    program = f"""
        import os, signal, trimtab as tt
        def objective(trial):
            trial.suggest_float("rate", 0, 1)
            for step in trial.steps(6):
                trial.report(step, step)
                trial.save_checkpoint(list(range(step + 1)))
                if step == {killed_after}:
                    trial._link.checkpoints.put(trial.number, b"half written")
                    os.kill(os.getpid(), signal.SIGKILL)
        tt.create_study(storage={str(path)!r}).optimize(objective)
    """
    assert (
        subprocess.run([sys.executable, "-c", textwrap.dedent(program)], env=os.environ).returncode == -signal.SIGKILL
    )
    trained = []

    def objective(trial):
        trial.suggest_float("rate", 0, 1)
        state = trial.load_checkpoint()
        for step in trial.steps(6):
            trained.append(step)
            trial.report(step, step)
            trial.save_checkpoint(state := [*state, step])
        return 0.0

    study = tt.load_study(storage=path)
    study.optimize(objective, total_trials=1)
    assert trained == trained_again and study.best_checkpoint() == [*range(6)]
    assert list(study.best_trial.intermediate_values) == [*range(6)] and len(blobs(study)) == 1


def test_a_paused_trial_whose_value_is_no_longer_offered_starts_afresh():
    study = tt.create_study(scheduler=Turns(), seed=0)

    def stops(trial):
        study.stop()
        return train(trial)

    def narrower(trial):
        state = trial.load_checkpoint() or []
        rate = trial.suggest_float("rate", 0.9, 1)
        for step in trial.steps(6):
            trial.report(0.0, step)
            trial.save_checkpoint(state := [*state, rate])
        assert state == [rate] * 6
        return rate

    study.optimize(stops)
    study.optimize(narrower)
    assert [trial.value >= 0.9 for trial in study.trials] == [True] * 3


def test_only_the_best_checkpoint_is_kept_and_a_copy_has_it(address, tmp_path):
    study = tt.create_study(storage=address, study_name="s", pruner=Never(), seed=0)
    study.optimize(train, n_trials=5)
    assert len(blobs(study)) == 1
    with pytest.raises(ValueError, match="not among the best"):
        study.best_checkpoint((study.best_trial.number + 1) % 5)
    tt.copy_study(from_study_name="s", from_storage=address, to_storage=tmp_path / "copy.db")
    assert tt.load_study(storage=tmp_path / "copy.db").best_checkpoint()[-1] == (5, study.best_params["rate"])
    tt.delete_study(study_name="s", storage=address)
    assert not blobs(study)


def test_with_several_objectives_the_front_keeps_its_checkpoints():
    study = tt.create_study(directions=["minimize", "minimize"], seed=0)
    study.optimize(lambda trial: (train(trial), trial.suggest_float("other", 0, 1)), n_trials=12)
    assert len(blobs(study)) == len(study.best_trials)
    assert all(study.best_checkpoint(t.number)[0] == (0, t.params["rate"]) for t in study.best_trials)


@pytest.mark.parametrize("size", [0, 5, 10, 23])
def test_blobs_of_any_number_of_parts_come_back_whole(address, size, monkeypatch):
    monkeypatch.setattr("trimtab.storage.tables._PART_BYTES", 5)
    journal, data = tt.create_study(storage=address)._journal, os.urandom(size)
    storage, study = journal.storage, journal.study_id
    assert storage.get_blob(study, "key") is None
    storage.put_blob(study, "key", data)
    assert (storage.get_blob(study, "key"), storage.blob_keys(study)) == (data, {"key"})
    storage.delete_blobs(study, ["key", "other"])
    assert storage.get_blob(study, "key") is None


def test_a_deterministic_run_prunes_the_same_trials_whatever_the_timing():
    import random
    import time

    class BelowTheMean(Pruner):
        def review(self, history, number):
            step = max(history.reports[number])
            seen = [curve[step] for curve in history.reports.values() if step in curve]
            return Review.STOP if history.reports[number][step] > sum(seen) / len(seen) else Review.CONTINUE

    def objective(trial):
        rate = trial.suggest_float("rate", 0, 1)
        for step in trial.steps(4):
            time.sleep(random.random() * 0.004)
            trial.report(rate, step)
        return rate

    def run():
        study = tt.create_study(pruner=BelowTheMean(), sampler=tt.samplers.RandomSampler(seed=0))
        study.optimize(objective, n_trials=25, n_jobs=3, backend="threads", deterministic=True)
        return [(trial.state, trial.intermediate_values) for trial in study.trials]

    first = run()
    assert first == run() == run() and {TrialState.PRUNED, TrialState.COMPLETE} == {state for state, _ in first}


def test_an_asked_trial_is_stopped_by_an_exception_that_can_be_caught(path):
    study = tt.create_study(storage=path, scheduler=Turns())
    trial = study.ask()
    with pytest.raises(tt.TrialPruned):
        train(trial)
    assert list(tt.load_study(storage=path).trials[0].intermediate_values) == [0, 1]
    assert study.tell(trial, state=TrialState.PRUNED).last_step == 1 and not blobs(study)


def test_the_loop_runs_outside_a_study():
    assert train(FixedTrial({"rate": 0.5})) == 3


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="not both"):
        tt.create_study(pruner=Never(), scheduler=Turns())
    with pytest.raises(TypeError, match="pruner or scheduler"):
        tt.create_study(pruner=Never)
    trial = tt.create_study().ask()
    with pytest.raises(ValueError, match="at least one step"):
        trial.steps(0)
    with pytest.raises(TypeError, match="can be pickled"):
        trial.save_checkpoint(step for step in range(3))
    trial.steps(2)
    with pytest.raises(RuntimeError, match="only once"):
        trial.steps(2)


def test_a_burst_of_reports_is_stored_before_the_program_ends(path):
    program = (
        f"import trimtab as tt; t = tt.create_study(storage={str(path)!r}).ask(); [t.report(s, s) for s in range(500)]"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert tt.load_study(storage=path).trials[0].intermediate_values == {step: step for step in range(500)}


def test_a_storage_without_blobs_serves_all_but_checkpoints():
    inner = tt.storage.InMemoryStorage()
    storage = types.SimpleNamespace(**{n: getattr(inner, n) for n in dir(inner) if "blob" not in n and n[0] != "_"})
    study = tt.create_study(storage=storage, study_name="s")
    study.optimize(lambda trial: [trial.report(1.0, step) for step in trial.steps(3)] and 1.0, n_trials=2)
    tt.copy_study(from_study_name="s", from_storage=storage, to_storage=storage, to_study_name="copy")
    assert tt.load_study(study_name="copy", storage=storage).best_value == 1
    with pytest.raises(tt.exceptions.StorageError, match=r"cannot keep checkpoints.*put_blob"):
        study.optimize(train, n_trials=1)


def test_a_checkpoint_that_fills_the_disk_is_taken_back(path, monkeypatch):
    monkeypatch.setattr("trimtab.storage.tables._PART_BYTES", 10_000)
    study = tt.create_study(storage=path)
    study._journal.storage._connection.execute("PRAGMA max_page_count = 50")
    with pytest.raises(tt.exceptions.StorageError, match="may be full"):
        study.optimize(lambda trial: trial.save_checkpoint(bytes(1_000_000)), n_trials=1)
    assert not blobs(study) and study.trials[0].state is TrialState.FAIL


@pytest.mark.parametrize("asks_late", [False, True])
def test_paused_trials_show_which_parameters_are_conditional(asks_late):
    def objective(trial):
        if trial.suggest_categorical("kind", ["plain", "boosted"]) == "boosted":
            trial.suggest_int("boost", 1, 3)
        for step in trial.steps(4):
            trial.report(0.0, step)
            trial.save_checkpoint(step)
        return trial.suggest_int("late", 0, 1) if asks_late else 0.0

    class PausesFirst(Turns):
        def next(self, history):
            return Start() if len(history.paused) < 4 else Resume(next(iter(history.paused)))

    for seed in range(5):
        study = tt.create_study(scheduler=PausesFirst(), sampler=tt.samplers.RandomSampler(seed=seed))
        study.optimize(objective)
        study.pruner = Never()
        study.optimize(objective)
        assert len({str(trial.params) for trial in study.trials}) == (8 if asks_late else 4)
        assert asks_late or len(study.trials) == 4


def test_a_population_says_when_the_budget_ends_its_forks(caplog):
    study = tt.create_study(scheduler=tt.schedulers.PBT(4, 2), seed=0)
    study.optimize(train, n_trials=4)
    assert [trial.last_step for trial in study.trials] == [5] * 4
    assert caplog.text.count("No more members are replaced") == 1


def test_a_population_does_not_wait_for_an_asked_trial():
    study = tt.create_study(scheduler=tt.schedulers.PBT(4, 2), seed=0)
    trial = study.ask()
    study.optimize(train)
    study.tell(trial, train(trial))
    assert len(study.get_trials(states=[TrialState.COMPLETE])) == 5


def test_a_population_that_was_cut_short_says_how_to_go_on():
    study = tt.create_study(scheduler=tt.schedulers.PBT(4, 2), seed=0)
    study.optimize(train, callbacks=lambda *_: study.stop())
    with pytest.raises(ValueError, match="paused go on"):
        study.best_checkpoint()
    assert len(study.best_checkpoint(study.get_trials(states=[TrialState.WAITING])[0].number)) == 2


def test_a_population_warns_of_an_objective_that_never_reports():
    with pytest.warns(tt.exceptions.TrimtabWarning, match="report and save"):
        tt.create_study(scheduler=tt.schedulers.PBT(2)).optimize(lambda trial: trial.suggest_float("x", 0, 1))


def test_a_retry_is_not_judged_again_at_a_rung_that_it_had_passed():
    def objective(trial):
        loss = trial.suggest_float("loss", 0, 1)
        for step in trial.steps(8):
            if (trial.number, step) == (0, 4):
                rivals = [tt.trial.create_trial(value=-1.0, intermediate_values={1: -1.0}) for _ in range(9)]
                trial.study.add_trials(rivals)
                raise KeyboardInterrupt
            trial.report(loss, step)
            trial.save_checkpoint(step)
        return loss

    study = tt.create_study(pruner=tt.pruners.SuccessiveHalvingPruner(1, 10))
    with pytest.raises(KeyboardInterrupt):
        study.optimize(objective, n_trials=1)
    study.optimize(objective, n_trials=1)
    assert study.trials[-1].state is TrialState.COMPLETE


@pytest.mark.parametrize(("gets_further", "attempts"), [(True, 6), (False, 3)])
def test_retries_run_out_only_when_training_gets_no_further(gets_further, attempts):
    def objective(trial):
        trial.suggest_float("x", 0, 1)
        for step in trial.steps(6):
            if gets_further or step == 0:
                trial.save_checkpoint(step)
            if step < 5:
                raise KeyboardInterrupt
        return 0.0

    study = tt.create_study()
    for _ in range(6):
        with contextlib.suppress(KeyboardInterrupt):
            study.optimize(objective, total_trials=1)
    assert sum(trial.params == study.trials[0].params for trial in study.trials) == attempts


def test_members_that_fail_before_they_have_values_are_started_anew():
    study = tt.create_study(scheduler=tt.schedulers.PBT(2, 2))
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            study.optimize(lambda trial: 1 / 0)
    study.optimize(train)
    assert len(study.get_trials(states=[TrialState.COMPLETE])) == 2


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
def test_a_resumed_trial_that_is_cut_off_before_it_asks_keeps_its_values(error):
    def objective(trial):
        if trial.number == 0 and trial.load_checkpoint():
            raise error
        return train(trial)

    study = tt.create_study(scheduler=tt.schedulers.PBT(2, 2, quantile=0))
    with pytest.raises(error):
        study.optimize(objective)
    study.optimize(train)
    retry = study.trials[2]
    assert retry.value == pytest.approx(6 * retry.params["rate"]) and retry.params == study.trials[0].params
