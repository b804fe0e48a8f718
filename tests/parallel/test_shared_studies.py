"""Several programs on one study, and programs that die."""

import contextlib
import os
import pickle
import signal
import subprocess
import threading

import pytest
from support import bowl, distinct_points, program, random_study, states, wait_until

import trimtab as tt
from trimtab.exceptions import StorageError
from trimtab.history.events import AttrSet
from trimtab.storage import leases, sqlite

STUCK = """
    def objective(trial):
        x = trial.suggest_float("x", -1, 1)
        if trial.number >= 1:
            print(flush=True)
            sys.stdin.readline()
        return x

    if len(sys.argv) > 2:  # as if on another host
        import socket
        socket.gethostname = lambda: "elsewhere"
        tt.storage.tables.RENEW_SECONDS = float(sys.argv[2])
    tt.create_study(storage=sys.argv[1], sampler=RANDOM, load_if_exists=True).optimize(objective, total_trials=2)
"""


@contextlib.contextmanager
def stuck(*arguments):
    """A program in the middle of its second trial, which goes on when it is given a line."""
    with program(STUCK, *arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


@pytest.fixture
def short_leases(monkeypatch):
    for module in (leases, sqlite):
        monkeypatch.setattr(module, "EXPIRY_SECONDS", 1.5)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_trial_is_retried_at_once_and_a_live_one_is_left_alone(address, ending):
    with stuck(address) as process:
        study = tt.load_study(storage=address)
        study.optimize(bowl, 1)
        assert states(study) == ["COMPLETE", "RUNNING", "COMPLETE"]
        process.send_signal(ending)
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # not yet reaped by its parent
        study.optimize(bowl, 1)
    assert states(study) == ["COMPLETE", "FAIL", "COMPLETE", "COMPLETE"]
    assert study.trials[3].params == study.trials[1].params


def test_a_point_that_kills_its_program_is_given_up(path):
    for _ in range(3):
        with stuck(path):
            pass
    study = tt.load_study(storage=path)
    study.optimize(bowl, total_trials=2)
    assert states(study) == ["COMPLETE", "FAIL", "FAIL", "FAIL", "COMPLETE"]
    assert len(distinct_points(study.trials)) == 3


def test_total_trials_waits_for_other_programs_and_takes_over_from_the_dead(path):
    with stuck(path) as process:
        study = tt.load_study(storage=path)
        study.optimize(bowl, total_trials=3, callbacks=[lambda *_: threading.Timer(0.3, process.kill).start()])
    assert states(study) == ["COMPLETE", "FAIL", "COMPLETE", "COMPLETE"]


def test_many_programs_create_one_store_at_once(address):
    code = """
        def objective(trial):
            kind = trial.suggest_categorical("kind", ["a", "b"])
            return trial.suggest_int("x", 1, 6) * trial.suggest_int("y", 1, 5)

        print(flush=True)
        sys.stdin.read()
        study = tt.create_study(storage=sys.argv[1], study_name="s", sampler=RANDOM, load_if_exists=True, seed=0)
        study.optimize(objective, total_trials=50)
    """
    with contextlib.ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        programs = [stack.enter_context(program(code, address, **pipes)) for _ in range(6)]
        assert all(process.stdout.readline() for process in programs)
        for process in programs:
            process.stdin.close()
        assert [process.wait(90) for process in programs] == [0] * 6
    study = tt.load_study(storage=address)
    assert states(study) == ["COMPLETE"] * 50
    assert len(distinct_points(study.trials)) == 50


def test_a_second_host_may_read_a_file_but_not_write_beside_a_live_one(path):
    with stuck(path, 0.1):
        study = tt.load_study(storage=path)
        for write in (lambda: study.optimize(bowl, 1), study.ask, lambda: tt.create_study(storage=path)):
            with pytest.raises(StorageError, match=r"'elsewhere'.*PostgreSQL.*Dask"):
                write()
        assert states(study) == ["COMPLETE", "RUNNING"]


def test_a_trial_that_was_taken_for_dead_keeps_its_result(path, short_leases):
    with stuck(path, 600) as silent:
        study = tt.load_study(storage=path)
        study.optimize(bowl, 1)
        assert states(study) == ["COMPLETE", "FAIL", "COMPLETE"]
        silent.communicate("\n")
    assert (silent.returncode, states(study)) == (0, ["COMPLETE"] * 3)


def test_on_a_server_a_silent_host_is_alive_for_as_long_as_its_session(postgres, short_leases):
    url = postgres.fresh_url()
    with stuck(url, 600):
        study = tt.load_study(storage=url)
        study.optimize(bowl, total_trials=2, timeout=2)
        assert states(study) == ["COMPLETE", "RUNNING"]
    study.optimize(bowl, total_trials=2)
    assert states(study) == ["COMPLETE", "FAIL", "COMPLETE"]


def test_a_search_rides_out_a_crash_of_the_server(postgres, capsys):
    restart = threading.Timer(0.5, postgres.start)

    def objective(trial):
        if trial.number == 2:
            postgres.stop()
            restart.start()
        return bowl(trial)

    study = random_study(storage=(url := postgres.fresh_url()))
    study.optimize(objective, 5)
    restart.join()
    assert states(tt.load_study(storage=url)) == ["COMPLETE"] * 5
    assert "Trying again" in (shown := capsys.readouterr().err) and postgres.password not in shown


def test_a_commit_whose_answer_is_lost_is_not_written_twice(postgres):
    import psycopg

    storage = tt.storage.open_storage(postgres.fresh_url())
    study, attempt = storage.create("s", []), storage._attempt

    def lose_the_answer(*arguments):
        attempt(*arguments)
        del storage._attempt
        storage.close()
        raise psycopg.OperationalError("server closed the connection unexpectedly")

    storage._attempt = lose_the_answer
    events = storage.append(study, 0, lambda news: [AttrSet(None, "count", len(news))])
    assert list(storage.read(study, 0)) == [events] == [[AttrSet(None, "count", 0)]]


def test_the_password_is_never_shown_or_stored(postgres):
    url = postgres.fresh_url()

    def objective(trial):
        raise ConnectionError(f"No luck with {url}")

    study = random_study(storage=url)
    study.optimize(objective, 1, catch=ConnectionError)
    assert postgres.password not in f"{study!r} {study.trials} {study.summary()} {pickle.dumps(study)}"
    for password in ("hunter2", "hunter2%zz", "a@hunter2", "1/hunter2", "hunter2/a"):
        with pytest.raises((StorageError, ValueError)) as raised:
            tt.create_study(storage=url.replace(postgres.password, password))
        assert "hunter2" not in str(raised.value)
        assert raised.value.__context__ is None


def test_a_server_of_a_newer_format_is_refused(postgres):
    import psycopg

    random_study(storage=(url := postgres.fresh_url()))
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE trimtab_format SET version = 2")
    with pytest.raises(StorageError, match="newer version"):
        tt.create_study(storage=url)


def test_a_cluster_may_lose_and_gain_workers(dask_client):
    def objective(trial):
        x = bowl(trial)
        if trial.number == 0:
            os.kill(os.getppid(), signal.SIGKILL)  # the Dask worker, which its nanny replaces
            threading.Event().wait()
        # From here on it takes two workers at once, so the new one must have joined.
        trial.set_user_attr("worker", os.getppid())
        wait_until(lambda: len({t.user_attrs["worker"] for t in trial.study.trials if t.user_attrs}) == 2)
        return x

    study = random_study()
    study.optimize(objective, 3, backend=dask_client)
    lost, *rest = study.trials
    assert "worker was lost" in lost.fail_reason
    assert states(study)[1:] == ["COMPLETE"] * 3
    assert [trial.params for trial in rest].count(lost.params) == 1


def test_dask_workers_on_one_machine_do_not_share_a_gpu(dask_client):
    def objective(trial):
        wait_until(lambda: len(trial.study.trials) >= 2)
        return float(os.environ["CUDA_VISIBLE_DEVICES"])

    study = random_study(space={"x": tt.Float(0, 1)})
    dask_client.run(lambda: os.environ.update(CUDA_VISIBLE_DEVICES="4,6"))
    study.optimize(objective, 2, backend=dask_client, gpus_per_trial=1)
    assert {trial.value for trial in study.trials} == {4, 6}
    with pytest.raises(ValueError, match="no Dask worker has that many"):
        study.optimize(objective, 2, backend=dask_client, gpus_per_trial=3)
