"""Starts a worker process, holds it to its limits, and ends it. It passes bytes, and never reads them."""

import contextlib
import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from typing import Any

import psutil

from trimtab.exceptions import WorkerError
from trimtab.execution import watchdog
from trimtab.execution.attempt import Outcome, interruption
from trimtab.execution.results import Verdict
from trimtab.history import Ending

# The first byte of each message from a worker.
CALL, DONE, LAST, READY, UNFIT = b"c", b"d", b"l", b"r", b"u"

_SECONDS_TO_EXIT = 5.0
_SECONDS_BETWEEN_WEIGHINGS = 0.02
_SECONDS_BETWEEN_CENSUSES = 0.25
_SECONDS_FOR_AN_ANSWER = 0.1


@dataclass(frozen=True)
class Limits:
    seconds: float | None = None
    memory: int | None = None


def _python(code: str, argument: int, *flags: str, **options: Any) -> subprocess.Popen[bytes]:
    """A fresh interpreter, which never runs the user's main module, and which Ctrl-C does not reach."""
    path = json.dumps([entry for entry in sys.path if isinstance(entry, str)])
    code = f"import json, sys; sys.path[:] = json.loads(sys.argv.pop()); {code}"
    command = [sys.executable, "-P", *flags, "-c", code, str(argument), path]
    return subprocess.Popen(command, start_new_session=True, **options)


class Watchdog:
    def __init__(self) -> None:
        code = f"import runpy; runpy.run_path({watchdog.__file__!r}, run_name='__main__')"
        self._process = _python(code, os.getpid(), "-S", stdin=subprocess.PIPE, bufsize=0)

    def tell(self, pid: int) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):
            self._process.stdin.write(b"%d\n" % pid)

    def close(self) -> None:
        self._process.communicate()


class _Ended(Exception):
    def __init__(self, reason: str, own_fault: bool = True) -> None:
        self.reason, self.own_fault = reason, own_fault


class WorkerProcess:
    """A process that has failed is replaced at the next trial."""

    def __init__(self, payload: bytes, limits: Limits, environment: Mapping[str, str], guard: Watchdog) -> None:
        self._payload, self._limits, self._environment, self._guard = payload, limits, environment, guard
        self._process: subprocess.Popen[bytes] | None = None
        self._connection: Connection
        self._scales: _Scales
        self._deadline = self._asked_at = math.inf
        self._memory_when_loaded = self._memory_when_used = 0
        self._lock = threading.RLock()
        self._closed = False

    def start(self) -> None:
        with self._lock:
            if self._closed or (self._process is not None and self._process.poll() is None):
                return
            self._end()
            self._connection, theirs = Pipe()
            with theirs:
                self._process = _python(
                    "import gc; gc.disable(); from trimtab.execution.child import main; main()",
                    theirs.fileno(),
                    pass_fds=[theirs.fileno()],
                    stdin=subprocess.DEVNULL,
                    env={**os.environ, **self._environment},
                )
            self._guard.tell(self._process.pid)
            self._scales, self._deadline = _Scales(self._process.pid), math.inf
            try:
                reply = self._converse(self._payload)
            except _Ended as ended:
                reply = UNFIT + ended.reason.encode()
            if reply != READY:
                self._end()
                raise WorkerError(f"A worker could not load the objective. {reply[1:].decode()}")
            if self._limits.memory is not None:
                self._memory_when_loaded = self._scales.weigh(self._limits.memory, afresh=True)
                self._memory_when_used = 0

    def exchange(self, message: bytes, starts_trial: bool) -> bytes | Outcome:
        with self._lock:
            if starts_trial:
                self.start()
                self._deadline = time.monotonic() + (self._limits.seconds or math.inf)
            else:  # a trial does not pay for a coordinator that keeps it waiting
                self._deadline += max(time.monotonic() - self._asked_at - _SECONDS_FOR_AN_ANSWER, 0)
            try:
                reply = self._converse(message)
            except _Ended as ended:
                self._end()
                bad = Outcome(Verdict(Ending.BAD, reason=ended.reason), None, False)
                return bad if ended.own_fault else interruption(ended.reason)
            self._asked_at = time.monotonic()
            if reply[:1] == LAST or (reply[:1] == DONE and self._has_leaked()):
                self._end()
            return reply[1:]

    def close(self, hurry: bool) -> None:
        self._closed = True
        was_idle = self._lock.acquire(blocking=False)
        if not was_idle:
            if (process := self._process) is not None:
                watchdog.end_tree(process.pid)
            self._lock.acquire()
        try:
            if self._process is not None and was_idle and not hurry:  # lets it flush its files and run its exit hooks
                self._connection.close()
                deadline = time.monotonic() + _SECONDS_TO_EXIT
                while self._process.poll() is None and time.monotonic() < deadline:  # `wait` naps for up to 50 ms
                    time.sleep(0.002)
            self._end()
        finally:
            self._lock.release()

    def _converse(self, message: bytes) -> bytes:
        if self._process is None or self._closed:
            raise _Ended("Its worker was shut down", own_fault=False)
        try:
            self._connection.send_bytes(message)
            while not self._connection.poll(self._seconds_to_next_check()):
                self._check()
            reply = self._connection.recv_bytes()
        except (EOFError, OSError):
            raise self._death() from None
        if reply[:1] == CALL:  # a trial that reports without end is never silent
            self._check()
        return reply

    def _seconds_to_next_check(self) -> float:
        tick = _SECONDS_BETWEEN_CENSUSES if self._limits.memory is None else _SECONDS_BETWEEN_WEIGHINGS
        return max(min(tick, self._deadline - time.monotonic()), 0)

    def _check(self) -> None:
        assert self._process is not None
        if self._closed or (self._process.poll() is not None and not self._connection.poll()):
            raise self._death()
        if time.monotonic() >= self._deadline:
            raise _Ended(f"It ran for longer than the trial_timeout of {self._limits.seconds:g} s")
        if (limit := self._limits.memory) is not None and (used := self._scales.weigh(limit)) > limit:
            raise _Ended(f"It used {used / 1e6:,.0f} MB, which is over the memory_limit of {limit / 1e6:,.0f} MB")

    def _has_leaked(self) -> bool:
        """What earlier trials left behind must not push a later one over the limit."""
        if (limit := self._limits.memory) is None:
            return False
        used = self._scales.weigh(limit, afresh=True)
        # The first trial may keep more, since it imports libraries and fills caches.
        before, share = (self._memory_when_used, 0.1) if self._memory_when_used else (self._memory_when_loaded, 0.4)
        self._memory_when_used = self._memory_when_used or used
        return used - before > (limit - before) * share

    def _death(self) -> _Ended:
        assert self._process is not None
        if self._closed:
            return _Ended("Its worker was shut down", own_fault=False)
        try:
            code = self._process.wait(_SECONDS_TO_EXIT)
        except subprocess.TimeoutExpired:
            return _Ended("Its worker closed the connection to the study")
        if code >= 0:
            return _Ended(f"Its worker exited with status {code}")
        name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
        if name == "SIGKILL":
            time.sleep(0.2)  # if the whole job is being killed, the trial must not take the blame
            return _Ended("Its worker was killed by SIGKILL, perhaps for lack of memory")
        return _Ended(f"Its worker was ended by {name}", own_fault=name not in ("SIGTERM", "SIGHUP", "SIGINT"))

    def _end(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            watchdog.end_tree(process.pid)
            process.wait()
            self._guard.tell(-process.pid)
            self._connection.close()


class _Scales:
    """The resident memory of a process and its descendants."""

    def __init__(self, pid: int) -> None:
        self._family = [psutil.Process(pid)]
        self._counted_at = self._weighed_at = -math.inf
        self._weight = 0

    def weigh(self, limit: int, afresh: bool = False) -> int:
        now = time.monotonic()
        if now - self._counted_at >= _SECONDS_BETWEEN_CENSUSES:  # this reads every process's entry
            self._counted_at = now
            with contextlib.suppress(psutil.Error):
                self._family[1:] = self._family[0].children(recursive=True)
        if afresh or now - self._weighed_at >= _SECONDS_BETWEEN_WEIGHINGS / 2:
            self._weighed_at, self._weight = now, sum(_resident(process, False) for process in self._family)
            if self._weight > limit and len(self._family) > 1:
                self._weight = sum(_resident(process, True) for process in self._family)
        return self._weight


def _resident(process: psutil.Process, split_shared: bool) -> int:
    """Pages that forks share would be counted for each. Splitting them is exact, but slow."""
    try:
        info = process.memory_full_info() if split_shared and sys.platform == "linux" else process.memory_info()
    except psutil.Error:
        return 0
    return getattr(info, "pss", info.rss)
