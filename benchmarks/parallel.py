"""The speed-up on two cores, and the time to hand a trial to a worker and get its result, beside Optuna's.

    python benchmarks/parallel.py

The speed-up counts everything, the start of the workers too. Dispatch is the time a trial with one worker,
less that without any, so that no waiting is hidden by a second trial.
"""

import statistics
import sys
import time
from functools import partial
from typing import Any

import optuna
from distributed import Client, LocalCluster

import trimtab as tt

TRIALS, SECONDS = 60, 0.2


def point(trial: Any) -> float:
    return sum(trial.suggest_float(f"x{i}", 0.0, 1.0) for i in range(10))


def spin(rounds: int) -> float:
    began = time.process_time()
    sum(i * i for i in range(rounds))
    return time.process_time() - began


def busy(rounds: int, trial: Any) -> float:
    value = point(trial)
    spin(rounds)
    return value


def speed_up(library: Any, rounds: int) -> float:
    library.create_study().optimize(point, 12)  # or the first run alone would pay for lazy imports
    seconds = []
    for n_jobs in (1, 2):
        began = time.perf_counter()
        library.create_study().optimize(partial(busy, rounds), TRIALS, n_jobs=n_jobs)
        seconds.append(time.perf_counter() - began)
    return seconds[0] / seconds[1]


def milliseconds_a_trial(trials: int, **options: Any) -> float:
    def once() -> float:
        ends: list[float] = []
        study = tt.create_study(sampler=tt.samplers.RandomSampler())
        study.optimize(point, trials + 1, callbacks=[lambda *_: ends.append(time.perf_counter())], **options)
        return (ends[-1] - ends[0]) / trials * 1e3

    return statistics.median(once() for _ in range(3))


def main() -> bool:
    alone = milliseconds_a_trial(2000)
    threads, processes = (milliseconds_a_trial(2000, n_jobs=1, backend=b) - alone for b in ("threads", "processes"))
    where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **where) as cluster, Client(cluster) as client:
        dask = milliseconds_a_trial(200, backend=client) - alone
    print(
        f"Dispatch: threads {threads:.2f} ms, processes {processes:.2f} ms (target 1), Dask {dask:.1f} ms (target 20)"
    )

    rounds = int(1e6 * SECONDS / min(spin(10**6) for _ in range(5)))
    ours, theirs = speed_up(tt, rounds), speed_up(optuna, rounds)
    print(f"n_jobs=2, {TRIALS} trials of {SECONDS} s: trimtab {ours:.2f}x (target 1.8), Optuna {theirs:.2f}x")
    return processes <= 1 and dask <= 20 and ours >= 1.8


if __name__ == "__main__":
    for library in (tt, optuna):
        library.logging.set_verbosity(library.logging.ERROR)
    sys.exit(not main())
