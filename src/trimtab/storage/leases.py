"""Tells whether the run that holds some trials is still alive."""

import contextlib
import os
import socket
from pathlib import Path
from typing import NamedTuple

RENEW_SECONDS = 3.0
EXPIRY_SECONDS = 25.0


class Holder(NamedTuple):
    """The process behind a run."""

    host: str
    boot: str
    """Tells apart machines that share a name."""
    namespace: str
    """A process id means nothing outside its container."""
    pid: int
    born: float
    """In seconds after the boot. Tells the process from a later one with its id."""

    @property
    def machine(self) -> tuple[str, str]:
        return self.host, self.boot


class Lease(NamedTuple):
    holder: Holder
    age: float
    """Seconds since the holder's last sign of life."""

    def is_live(self) -> bool:
        """A process that can be seen from here is judged directly, however long it has been silent."""
        here = this_process()
        if self.holder.machine != here.machine or self.holder.namespace != here.namespace:
            return self.age < EXPIRY_SECONDS
        import psutil

        try:
            zombie = psutil.Process(self.holder.pid).status() == psutil.STATUS_ZOMBIE
            # Only Linux, which has a boot id, keeps the time of birth steady when the clock is set.
            return not zombie and (abs(_born(self.holder.pid) - self.holder.born) < 2 or self._is_recent_off_linux())
        except psutil.Error:  # gone, or another user's and hidden
            return psutil.pid_exists(self.holder.pid) and self.age < EXPIRY_SECONDS

    def _is_recent_off_linux(self) -> bool:
        return not self.holder.boot and self.age < EXPIRY_SECONDS


_known: dict[int, Holder] = {}  # by process id, because of forks


def this_process() -> Holder:
    pid = os.getpid()
    if pid not in _known:
        boot = namespace = ""
        with contextlib.suppress(OSError):
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            namespace = os.readlink("/proc/self/ns/pid")
        _known[pid] = Holder(socket.gethostname(), boot, namespace, pid, _born(pid))
    return _known[pid]


def _born(pid: int) -> float:
    import psutil

    return round(psutil.Process(pid).create_time() - psutil.boot_time(), 2)
