"""Every feature through every interface, beside Optuna with the same kind of sampler.

    python benchmarks/everything.py [--only WORD ...] [--cpu]

Each side of a case runs in a process of its own, after a few trials to get lazy imports out of the way. A side that
takes too long is stopped, and its time a trial so far counts. The estimators, the command line, reports and pages have
scripts of their own, which run last.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
SECONDS = {"trimtab": 60, "optuna": 8}
SCRIPTS = {
    "estimators": ["estimators.py", "sharing"],
    "commands": ["commands.py"],
    "reports": ["reports.py"],
    "pages": ["pages.py"],
}
CHOICES = [f"choice {i}" for i in range(1000)]


def floats(count: int, trial: Any) -> float:
    return sum((trial.suggest_float(f"x{i}", 0.0, 1.0) - 0.3) ** 2 for i in range(count))


def mixed(trial: Any) -> float:
    kind = trial.suggest_categorical("kind", ["a", "b", "c", None])
    return (
        floats(3, trial)
        + trial.suggest_int("n", 1, 4096, log=True) / 1e3
        + trial.suggest_float("s", 0, 1, step=0.05)
        + (kind == "a")
    )


def many_choices(trial: Any) -> float:
    return floats(2, trial) + int(trial.suggest_categorical("choice", CHOICES).split()[1]) % 17


def deep(trial: Any) -> float:
    """A tree of 6 levels, with parameters of its own at each of its 63 nodes."""
    path, loss = "", 0.0
    for _ in range(6):
        loss += trial.suggest_float(f"x{path}", 0, 1)
        path += trial.suggest_categorical(f"turn{path}", ["l", "r"])
    return loss + path.count("l")


def layers(trial: Any) -> float:
    return abs(sum(trial.suggest_int(f"units{i}", 4, 128) for i in range(trial.suggest_int("layers", 1, 12))) - 300)


def small_grid(trial: Any) -> float:
    return sum((trial.suggest_int(f"n{i}", 0, 9) - 3) ** 2 for i in range(3))


def two_objectives(trial: Any) -> tuple[float, float]:
    return floats(5, trial), 1 - trial.params["x0"]


def curve(seconds: float, trial: Any) -> float:
    """The share of 10,000 steps that it reported in time."""
    loss, deadline = floats(3, trial), time.monotonic() + seconds
    for step in range(10_000):
        trial.report(loss + 1 / (step + 1), step)
        trial.should_prune()
        if time.monotonic() > deadline:
            break
    return (step + 1) / 10_000


class Case(NamedTuple):
    name: str
    objective: Callable[[Any], Any]
    sampler: str
    trials: int
    interface: str = "optimize"
    storage: str = "memory"


TEN = partial(floats, 10)
KINDS = ("Random", "TPE", "default")
DATABASES = ("sqlite", "postgresql")
CASES = [
    *(Case(f"{n} floats", partial(floats, n), kind, 300) for n in (2, 10, 50, 200) for kind in KINDS),
    *(Case("10 floats", TEN, kind, trials) for kind in KINDS for trials in (10, 10_000)),
    *(Case("10 floats", TEN, kind, 100_000) for kind in KINDS[:2]),
    *(Case("10 floats", TEN, kind, 1000) for kind in ("CmaEs", "QMC")),
    *(Case(f.__name__.replace("_", " "), f, kind, 300) for f in (mixed, many_choices, deep, layers) for kind in KINDS),
    *(Case("990 of 1,000 points", small_grid, kind, 990) for kind in (*KINDS, "BruteForce")),
    *(Case("two objectives", two_objectives, kind, 500) for kind in ("NSGAII", "TPE", "default")),
    *(Case("10,000 reports", curve, "Random", 10, "report", where) for where in ("memory", "sqlite")),
    *(Case("10 floats", TEN, kind, 300, how) for how in ("ask and tell", "minimize") for kind in KINDS),
    *(Case("10 floats", TEN, "TPE", 300, how, where) for how in ("optimize", "ask and tell") for where in DATABASES),
    *(Case("10 floats", TEN, "TPE", 1000, how) for how in ("threads", "processes", "dask")),
    *(Case("10 floats", TEN, "Random", 10_000, how) for how in ("trials", "trials_dataframe")),
    Case("10 floats", TEN, "Random", 1000, "importances"),
]  # fmt: skip


def new_study(library: Any, case: Case, url: str | None) -> Any:
    options: dict[str, Any] = {"directions": ["minimize"] * 2} if case.objective is two_objectives else {}
    if case.sampler == "default" and library.__name__ == "trimtab":
        return library.create_study(storage=url, seed=0, **options)
    sampler = getattr(library.samplers, f"{'GP' if case.sampler == 'default' else case.sampler}Sampler")(seed=0)
    return library.create_study(storage=url, sampler=sampler, **options)


def search(library: Any, case: Case, url: str | None, client: Any) -> float:
    """Runs the case, and gives the number of trials."""
    study, seconds, is_ours = new_study(library, case, url), SECONDS[library.__name__], library.__name__ == "trimtab"
    if case.interface == "ask and tell":
        deadline = time.monotonic() + seconds
        for _ in itertools.takewhile(lambda _: time.monotonic() < deadline, range(case.trials)):
            trial = study.ask()
            study.tell(trial, case.objective(trial))
    elif case.interface == "report":
        study.optimize(partial(curve, seconds), case.trials, seconds)
        return sum(trial.value for trial in study.trials)
    elif case.interface == "minimize" and is_ours:
        space = {f"x{i}": library.Float(0, 1) for i in range(10)}
        library.minimize(lambda p: sum((x - 0.3) ** 2 for x in p.values()), space, case.trials, sampler=study.sampler)
        return case.trials
    else:
        options: dict[str, Any] = {"n_jobs": 2} if case.interface in ("threads", "processes", "dask") else {}
        if options and is_ours:  # Optuna has only threads, unless its workers share a database
            options["backend"] = client or case.interface
        ended: list[None] = []
        study.optimize(case.objective, case.trials, seconds, callbacks=[lambda *_: ended.append(None)], **options)
        return len(ended)
    return study.ask().number


def measure(name: str, case: Case, url: str | None, clock: str) -> tuple[float, float]:
    """Seconds a trial, and how many ran."""
    warnings.simplefilter("ignore")
    library, now = __import__(name), getattr(time, clock)
    library.logging.set_verbosity(library.logging.ERROR)
    warm = new_study(library, case, None)
    warm.optimize(case.objective if case.objective in (two_objectives, small_grid) else partial(floats, 2), 14)
    readers = {
        "trials": lambda study: [trial.params for trial in study.trials],
        "trials_dataframe": lambda study: study.trials_dataframe(),
        "importances": lambda study: library.importance.get_param_importances(
            study, evaluator=library.importance.FanovaImportanceEvaluator()
        ),
    }
    if read := readers.get(case.interface):
        study = new_study(library, case, url)
        study.optimize(case.objective, case.trials)
        read(warm)
        began = now()
        read(study)
        return (now() - began) / case.trials, case.trials
    if case.interface == "dask" and name == "trimtab":
        from distributed import Client, LocalCluster

        where = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster, Client(cluster) as client:
            began = now()
            count = search(library, case, url, client)
            return (now() - began) / count, count
    began = now()
    count = search(library, case, url, None)
    return (now() - began) / count, count


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="*", default=[], help="run the cases whose line has all these words")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a machine that is not quiet")
    arguments = parser.parse_args()
    sys.path.insert(0, str(HERE.parent / "tests"))
    from postgres_server import PostgresServer

    ratios = []
    print("| Case | Sampler | Trials | Through | trimtab, ms | Optuna, ms | Ratio |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, PostgresServer() as server:
        for case in CASES:
            through = case.interface if case.storage == "memory" else f"{case.interface}, {case.storage}"
            line = f"| {case.name} | {case.sampler} | {case.trials:,} | {through} |"
            if not all(word in line for word in arguments.only):
                continue
            times = []
            for name in SECONDS:
                url = {"sqlite": f"sqlite:///{folder}/{time.monotonic_ns()}.db"}.get(case.storage)
                if case.storage == "postgresql":
                    url = server.fresh_url().replace(
                        "postgresql:", "postgresql+psycopg:" if name == "optuna" else "postgresql:"
                    )
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    clock = "process_time" if arguments.cpu else "perf_counter"
                    seconds, count = pool.submit(measure, name, case, url, clock).result()
                times.append(seconds)
                line += f" {seconds * 1e3:.3g}{'' if count >= case.trials else f' (first {count:,.4g})'} |"
            ratios.append(times[0] / times[1])
            print(f"{line} {ratios[-1]:.2g} |", flush=True)
    print(f"Slower than Optuna in {sum(ratio > 1 for ratio in ratios)} of {len(ratios)} cases", flush=True)
    scripts = [script for word, script in SCRIPTS.items() if set(arguments.only) <= {word}]
    failures = [subprocess.call([sys.executable, HERE / script, *more]) for script, *more in scripts]
    return max(ratios, default=0) <= 1 and not any(failures)


if __name__ == "__main__":
    sys.exit(not main())
