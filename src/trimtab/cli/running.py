"""``trimtab run``: a search whose objective is a program."""

import contextlib
import re
import signal
import sys
import threading
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trimtab import logging, pruners
from trimtab.cli.arguments import PRUNERS
from trimtab.cli.opening import configured_study
from trimtab.cli.program import Program
from trimtab.cli.reading import print_best
from trimtab.cli.space_file import read_space
from trimtab.cli.template import Template
from trimtab.execution.results import Goal
from trimtab.history import Ending
from trimtab.logging import logger, printable
from trimtab.storage import SQLiteStorage
from trimtab.study import Study
from trimtab.study.options import Options


def run(arguments: Namespace) -> None:
    logging.set_verbosity(logging.DEBUG if arguments.verbose else logging.WARNING if arguments.quiet else logging.INFO)
    space = read_space(arguments.space)
    template = Template(arguments.program, space)
    template.check()
    options: dict[str, Any] = {
        "total_trials": arguments.trials,
        "timeout": arguments.timeout,
        "n_jobs": arguments.jobs,
        "trial_timeout": arguments.trial_timeout,
        "memory_limit": arguments.memory_limit,
        "gpus_per_trial": arguments.gpus_per_trial,
        "deterministic": arguments.deterministic,
        "refine": arguments.refine,
        "backend": "processes",
        "catch": ChildProcessError,
    }
    Options(options)  # a mistake leaves no study behind
    if len(arguments.direction or ()) > 1 and not arguments.metric:
        raise ValueError("With several objectives the program prints a JSON object. Name each one's --metric")
    if arguments.storage is None:
        arguments.storage = str(arguments.space.with_suffix(".db"))
    study = configured_study(arguments, space, arguments.pruner and getattr(pruners, PRUNERS[arguments.pruner])())
    folder = _output_folder(study, arguments.output_dir)
    folder.mkdir(parents=True, exist_ok=True)
    _announce(study, folder, arguments)
    try:
        with _ending_on_sigterm():
            study.optimize(Program(template, Goal.of(study._journal.history), folder), **options)
    except (KeyboardInterrupt, SystemExit):
        logger.warning("Interrupted. Finished trials are stored; run the same command again to go on.")
        raise
    history = study._journal.read()
    if history.judged and all(history.endings[number] is Ending.BAD for number in history.judged):
        logger.error(
            "Every trial failed, and failures count towards --trials. Once the program is mended, start afresh "
            "with 'trimtab delete' or a new --study name. The output is in %s",
            printable(folder),
        )
    print_best(study, arguments.json)


def _output_folder(study: Study, chosen: Path | None) -> Path:
    """The study's id keeps apart names that differ only in odd characters, and a study from a deleted namesake."""
    storage = study._journal.storage
    beside = Path(f"{storage.path}-output" if isinstance(storage, SQLiteStorage) else "trimtab-output")
    name = re.sub(r"[^\w.-]+", "_", study.study_name)[:50]
    return (chosen or beside).absolute() / f"{study._journal.study_id}-{name}"


def _announce(study: Study, folder: Path, arguments: Namespace) -> None:
    finished = len(study._journal.history.judged)
    opening = f"Resuming study {study.study_name!r} after {finished:,} trials" if finished else "Starting a study"
    logger.info("%s", printable(f"{opening} in {study._journal.storage}. The trials' output goes to {folder}"))
    if arguments.trials is None and arguments.timeout is None:
        logger.info("There is no --trials or --timeout, so end the search with Ctrl-C.")
    elif arguments.trials is not None and finished >= arguments.trials:
        logger.info("--trials counts the trials that the study already holds. Raise it to run more.")


@contextlib.contextmanager
def _ending_on_sigterm() -> Iterator[None]:
    """A batch system's request to stop is then as tidy as Ctrl-C."""
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            undo.callback(signal.signal, signal.SIGTERM, earlier)
        yield
