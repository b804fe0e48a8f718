"""What weighing a trial's cost gains under a timeout, on a simulated clock.

    python benchmarks/timeouts.py [--seeds 5] [--first-seed 0] [--worth 30]

A trial takes the training time that YAHPO's surrogate predicts, times log-normal noise. The timeout is the time that
`--worth` random trials take on average. With ``deterministic=True`` the same sampler ignores durations.
"""

import argparse
import contextlib
import json
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
from quality import TASKS, read
from suite import SHARED, Problem, load, log_regret

import trimtab as tt

TIME_COLUMNS = {"lcbench": 0, "xgboost": 6, "rpart": 6}
JITTER = 0.15
MOST_TRIALS = 300


class Clock:
    now = 1e9

    def time(self) -> float:
        return self.now

    monotonic = time


@contextlib.contextmanager
def simulated_clock() -> Iterator[Clock]:
    clock = Clock()
    with contextlib.ExitStack() as stack:
        for module in ("budget", "desk", "starting"):
            stack.enter_context(mock.patch(f"trimtab.study.{module}.time", clock))
        yield clock


def loss_and_seconds(problem: Problem, trial: Any) -> tuple[float, float]:
    """The suite keeps only the loss of what its surrogates predict."""
    import problems

    predict, outputs = problems._predict, []
    with mock.patch.object(problems, "_predict", lambda *given: outputs.append(predict(*given)) or outputs[-1]):
        loss = problem.objective(trial)
    return loss, float(outputs[0][0, TIME_COLUMNS[problem.name.split("/")[0]]])


def mean_seconds(problem: Problem) -> float:
    study = tt.create_study(sampler=tt.samplers.RandomSampler(seed=0))
    return float(np.mean([loss_and_seconds(problem, study.ask())[1] for _ in range(200)]))


def search(problem: Problem, timeout: float, seed: int, **options: Any) -> np.ndarray:
    """A row for each trial: when it ended, as a share of the timeout, and its loss."""
    study, rng, rows = tt.create_study(seed=seed), np.random.default_rng(seed), []
    with simulated_clock() as clock:
        start = clock.now

        def objective(trial: Any) -> float:
            loss, seconds = loss_and_seconds(problem, trial)
            clock.now += seconds * rng.lognormal(0, JITTER)
            rows.append(((clock.now - start) / timeout, loss))
            if len(rows) == MOST_TRIALS:
                study.stop()
            return loss

        study.optimize(objective, timeout=timeout, **options)
    return np.array(rows)


def figures(rows: np.ndarray, scale: dict[str, float]) -> list[float]:
    """The logs of the final regret, of that at the timeout itself, and of the number of trials."""
    bests = np.array([rows[:, 1].min(), rows[rows[:, 0] <= 1, 1].min(initial=np.inf)])
    return [*log_regret(bests, scale["floor"], scale["median"]), np.log10(len(rows))]


def score(worth: float, seeds: range) -> None:
    tt.logging.set_verbosity(tt.logging.ERROR)
    scales = json.loads((SHARED / "suite" / "baselines.json").read_text()) | read("random")
    print("Ignoring cost, then weighing it: regret at the end, regret at the timeout, trials")
    for family in TIME_COLUMNS:
        both = []
        for name in (f"{family}/{task}" for task in TASKS[family].split()):
            problem = load(name)
            timeout = worth * mean_seconds(problem)
            for seed in seeds:
                runs = (search(problem, timeout, seed, deterministic=is_blind) for is_blind in (True, False))
                both.append([figures(rows, scales[name]) for rows in runs])
        print(f"{family:8}", *("{:.4f} {:.4f} {:4.0f}  ".format(*row) for row in 10 ** np.mean(both, axis=0)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--worth", type=float, default=30)
    args = parser.parse_args()
    score(args.worth, range(args.first_seed, args.first_seed + args.seeds))
