"""Many workers on a simulated clock, with the default sampler, beside Optuna's default.

    python benchmarks/simulated.py [--seeds 10] [--only speed-up | busy]

Trial times are log-normal with a mean of 10 s. The real loop of `optimize` runs, and the CPU time that it
takes is added to the clock. Optuna is driven by ask and tell on the same clock.
"""

import argparse
import heapq
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import optuna
from suite import SHARED, load, log_regret

import trimtab as tt
from trimtab.execution.attempt import Task
from trimtab.execution.base import Answer, Done, Message
from trimtab.execution.pool import Pool
from trimtab.execution.threads import ThreadCrew
from trimtab.execution.trial import Job, Link

MEAN_SECONDS, SPREAD = 10.0, 0.7
Objective = Callable[[Any], float]


class Clock:
    """Runs with this thread's CPU time, and jumps to the end of the next trial."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._offset = -time.thread_time()
        self.pending: list[tuple[float, int, Any]] = []
        self.spans: list[tuple[float, float]] = []
        self.results: list[tuple[float, float]] = []

    @property
    def now(self) -> float:
        return time.thread_time() + self._offset

    @now.setter
    def now(self, value: float) -> None:
        self._offset = value - time.thread_time()

    def run(self, number: int, start: float, loss: float, result: Any) -> None:
        end = start + MEAN_SECONDS * np.random.default_rng([self._seed, number]).lognormal(-(SPREAD**2) / 2, SPREAD)
        heapq.heappush(self.pending, (end, number, result))
        self.spans.append((start, end))
        self.results.append((end, loss))

    def next_result(self) -> Any:
        end, _, result = heapq.heappop(self.pending)
        self.now = max(self.now, end)
        return result


class SimulatedExecutor:
    """Runs each objective at once, on a thread, and keeps its result until the clock gets there."""

    def __init__(self, task: Task, link: Link, clock: Clock, workers: int) -> None:
        self._pool, self._clock, self._free = Pool(ThreadCrew(task, link.study, workers)), clock, workers
        self._computing: dict[int, float] = {}

    def has_room(self) -> bool:
        return self._free > 0 and self._pool.has_room()

    def submit(self, job: Job) -> None:
        self._free -= 1
        self._computing[job.number] = self._clock.now
        self._pool.submit(job)

    def reply(self, number: int, answer: Answer) -> None:
        self._computing[number] = self._clock.now
        self._pool.reply(number, answer)

    def poll(self, timeout: float) -> list[Message]:
        if not self._computing and self._clock.pending and (self._pool.has_room() or not self._free):
            self._free += 1
            return [self._clock.next_result()]
        calls: list[Message] = []
        for message in self._pool.poll(timeout):
            start = self._computing.pop(message.number)
            if isinstance(message, Done):
                self._clock.run(message.number, start, (message.outcome.verdict.values or [np.inf])[0], message)
            else:
                calls.append(message)
        return calls

    def close(self, hurry: bool) -> list[Done]:
        return self._pool.close(hurry)


def run_trimtab(objective: Objective, workers: int, trials: int, seed: int) -> Clock:
    clock = Clock(seed)
    study = tt.create_study(seed=seed)
    study.optimize(objective, trials, n_jobs=workers, backend=lambda *both: SimulatedExecutor(*both, clock, workers))
    return clock


def run_optuna(objective: Objective, workers: int, trials: int, seed: int) -> Clock:
    clock = Clock(seed)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
    for number in range(trials):
        if len(clock.pending) == workers:
            study.tell(*clock.next_result())
        trial = study.ask()
        loss = objective(trial)
        clock.run(number, clock.now, loss, (trial, loss))
    return clock


RUNNERS = {"trimtab": run_trimtab, "Optuna": run_optuna}


def best_by(clock: Clock, times: np.ndarray) -> np.ndarray:
    ends, losses = np.array(sorted(clock.results)).T
    return np.append(np.inf, np.minimum.accumulate(losses))[np.searchsorted(ends, times, side="right")]


def speed_up(seeds: int) -> bool:
    """How much sooner 8 workers reach the mean regret that the same tuner has after 100 trials in a row."""
    recorded = json.loads((SHARED / "suite" / "baselines.json").read_text())
    shares = np.linspace(0.002, 0.25, 125)  # of the time that the sequential run took
    factors = {}
    for name, run in RUNNERS.items():
        finals, curves = [], []
        for problem_name, entry in recorded.items():
            objective, scale = load(problem_name).objective, (entry["floor"], entry["median"])
            for seed in range(seeds):
                alone, together = run(objective, 1, 100, seed), run(objective, 8, 210, seed)
                took = max(alone.results)[0]
                finals.append(log_regret(best_by(alone, np.array([took])), *scale)[0])
                curves.append(log_regret(best_by(together, shares * took), *scale))
        reached = shares[np.mean(curves, axis=0) <= np.mean(finals)]
        factors[name] = 1 / reached[0] if len(reached) else 0.0
        sooner = f"{factors[name]:.1f}x" if factors[name] else "less than 4x"
        print(f"{name}: regret {10 ** np.mean(finals):.4f} after 100 trials; 8 workers get there {sooner} sooner")
    return factors["trimtab"] >= 5


def busy() -> bool:
    """From the start, so with the time to fill the workers, until the last trial begins."""

    def objective(trial: Any) -> float:
        return sum((trial.suggest_float(f"x{i}", 0.0, 1.0) - 0.3) ** 2 for i in range(10))

    shares = {}
    for name, run in RUNNERS.items():
        starts, ends = np.array(run(objective, 256, 2000, 0).spans).T
        shares[name] = (np.minimum(ends, starts.max()) - starts).sum() / (256 * starts.max())
        print(f"{name}: 256 workers are {shares[name]:.1%} busy over 2,000 trials")
    return shares["trimtab"] >= 0.95


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--only", choices=["speed-up", "busy"])
    arguments = parser.parse_args()
    for library in (tt, optuna):
        library.logging.set_verbosity(library.logging.ERROR)
    met = [arguments.only == "busy" or speed_up(arguments.seeds), arguments.only == "speed-up" or busy()]
    print(f"Targets of 5x and 95%: {'met' if all(met) else 'MISSED'}")
    sys.exit(not all(met))
