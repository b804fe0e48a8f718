"""Limits, crashes and clean-up, for worker processes on this machine and on Dask."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from support import bowl, is_gone, program, random_study, run_program, states, wait_until

import trimtab as tt
from trimtab.exceptions import WorkerError
from trimtab.execution.hardware import cores_each, gpu_shares, visible_gpus


@pytest.fixture(params=["processes", "dask"])
def backend(request):
    return request.getfixturevalue("dask_client") if request.param == "dask" else request.param


def hang_holding_the_gil():
    ctypes.PyDLL(None).sleep(600)


def eat_memory():
    hoard = []
    while len(hoard) < 100:
        hoard.append(b"x" * 20_000_000)
        time.sleep(0.005)
    time.sleep(600)


FAULTS = {
    "trial_timeout of 2 s": hang_holding_the_gil,
    "SIGABRT": os.abort,
    "SystemExit: 3": lambda: sys.exit(3),
    "status 4": lambda: os._exit(4),
    "memory_limit of 300 MB": eat_memory,
}


def test_a_fault_fails_its_trial_with_the_reason_and_ends_its_children(backend):
    def objective(trial):
        value = bowl(trial)
        if trial.number < len(FAULTS):
            trial.set_user_attr("child", subprocess.Popen(["sleep", "600"]).pid)
            list(FAULTS.values())[trial.number]()
        return value

    study = random_study()
    study.optimize(objective, 7, n_jobs=2, backend=backend, trial_timeout=2, memory_limit="300MB")
    assert states(study) == ["FAIL"] * 5 + ["COMPLETE"] * 2
    for trial, reason in zip(study.trials, FAULTS, strict=False):
        assert reason in trial.fail_reason
        assert "x" in trial.params
        wait_until(lambda trial=trial: is_gone(trial.user_attrs["child"]))
    assert not any("retry_of" in trial.system_attrs for trial in study.trials)


def test_a_limit_alone_means_a_worker_and_reports_do_not_evade_it():
    def objective(trial):
        while True:
            trial.report(0, 0)

    study = random_study()
    study.optimize(objective, 1, trial_timeout=0.3)
    assert "trial_timeout" in study.trials[0].fail_reason


def test_memory_that_earlier_trials_leaked_fails_no_later_one():
    def objective(trial):
        vars(sys).setdefault("hoard", []).append(b"x" * 80_000_000)
        time.sleep(0.05)
        return bowl(trial)

    study = random_study()
    study.optimize(objective, 4, memory_limit="280MB")
    assert states(study) == ["COMPLETE"] * 4


class Data:
    """Counts how often it arrives in a process."""

    arrivals = 0

    def __reduce__(self):
        return Data.arrive, ()

    @staticmethod
    def arrive():
        Data.arrivals += 1
        return Data()


def test_workers_are_reused_get_data_once_share_the_cores_and_end(backend):
    data = Data()

    def objective(trial):
        return {"x": bowl(trial), "pid": os.getpid(), "arrivals": data.arrivals, "omp": os.environ["OMP_NUM_THREADS"]}

    study = random_study(metric="x")
    study.optimize(objective, 12, n_jobs=2, backend=backend)
    pids, arrivals, threads = ({trial.metrics[key] for trial in study.trials} for key in ("pid", "arrivals", "omp"))
    assert len(pids) <= 2 and os.getpid() not in pids and all(map(is_gone, pids))
    assert arrivals == {1}
    assert threads <= {"1", os.environ.get("OMP_NUM_THREADS", str(cores_each(2)))}


def test_an_objective_that_cannot_be_pickled_is_explained():
    class Holder:
        lock = None

    holder, study = Holder(), random_study()
    holder.lock = threading.Lock()
    with pytest.raises(TypeError, match=r'holder -> lock, of type _thread.lock.*backend="threads"'):
        study.optimize(lambda trial: holder.lock.locked(), 2, n_jobs=2)
    assert study.trials == []


def test_an_objective_that_cannot_be_loaded_costs_no_trial(backend):
    class Unloadable:
        def __reduce__(self):
            return __import__, ("absent_module",)

    study, needed = random_study(), Unloadable()
    with pytest.raises(WorkerError, match="absent_module"):
        study.optimize(lambda trial: needed, 2, n_jobs=2, backend=backend)
    assert study.trials == []


def test_objects_that_cannot_leave_a_worker_cost_no_result():
    class Model:
        def __init__(self, size):
            self.size, self._lock = size, threading.Lock()

    def objective(trial):
        size = trial.suggest_categorical("model", [Model(1), Model(2)]).size
        with pytest.raises(TypeError, match="cannot leave the worker"):
            trial.set_user_attr("lock", threading.Lock())
        if size == 2:
            raise OSError(threading.Lock())
        return size

    study = random_study()
    with pytest.raises(OSError, match="lock"):
        study.optimize(objective, 2, backend="processes")
    assert all("Model" in trial.params["model"] for trial in study.trials)


def test_a_script_needs_no_main_guard_even_when_imported(tmp_path):
    (tmp_path / "tuning.py").write_text(
        "import trimtab as tt\n"
        "print('once')\n"
        "study = tt.create_study(sampler=tt.samplers.RandomSampler())\n"
        "def objective(trial):\n"
        "    study.stop()\n"
        "    return trial.suggest_float('x', 0, 1)\n"
        "study.optimize(objective, n_jobs=2)\n"
        "print(study.trials[0].state.name)\n"
    )
    for code in ("import tuning", "import runpy; runpy.run_path('tuning.py', run_name='__main__')"):
        assert run_program(code, cwd=tmp_path).stdout == "once\nCOMPLETE\n"


HANGING = """
    import ctypes, subprocess
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        if trial.number >= 3:
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            trial.set_user_attr("child", child.pid)
            ctypes.PyDLL(None).sleep(600)
        return x

    signal.signal(signal.SIGINT, signal.default_int_handler)
    backend = sys.argv[2]
    if backend.startswith("tcp"):
        import distributed
        backend = distributed.Client(backend)
    tt.load_study(storage=sys.argv[1]).optimize(objective, n_jobs=2, backend=backend)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_no_process_outlives_the_coordinator_and_no_result_is_lost(path, backend, ending):
    study = random_study(storage=path)
    address = backend if backend == "processes" else backend.scheduler.address
    with program(HANGING, path, address, stderr=subprocess.DEVNULL) as coordinator:
        wait_until(lambda: sum(bool(trial.user_attrs) for trial in study.trials) == 2)
        children = [psutil.Process(trial.user_attrs["child"]) for trial in study.trials[3:]]
        family = [*children, *(child.parent() for child in children), *psutil.Process(coordinator.pid).children()]
        coordinator.send_signal(ending)
        coordinator.wait(60)
    wait_until(lambda: all(is_gone(process.pid) for process in family))
    assert states(study) == ["COMPLETE"] * 3 + ["FAIL" if ending == signal.SIGINT else "RUNNING"] * 2
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1), total_trials=5)
    assert sorted(t.params["x"] for t in study.trials[3:5]) == sorted(t.value for t in study.trials[5:])


def test_ctrl_c_does_not_wait_for_threads_or_lose_a_result_that_is_in():
    release, study = threading.Event(), random_study(space={"x": tt.Float(0, 1)})

    def objective(trial):
        if trial.number == 0:
            wait_until(lambda: len(study.trials) == 3)
        else:
            (release if trial.number == 1 else threading.Event()).wait(30)
        return 1

    def interrupt(*_):
        release.set()
        time.sleep(0.5)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        study.optimize(objective, 3, n_jobs=3, backend="threads", callbacks=[interrupt])
    assert states(study) == ["COMPLETE", "COMPLETE", "FAIL"]


def test_each_trial_gets_its_own_gpus_from_those_allowed(monkeypatch):
    def objective(trial):
        wait_until(lambda: len(trial.study.trials) >= 2)
        return {"x": 0, "devices": os.environ["CUDA_VISIBLE_DEVICES"]}

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "7, 3,GPU-ab,1,5")
    study = random_study(metric="x", space={"x": tt.Float(0, 1)})
    study.optimize(objective, 4, n_jobs=3, gpus_per_trial=2)
    devices = [trial.metrics["devices"] for trial in study.trials]
    assert set(devices[:2]) == set(devices) == {"7,3", "GPU-ab,1"}
    with pytest.raises(ValueError, match="this machine has 5"):
        study.optimize(objective, 1, gpus_per_trial=6)


def test_gpus_are_found_and_shared(monkeypatch, tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: A'; echo '  MIG 1g'; echo 'GPU 1: B'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert gpu_shares(visible_gpus(), 0.5) == ["0", "1", "0", "1"]
    for setting, allowed in [("", []), ("-1", []), ("2,-1,0", ["2"])]:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", setting)
        assert visible_gpus() == allowed


@pytest.mark.parametrize(
    "options",
    [
        {"n_jobs": 0},
        {"n_jobs": 1.5},
        {"backend": "fibres"},
        {"memory_limit": "lots"},
        {"memory_limit": 8},
        {"trial_timeout": 0},
        {"trial_timeout": 1, "backend": "threads"},
        {"gpus_per_trial": 1.5},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        random_study().optimize(bowl, 1, **options)


def test_a_probe_runs_in_a_worker_and_under_its_limits(tmp_path):
    def grid(high, hangs=False):
        def objective(trial):
            (tmp_path / str(os.getpid())).touch()
            time.sleep(600 * hangs)
            return trial.suggest_int("x", 1, high)

        return objective

    study = random_study()
    study.optimize(grid(2), n_trials=5)
    (tmp_path / str(os.getpid())).unlink()
    study.optimize(grid(2, hangs=True), n_trials=5, trial_timeout=0.1)
    assert len(study.trials) == 2
    study.optimize(grid(4), n_trials=5, trial_timeout=60)
    assert sorted(trial.value for trial in study.trials) == [1, 2, 3, 4]
    assert not (tmp_path / str(os.getpid())).exists()


def test_a_search_inside_a_spawned_process_has_workers_too(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, trimtab as tt\n"
        "def loss(params): return params['x']\n"
        "def search(): print(tt.minimize(loss, {'x': [1, 2]}, n_jobs=2).best_value)\n"
        "if __name__ == '__main__': multiprocessing.get_context('spawn').Process(target=search).start()\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "1.0\n"
