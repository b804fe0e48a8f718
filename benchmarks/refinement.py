"""Advice, importances and automatic refinement.

    python benchmarks/refinement.py odds [--first-seed 0]     how often advice drops a known optimum
    python benchmarks/refinement.py importances               their error against the true shares
    python benchmarks/refinement.py speed                     at 1,000 to 100,000 trials
    python benchmarks/refinement.py right [--seeds 10]        what refine=True costs when the guess was right
    python benchmarks/refinement.py wrong [--seeds 10]        what it gains when it was not, outside the suite
    python benchmarks/refinement.py rent [--seeds 10]         examples/refine_space.py against Optuna, on rent_us
"""

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from functions import ackley, diverging, ellipsoid, levy, rosenbrock
from quality import GROUPS, problem_named, read
from suite import Param, Problem, log_regret

import trimtab as tt
from trimtab.analysis.advice import advise

SAMPLERS = tt.samplers.RandomSampler, tt.samplers.TPESampler, tt.samplers.AutoSampler


def two_basins(z: np.ndarray) -> float:
    """A wide basin to one side of the deeper and narrower one."""
    return float(-np.exp(-8 * np.mean(z**2) / 0.25) - 0.7 * np.exp(-4 * np.mean((z - 0.45) ** 2)))


def cusps(z: np.ndarray) -> float:
    return float(np.sum(np.abs(z) ** 0.7 * 0.5 ** np.arange(len(z))))


def valley(z: np.ndarray) -> float:
    return float(np.sum(np.cumsum(z) ** 2))


SHAPES = ellipsoid, rosenbrock, ackley, levy, two_basins, cusps, valley, diverging


def simulated(seed: int) -> tuple[Any, dict[str, Any], str]:
    """A finished study, the optimum of its objective, and the name of its shape."""
    rng = np.random.default_rng(seed)
    shape, count = SHAPES[seed % len(SHAPES)], int(rng.integers(2, 8))
    centre, names = rng.uniform(0.02, 0.98, count), [f"x{i}" for i in range(count)]
    typical = float(np.median([shape(z) for z in rng.random((100, count)) - centre])) - shape(np.zeros(count))
    noise, penalties = rng.choice([0, 0.03, 0.15]) * typical, rng.permutation([0, *rng.exponential(0.3, 3)])
    space: dict[str, Any] = {name: tt.Float(0, 1) for name in names}
    optimum: dict[str, Any] = dict(zip(names, centre.tolist(), strict=True))
    if rng.random() < 0.5:
        kind, depth = "abcd"[int(np.argmin(penalties))], int(rng.integers(1, 11))
        space |= {"kind": list("abcd"), "depth": tt.Int(1, 10, when={"kind": kind})}
        optimum |= {"kind": kind, "depth": depth}

    def loss(params: dict[str, Any]) -> float:
        extra = penalties["abcd".index(params["kind"])] if "kind" in params else 0.0
        extra += ((params["depth"] - optimum["depth"]) / 8) ** 2 if "depth" in params else 0.0
        return shape(np.array([params[name] for name in names]) - centre) + typical * extra + noise * rng.normal()

    sampler, trials = SAMPLERS[seed % len(SAMPLERS)](), int(rng.choice([30, 60, 100, 200]))
    return tt.minimize(loss, space, n_trials=trials, sampler=sampler, seed=seed), optimum, shape.__name__


def odds(seeds: range) -> None:
    rows = defaultdict(list)
    for seed in range(seeds.start, seeds.start + 200):
        study, optimum, shape = simulated(seed)
        advice = study.advise()
        cells = {name: study.space[name].cell(value) for name, value in optimum.items()}
        cuts = sum(finding.odds > 0 for finding in advice.findings) / len(advice.findings)
        for group in (shape, type(study.sampler).__name__, "all"):
            rows[group].append((advice.odds, bool(advice.space.misfits(cells)), cuts))
    for group, results in sorted(rows.items(), key=lambda item: len(item[1])):
        stated, lost, cuts = np.sum(results, axis=0)
        print(f"{group:14} {len(results):3} studies: optimum lost in {lost:.0f}, stated odds sum to {stated:.1f};", end=" ")
        print(f"{cuts / len(results):.0%} of parameters cut")


def with_wide_limits(problem: Problem, is_defined_outside: bool) -> Problem:
    """Limits 20 times as wide as the ranges, on each one's own scale, but never below 1 for a count.

    A surrogate knows nothing outside its ranges, so there it gives the loss at the nearest point inside, made worse
    by a fifth for each width of the range that lies between.
    """

    def widened(param: Param) -> Param:
        scale, unscale = (np.log, np.exp) if param.log else (float, float)
        reach = 9.5 * (scale(param.high) - scale(param.low))
        low, high = float(unscale(scale(param.low) - reach)), float(unscale(scale(param.high) + reach))
        return replace(param, limits=(min(1, int(param.low)), int(high)) if param.integer else (low, high))

    def loss(config: dict[str, Any]) -> float:
        inside, distance = dict(config), 0.0
        for param in problem.params:
            if param.name in config and not param.choices:
                scale = np.log if param.log else float
                inside[param.name] = min(max(config[param.name], param.low), param.high)
                gap = scale(config[param.name]) - scale(inside[param.name])
                distance += abs(gap) / (scale(param.high) - scale(param.low))
        value = problem.loss(inside)
        return value + 0.2 * abs(value) * distance

    params = tuple(param if param.choices else widened(param) for param in problem.params)
    return replace(problem, params=params, loss=problem.loss if is_defined_outside else loss)


def regrets(names: list[str], prepare: Callable[[str, int], Problem], seeds: range, trials: int, refine: bool) -> Any:
    """The suite's regret after each trial."""
    scales, curves = read("random"), []
    for name, seed in itertools.product(names, seeds):
        study = tt.create_study(seed=seed)
        study.optimize(prepare(name, seed).objective, n_trials=trials, refine=refine)
        best = np.minimum.accumulate([trial.value for trial in study.trials])
        curves.append(log_regret(np.pad(best, (0, trials - len(best)), mode="edge"), **scales[name]))
    return 10 ** np.mean(curves, axis=0)


def trials_to(curve: np.ndarray, regret: float) -> int | str:
    hits = np.flatnonzero(curve <= regret)
    return int(hits[0]) + 1 if len(hits) else f"over {len(curve)}"
