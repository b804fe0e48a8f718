"""Advice, importances and automatic refinement.

python benchmarks/refinement.py odds [--first-seed 0]     how often advice drops a known optimum
python benchmarks/refinement.py importances               their error against the true shares
python benchmarks/refinement.py speed                     at 1,000 to 100,000 trials
python benchmarks/refinement.py right [--seeds 3]         what refine=True costs when the guess was right
python benchmarks/refinement.py wrong [--seeds 3]         what it gains when it was not, outside the suite
python benchmarks/refinement.py rent [--seeds 3]          examples/refine_space.py against Optuna, on rent_us
python benchmarks/refinement.py record [--seeds 3]        Optuna's side of that, which is done once
"""

import argparse
import itertools
import json
import runpy
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from functions import ackley, diverging, ellipsoid, levy, rosenbrock, shifted
from quality import GROUPS, problem_named, read
from suite import RECORDED, SHARED, Param, Problem, log_regret

import trimtab as tt
from trimtab.analysis.importances import shapley_effects

TASKS = [name for name in GROUPS["other tasks"] if not name.startswith(("nas", "nmt"))]  # tables have no outside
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
        print(
            f"{group:14} {len(results):3} studies: optimum lost in {lost:.0f}, stated odds sum to {stated:.1f};",
            end=" ",
        )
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


def right(seeds: range) -> None:
    for group, names in (("functions", GROUPS["functions"]), ("other tasks", TASKS)):

        def prepare(name: str, seed: int) -> Problem:
            return with_wide_limits(problem_named(name), is_defined_outside=name not in TASKS)

        fixed, refined = regrets(names, prepare, seeds, 100, False), regrets(names, prepare, seeds, 125, True)
        costs = (f"{trials_to(refined, fixed[n - 1])} for {trials_to(fixed, fixed[n - 1])}" for n in (25, 50, 75, 100))
        print(f"{group}: trials with refine=True, for those without:", ", ".join(costs))


def wrong(seeds: range) -> None:
    scales, peer = read("random"), read("optuna-tpe")
    for group, names in (("functions", GROUPS["functions"]), ("other tasks", TASKS)):
        curve = regrets(names, lambda name, seed: problem_named(name).guessed(seed), seeds, 100, True)
        goal = 10 ** np.mean([log_regret(np.array([run[-1][1] for run in peer[n]]), **scales[n]) for n in names])
        print(
            f"{group}: regret {curve[-1]:.4f}; Optuna's {goal:.4f} from the right ranges takes {trials_to(curve, goal)}"
        )


def true_shares(problem: Problem, space: tt.Space) -> dict[str, float]:
    def losses(units: np.ndarray) -> np.ndarray:
        points = (space.point_at(row, {}) for row in units.tolist())
        return np.array([problem.loss({name: space[name].value(cell) for name, cell in p.items()}) for p in points])

    effects = shapley_effects(losses, space, np.arange(len(space)), np.random.default_rng(0))
    return dict(zip(space, effects / effects.sum(), strict=True))


def importances(seeds: range) -> None:
    """The share of importance that goes to the wrong parameters, for us and for Optuna's two on the same trials."""
    import optuna

    from trimtab.compat import to_optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    errors = defaultdict(list)
    for name in [*GROUPS["functions"], *TASKS[::3]]:
        problem, truth = problem_named(name), None
        for sampler in SAMPLERS:
            study = tt.create_study(sampler=sampler(seed=seeds.start))
            study.optimize(problem.objective, n_trials=100)
            truth, theirs = truth or true_shares(problem, study.space), to_optuna(study)
            fanova = optuna.importance.FanovaImportanceEvaluator(n_trees=16, seed=0)
            for method, shares in {
                "trimtab": study.importances(),
                "Optuna's default": optuna.importance.get_param_importances(theirs),
                "Optuna's fANOVA": optuna.importance.get_param_importances(theirs, evaluator=fanova),
            }.items():
                errors[sampler.__name__, method].append(sum(abs(shares.get(n, 0) - truth[n]) for n in truth) / 2)
    for (sampler, method), values in errors.items():
        print(f"{sampler:14} {method:17} {np.mean(values):.2f}")


def speed(seeds: range) -> None:
    for name, trials in (*(("xgboost/6", n) for n in (1000, 10_000, 100_000)), ("ellipsoid/50", 10_000)):
        problem = problem_named(name) if name in TASKS else shifted(ellipsoid, 50)
        study = tt.create_study(sampler=tt.samplers.TPESampler(seed=seeds.start))
        study.optimize(problem.objective, n_trials=trials)
        for method in (study.importances, study.advise):
            started = time.process_time()
            method()
            print(f"{name}, {trials:,} trials, {method.__name__}: {time.process_time() - started:.2f} s")


def rent_job() -> tuple[dict[str, Any], Callable[[dict[str, Any]], float]]:
    example = runpy.run_path(str(RECORDED.parents[1] / "examples" / "refine_space.py"))
    error = example["objective_for"](example["listings"](SHARED / "data" / "rent_us.csv.gz", 3000))
    remembered = cache(lambda items: error(dict(items)))
    return example["SPACE"], lambda params: remembered(tuple(params.items()))


def distinct(study: Any) -> int:
    return len({tuple(trial.params.items()) for trial in study.trials})


def record(seeds: range) -> None:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    (space, error), runs = rent_job(), []

    def objective(trial: Any) -> float:
        for name, d in tt.Space(space).items():
            if all(trial.params[parent] == value for parent, value in (d.when or {}).items()):
                if isinstance(d, tt.Categorical):
                    trial.suggest_categorical(name, d.choices)
                else:
                    ask = trial.suggest_int if isinstance(d, tt.Int) else trial.suggest_float
                    ask(name, d.low, d.high, step=d.step)
        return error(trial.params)

    for seed in seeds:
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        study.optimize(objective, n_trials=1000)
        runs.append({"best": round(study.best_value, 4), "distinct": distinct(study)})
    (RECORDED / "rent.json").write_text(json.dumps(runs) + "\n")


def rent(seeds: range) -> None:
    (space, error), peer = rent_job(), read("rent")
    print("Optuna after 1,000 trials:", ", ".join(f"{run['best']:.2f}% ({run['distinct']} distinct)" for run in peer))
    for seed in seeds:
        study = tt.minimize(error, space, n_trials=300, refine=True, seed=seed)
        best = np.minimum.accumulate([trial.value for trial in study.trials])
        passed = trials_to(best, min(run["best"] for run in peer))
        print(
            f"{study.best_value:.2f}% ({distinct(study)} distinct), past Optuna's best run at trial {passed}", end=" "
        )
        print(study.best_params)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (odds, importances, speed, right, wrong, rent, record)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    tt.logging.set_verbosity(tt.logging.ERROR)
    jobs[args.job](range(args.first_seed, args.first_seed + args.seeds))
