"""100 SIGKILLs at random moments, and 32 programs at once, on SQLite and PostgreSQL, beside Optuna.

    python benchmarks/faults.py [trimtab] [optuna]

Each program creates the study if need be, and notes each result that a callback is shown. A result is lost
if the storage does not hold it in the end. It starts a private PostgreSQL server, as the tests do.
"""

import importlib
import multiprocessing
import random
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from postgres_server import PostgresServer

KILLS, PROGRAMS, TRIALS_EACH = 100, 32, 10
PROCESSES = multiprocessing.get_context("fork")  # the kills should fall on work, not on imports


def objective(trial: Any) -> float:
    kind = trial.suggest_categorical("kind", ["a", "b"])
    value = trial.suggest_int("x", 1, 40) + trial.suggest_int("y", 1, 20) / 100
    value += trial.suggest_int("z", 1, 4) if kind == "b" else 0
    time.sleep(0.01)
    return value


def search(library: Any, url: str, notes: Path, trials: int | None, n_jobs: int) -> None:
    with notes.open("a", buffering=1) as file:
        try:
            sampler = library.samplers.RandomSampler()
            study = library.create_study(storage=url, study_name="s", load_if_exists=True, sampler=sampler)
            callbacks = [lambda _, trial: file.write(f"{trial.number} {trial.value}\n")]
            study.optimize(objective, trials, n_jobs=n_jobs, callbacks=callbacks)
        except Exception as error:
            file.write(f"error {traceback.format_exception_only(error)[0].splitlines()[0]}\n")


def start(*arguments: Any) -> Any:
    process = PROCESSES.Process(target=search, args=arguments)
    process.start()
    return process


def kills(library: Any, url: str, notes: Path) -> None:
    rng = random.Random(0)
    for count in range(KILLS):
        n_jobs = 2 if count % 5 == 4 else 1
        process = start(library, url, notes, None, n_jobs)
        time.sleep(rng.uniform(0, 0.3 if n_jobs == 1 else 1.2))
        process.kill()
        process.join()
    start(library, url, notes, 5, 1).join()


def crowd(library: Any, url: str, notes: Path) -> None:
    for process in [start(library, url, notes, TRIALS_EACH, 1) for _ in range(PROGRAMS)]:
        process.join()


def check(library: Any, scenario: Callable[[Any, str, Path], None], url: str, notes: Path) -> bool:
    began = time.monotonic()
    scenario(library, url, notes)
    lines = [line.split(" ", 1) for line in notes.read_text().splitlines()]
    errors = Counter(text for first, text in lines if first == "error")
    try:
        trials = library.load_study(study_name="s", storage=url).trials
    except Exception as error:
        errors[f"The study cannot be opened: {error}"] += 1
        trials = []
    complete = {str(trial.number): trial for trial in trials if trial.state.name == "COMPLETE"}
    faults = {
        "lost": sum(n != "error" and (n not in complete or str(complete[n].value) != value) for n, value in lines),
        "left running": sum(trial.state.name == "RUNNING" for trial in trials),
        "repeated": len(complete) - len({tuple(sorted(trial.params.items())) for trial in complete.values()}),
        "errors": errors.total(),
    }
    figures = ", ".join(f"{count} {fault}" for fault, count in faults.items())
    title = f"{library.__name__:8} {url.partition(':')[0].partition('+')[0]:11} {scenario.__name__}"
    print(f"{title}: {len(complete)} complete, {figures} ({time.monotonic() - began:.0f} s)", flush=True)
    for text, count in errors.most_common(1):
        print(f"    {count} x {text[:150]}", flush=True)
    return bool(complete) and not any(faults.values())


def main(folder: Path, server: PostgresServer) -> bool:
    sound = True
    for name in sys.argv[1:] or ["trimtab", "optuna"]:
        library = importlib.import_module(name)
        library.logging.set_verbosity(library.logging.CRITICAL)
        library.create_study(storage=server.fresh_url().replace("://", "+psycopg://"))  # loads the drivers
        for scenario in (kills, crowd):
            stem = folder / f"{name}-{scenario.__name__}"
            for kind, url in enumerate([f"sqlite:///{stem}.db", server.fresh_url().replace("://", "+psycopg://")]):
                sound &= check(library, scenario, url, stem.with_suffix(f".{kind}")) or name != "trimtab"
    return sound


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, PostgresServer() as postgres:
        sys.exit(not main(Path(temporary), postgres))
