"""Objectives and helpers that many tests share."""

import contextlib
import os
import subprocess
import sys
import textwrap
import time

import psutil

import trimtab as tt

PRELUDE = """
import os, signal, sys, time
from pathlib import Path
import trimtab as tt
RANDOM = tt.samplers.RandomSampler()
"""


def random_study(**options):
    return tt.create_study(**{"sampler": tt.samplers.RandomSampler(), "seed": 0, **options})


def bowl(trial):
    return (trial.suggest_float("x", -1, 1) - 0.3) ** 2


def states(study):
    return [trial.state.name for trial in study.trials]


def distinct_points(trials):
    return {tuple(sorted(trial.params.items())) for trial in trials}


def command(code, *arguments):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(code), *map(str, arguments)]


def run_program(code, *arguments, **options):
    return subprocess.run(command(code, *arguments), capture_output=True, text=True, timeout=120, **options)


@contextlib.contextmanager
def program(code, *arguments, **options):
    """A running program, which is killed on the way out."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with subprocess.Popen(command(code, *arguments), text=True, env=environment, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not (result := condition()):
        assert time.monotonic() < deadline, "This never happened"
        time.sleep(0.02)
    return result


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
