"""Ends workers when the process that started them dies.

It runs as a program of its own, because a worker that is stuck in a C extension can notice nothing. It is
run by its path and imports nothing of trimtab, which keeps it small.
"""

import contextlib
import os
import signal
import sys
import threading

import psutil


def end_tree(pid: int) -> None:
    """Kills a worker, its descendants, and the orphans that are still in its process group."""
    family: list[psutil.Process] = []
    with contextlib.suppress(psutil.Error):
        family.append(psutil.Process(pid))
        family[0].suspend()  # so that it starts no more
        family += family[0].children(recursive=True)
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    for process in family:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _watch(parent: int) -> None:
    """Each line of input adds a process id or, if negative, removes one."""
    workers: set[int] = set()

    def listen() -> None:
        for pid in map(int, sys.stdin):
            workers.add(pid) if pid > 0 else workers.discard(-pid)

    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it outlives its parent by a moment at most
    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    # A fork of the parent may keep the pipe open, so its end is not the only sign.
    while listener.is_alive() and os.getppid() == parent:
        listener.join(0.25)
    for pid in list(workers):
        end_tree(pid)
    os._exit(0)


if __name__ == "__main__":
    _watch(int(sys.argv[1]))
