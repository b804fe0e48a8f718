"""What priors gain where they are right, and cost where they are wrong, on 36 tasks of the suite's families.

    python benchmarks/warm_start.py [--seeds 2] [--first-seed 0] [--cases related unrelated ...]

Each case is scored by the trials that it needs to reach the regret of a study without priors after 50. The sources
are the first 50 trials of such studies, on three other tasks of the family (two for NAS-Bench-201 and NMT).
"""

import argparse
import dataclasses
import json
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from quality import GROUPS, read
from suite import SHARED, load, log_regret

import trimtab as tt

TRIALS = 50
SUITE = json.loads((SHARED / "suite" / "baselines.json").read_text())
SCALES = read("random") | SUITE
TASKS = [*SUITE, *GROUPS["other tasks"]]
Trials = list[tt.trial.FrozenTrial]


def search(task: str, seed: int, n_trials: int, defaults: dict[str, Any] | None = None, **options: Any) -> Trials:
    def suggest(method: Callable[..., Any], name: str, *arguments: Any, **keywords: Any) -> Any:
        return method(name, *arguments, **keywords, **({"default": defaults[name]} if name in (defaults or ()) else {}))

    def objective(trial: tt.Trial) -> float:
        methods = ("suggest_float", "suggest_int", "suggest_categorical")
        return load(task).objective(SimpleNamespace(**{m: partial(suggest, getattr(trial, m)) for m in methods}))

    # Tasks of a family that shared a seed would share their luck.
    study = tt.create_study(seed=seed * len(TASKS) + TASKS.index(task), **options)
    study.optimize(objective, n_trials=n_trials)
    return study.trials


@cache
def cold(task: str, seed: int) -> Trials:
    return search(task, seed, TRIALS)


def relatives(task: str, seed: int) -> list[Trials]:
    family = [other for other in TASKS if other != task and other.split("/")[0] == task.split("/")[0]]
    return [
        cold(str(other), seed) for other in np.random.default_rng([seed, TASKS.index(task)]).permutation(family)[:3]
    ]


def warm(task: str, seed: int, n_trials: int, distort: Callable[[Any], Any] = lambda trial: trial) -> Trials:
    sources = [tt.create_study() for _ in relatives(task, seed)]
    for source, trials in zip(sources, relatives(task, seed), strict=True):
        source.add_trials(map(distort, trials))
    return search(task, seed, n_trials, warm_start=sources)


def displaced(task: str, seed: int) -> Trials:
    """The sources agree with each other, on a landscape that is shifted by 30 to 70% along every parameter."""
    rng = np.random.default_rng([seed, TASKS.index(task), 1])
    shifts = {param.name: rng.uniform(0.3, 0.7) for param in load(task).params}

    def shifted(trial: Any) -> Any:
        moved = {
            name: own.value(own.at((own.units([own.cell(trial[name])])[0] + shifts[name]) % 1))
            for name, own in trial.distributions.items()
        }
        return dataclasses.replace(trial, params=moved)

    return warm(task, seed, 65, shifted)


def with_defaults(pick: Callable[..., Any], n_trials: int, task: str, seed: int) -> Trials:
    """The best or the worst trial of another task, as far as its values are in range."""
    trial, own = pick(relatives(task, seed)[0], key=lambda trial: trial.value), cold(task, seed)
    ranges = {name: values for one in own for name, values in one.distributions.items()}
    fitting = {
        name: v for name, v in trial.params.items() if name in ranges and ranges[name].holds(ranges[name].cell(v))
    }
    return search(task, seed, n_trials, fitting)


CASES: dict[str, Callable[[str, int], Trials]] = {
    "related": lambda task, seed: warm(task, seed, 30),
    "displaced": displaced,
    "reversed": lambda task, seed: warm(
        task, seed, 65, lambda trial: dataclasses.replace(trial, values=[-trial.value])
    ),
    "good-defaults": partial(with_defaults, min, TRIALS),
    "bad-defaults": partial(with_defaults, max, 65),
}


def report(case: str, run: Callable[[str, int], Trials], seeds: range, goals: dict[str, float]) -> None:
    curves = {}
    for task in TASKS:
        bests = np.minimum.accumulate([[trial.value for trial in run(task, seed)] for seed in seeds], axis=1)
        curves[task] = log_regret(bests, SCALES[task]["floor"], SCALES[task]["median"]).mean(axis=0)
    for group, tasks in {"all": TASKS, "suite": list(SUITE)}.items():
        curve = np.mean([curves[task] for task in tasks], axis=0)
        hits = np.flatnonzero(curve <= goals.setdefault(group, curve[-1]))
        regrets = ", ".join(f"{10 ** curve[n - 1]:.4f} at {n}" for n in (10, 25, 50, 60) if n <= len(curve))
        print(f"{case:14}{group:6}{hits[0] + 1 if len(hits) else f'over {len(curve)}'} trials; {regrets}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    args = parser.parse_args()
    tt.logging.set_verbosity(tt.logging.ERROR)
    goals: dict[str, float] = {}
    for case, run in {"no priors": cold, **{case: CASES[case] for case in args.cases}}.items():
        report(case, run, range(args.first_seed, args.first_seed + args.seeds), goals)
