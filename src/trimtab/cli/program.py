"""An objective that runs a program.

It is called in a worker process, which holds the program and its children to the trial's limits, and ends them
when the search is interrupted or killed.
"""

import contextlib
import errno
import functools
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from trimtab.cli.output_lines import OutputLines, Result
from trimtab.cli.printing import json_text
from trimtab.cli.template import Template
from trimtab.exceptions import TrialPruned
from trimtab.execution.results import Goal
from trimtab.execution.trial import Trial
from trimtab.execution.watchdog import end_tree
from trimtab.logging import logger, printable
from trimtab.space.declare import nearest_hint

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_EXIT = 2.0
_SECONDS_FOR_LAST_LINES = 1.0
_CHUNK = 1 << 20  # all that a pipe can hold
_END_KEPT = 4000
_LONGEST_REASON = 200


@dataclass(frozen=True)
class Program:
    """Raises ChildProcessError for a trial that failed, and ValueError for a mistake that would fail them all."""

    template: Template
    goal: Goal
    folder: Path

    def __call__(self, trial: Trial) -> Result:
        folder = self.folder / str(trial.number)
        folder.mkdir(parents=True, exist_ok=True)
        trial.set_user_attr("output", str(folder))
        signal.signal(signal.SIGTERM, lambda *_: None)  # a script's `kill 0` reaches this worker too
        lines = OutputLines(self.goal.metrics, trial.report)
        with _start(self.template.filled(trial.params), _environment(trial, folder)) as process:
            try:
                _follow(process, folder, lines, trial.should_prune)
            finally:
                for pid in _started_by_trial():
                    end_tree(pid)
        lines.feed(b"\n")
        if process.returncode:
            raise _failure(_how_it_ended(process.returncode), folder)
        if (result := lines.result) is None:
            ending = _end_of(folder / "stdout.txt").splitlines()
            instead = f" (its last line is {ending[-1][:_LONGEST_REASON]!r})" if ending else ""
            raise _failure(f"printed no line that is a number or a JSON object of metrics{instead}", folder)
        if isinstance(result, dict):
            self._check_metrics(result, trial)
        if lines.unusable_report and not lines.reports:
            _warn_once(
                "Lines with a step are not used for pruning. Each needs a whole step from 0 up, and an entry that is "
                f"named by --metric, is named 'value' or is its only number. They have {list(lines.unusable_report)}."
            )
        if lines.ends_with_reports:
            _warn_once("The line that is taken for the result comes before the last report. Print the result last.")
        return result

    def _check_metrics(self, printed: dict[str, Any], trial: Trial) -> None:
        missing = [name for name in self.goal.metrics if name not in printed]
        is_ambiguous = not self.goal.metrics and len(printed) > 1
        if (missing or is_ambiguous) and not trial.study.best_trials:
            advice = "Say which to optimise, with --metric"
            if missing:
                advice = f"There is no {missing[0]!r} among them.{nearest_hint(missing[0], printed)}"
            raise ValueError(f"The program printed the metrics {list(printed)}. {advice}")


@functools.cache
def _warn_once(message: str) -> None:
    logger.warning("%s", printable(message))


def _environment(trial: Trial, folder: Path) -> dict[str, str]:
    return {
        "PYTHONUNBUFFERED": "1",  # or a Python program's reports would arrive only at its end
        **os.environ,
        "TRIMTAB_TRIAL": str(trial.number),
        "TRIMTAB_SEED": str(trial.seed),
        "TRIMTAB_PARAMS": json_text(trial.params),
        "TRIMTAB_OUTPUT": str(folder),
    }


def _start(command: list[str], environment: dict[str, str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment, bufsize=0)
    except UnicodeEncodeError as error:
        raise ValueError(f"This locale cannot pass {error.object!r} to a program. Set LC_ALL=C.UTF-8") from None
    except OSError as error:
        advice = "A script needs a first line such as #!/bin/sh that names a real program, and Unix line endings"
        advice = f". {advice}" if error.errno in (errno.ENOEXEC, errno.ENOENT) else ""
        raise ValueError(f"Cannot run {command[0]!r}: {error.strerror}{advice}") from None


def _follow(
    process: subprocess.Popen[bytes], folder: Path, lines: OutputLines, should_prune: Callable[[], bool]
) -> None:
    """Keeps the program's output until it exits. Raises TrialPruned if it was ended early."""
    assert process.stdout is not None and process.stderr is not None
    with (
        selectors.DefaultSelector() as pipes,
        (folder / "stdout.txt").open("wb") as stdout,
        (folder / "stderr.txt").open("wb") as stderr,
    ):
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)

        def copy(listen: bool) -> None:
            for pipe, _ in pipes.select(_SECONDS_BETWEEN_LOOKS):
                if not (data := os.read(pipe.fd, _CHUNK)):
                    pipes.unregister(pipe.fileobj)
                pipe.data.write(data)
                pipe.data.flush()  # a limit may kill this process at any moment
                if listen and pipe.data is stdout:
                    lines.feed(data)

        reviewed, is_pruned = 0, False
        while pipes.get_map() and process.poll() is None and not is_pruned:
            copy(listen=True)
            if lines.reports > reviewed:
                reviewed = lines.reports
                is_pruned = should_prune() and process.poll() is None  # a finished trial keeps its result
        for pid in _started_by_trial() if is_pruned else ():
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGTERM)
        # Time to tidy up, or for a child such as `tee` to pass on the last lines.
        deadline = time.monotonic() + (_SECONDS_TO_EXIT if is_pruned else _SECONDS_FOR_LAST_LINES)
        while pipes.get_map() and time.monotonic() < deadline:
            copy(listen=not is_pruned)
    if is_pruned:
        raise TrialPruned
    process.wait()


def _started_by_trial() -> list[int]:
    """A worker leads a session of its own, so that is every other process in it, orphans included."""
    worker, found = os.getpid(), []
    for pid in psutil.pids():
        with contextlib.suppress(OSError):
            if pid not in (0, worker) and os.getsid(pid) == worker:
                found.append(pid)
    return found


def _how_it_ended(status: int) -> str:
    if status < 0 or status > 128:  # a signal. If the whole job is being killed, the trial must not take the blame
        time.sleep(0.2)
    return (
        f"exited with status {status}" if status > 0 else f"was ended by signal {-status} ({signal.strsignal(-status)})"
    )


def _end_of(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _END_KEPT, 0))
        return file.read().decode(errors="replace").strip()


def _failure(what: str, folder: Path) -> ChildProcessError:
    complaint = _end_of(folder / "stderr.txt")
    last_line = f": {complaint.splitlines()[-1].strip()[:_LONGEST_REASON]}" if complaint else ""
    error = ChildProcessError(f"The program {what}{last_line}")
    if complaint:
        error.add_note(f"The end of its stderr:\n{complaint}")
    return error
