"""Shows other programs that a run is alive, and fails the trials of runs that are not."""

import contextlib
import os
import threading
import time

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.history import Ending, Event, History
from trimtab.history.events import Finished, is_asked
from trimtab.logging import logger
from trimtab.storage.leases import Lease, this_process
from trimtab.study.journal import Journal

_live: set[tuple[int, str]] = set()  # with the process id, because of forks


class Heartbeat:
    """Holds a run's lease. `error` says why it could not be renewed, if that is so."""

    def __init__(self, journal: Journal, run: str) -> None:
        self._storage, self._study, self._run = journal.storage, journal.study_id, run
        self._stopped = threading.Event()
        self._thread: threading.Thread | None = None
        self.error: Exception | None = None

    def __enter__(self) -> "Heartbeat":
        _live.add((os.getpid(), self._run))
        if (seconds := self._storage.renew(self._study, self._run)) is not None:
            self._thread = threading.Thread(target=self._beat, args=(seconds,), name="trimtab-heartbeat", daemon=True)
            self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        _live.discard((os.getpid(), self._run))
        if self._thread is not None:
            self._thread.join()
        with contextlib.suppress(StorageError):  # then it is cleared up by the next run
            self._storage.release(self._study, self._run)

    def _beat(self, seconds: float) -> None:
        while not self._stopped.wait(seconds):
            try:
                self._storage.renew(self._study, self._run)
                self.error = None
            except (StorageError, StudyNotFoundError) as error:
                self.error = error


def fail_dead_trials(journal: Journal, tidy: bool = False) -> None:
    """Their points are then retried. With `tidy`, also clears the leases of dead runs that had no trial."""
    pid = os.getpid()
    with journal.lock:
        # Read before the leases: a run takes its lease before it starts a trial.
        suspects = {run for run in journal.read().running.values() if not is_asked(run) and (pid, run) not in _live}
    if not suspects and not tidy:
        return
    leases = journal.storage.leases(journal.study_id)
    dead = {run for run in suspects | leases.keys() if (pid, run) not in _live and not _is_alive(leases.get(run))}
    failed: list[int] = []

    def compose(history: History) -> list[Event]:
        failed[:] = [number for number, run in history.running.items() if run in dead]
        reason = "The program that ran it is gone"
        return [Finished(number, time.time(), Ending.INTERRUPTED.value, None, None, reason=reason) for number in failed]

    if dead & suspects:
        journal.write(compose)
    if failed:
        logger.warning("The program that ran trial %s is gone. Such a point is retried.", ", ".join(map(str, failed)))
    for run in dead & leases.keys():
        journal.storage.release(journal.study_id, run)


def _is_alive(lease: Lease | None) -> bool:
    """For a run that is not one of this process's live ones."""
    return lease is not None and lease.holder != this_process() and lease.is_live()
