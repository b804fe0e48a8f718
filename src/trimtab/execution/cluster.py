"""Workers on a Dask cluster.

Each trial runs in a `WorkerProcess` beside a Dask worker, since a Dask task can be neither stopped nor
kept from crashing its worker. Each exchange with that process is one Dask task, pinned to that worker, so
nothing but the scheduler need be reachable, and Dask never reruns a trial elsewhere by itself.
"""

import asyncio
import contextlib
import os
import socket
import threading
import time
import uuid
import warnings
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any

from distributed import KilledWorker, get_worker

from trimtab.execution.attempt import Outcome, interruption
from trimtab.execution.hardware import gpu_setting, gpu_shares, thread_settings, too_few_gpus, visible_gpus
from trimtab.execution.line import WiredWorker
from trimtab.execution.supervisor import Limits, Watchdog, WorkerProcess
from trimtab.execution.wire import Wire
from trimtab.logging import logger

_SECONDS_BETWEEN_ROLL_CALLS = 0.5
_SECONDS_TO_APPEAR = 60


@dataclass(frozen=True)
class _Site:
    """What a Dask worker offers. Its processes last as long as it holds this result."""

    key: str
    machine: str
    gpus: list[str]


class _Host:
    """One run's processes on one Dask worker."""

    def __init__(self, key: str, payload: bytes, limits: Limits, worker: Any) -> None:
        self._key, self._payload, self._limits = key, payload, limits
        self._threads = thread_settings(worker.state.nthreads)
        self._guard = Watchdog()
        self._processes: dict[int, WorkerProcess] = {}
        self._lock = threading.Lock()
        _hosts[key] = self
        threading.Thread(target=self._close_when_unwanted, args=(worker,), daemon=True).start()

    def process(self, place: int, gpus: str | None) -> WorkerProcess:
        if place not in self._processes:
            environment = self._threads | gpu_setting(gpus)
            self._processes[place] = WorkerProcess(self._payload, self._limits, environment, self._guard)
        return self._processes[place]

    def _close_when_unwanted(self, worker: Any) -> None:
        """The scheduler drops a client's results when the client is gone."""
        deadline = time.monotonic() + _SECONDS_TO_APPEAR
        while self._key not in worker.data and self._key in _hosts and time.monotonic() < deadline:
            time.sleep(0.01)
        while self._key in worker.data and self._key in _hosts and worker.status.name not in ("closing", "closed"):
            time.sleep(0.1)
        self.close(hurry=True)

    def close(self, hurry: bool) -> None:
        with self._lock:
            if _hosts.get(self._key) is self:
                del _hosts[self._key]
                for process in list(self._processes.values()):
                    process.close(hurry)
                self._guard.close()


_hosts: dict[str, _Host] = {}


def _open(payload: bytes, limits: Limits, wants_gpus: bool) -> _Site:
    worker = get_worker()
    key = str(worker.get_current_task())
    _Host(key, payload, limits, worker)
    # SLURM numbers each job's devices from 0, so only workers of one job can mean the same one.
    machine = f"{socket.gethostname()} {os.environ.get('SLURM_JOB_ID', '')}"
    return _Site(key, machine, visible_gpus() if wants_gpus else [])


def _exchange(site: _Site, place: int, gpus: str | None, message: bytes | None, starts_trial: bool) -> Any:
    if (host := _hosts.get(site.key)) is None:
        return _lost()
    process = host.process(place, gpus)
    return process.start() if message is None else process.exchange(message, starts_trial)


async def _close(run: str, hurry: bool) -> None:
    hosts = [host for key, host in list(_hosts.items()) if run in key]
    await asyncio.gather(*(asyncio.to_thread(host.close, hurry) for host in hosts))


def _lost() -> Outcome:
    return interruption("Its Dask worker was lost")


def _submit(client: Any, address: str, name: str, function: Any, *arguments: Any) -> Any:
    key = f"trimtab-{name}-{uuid.uuid4().hex}"
    return client.submit(function, *arguments, key=key, workers=[address], allow_other_workers=False)


@dataclass
class _Member:
    """A Dask worker, as the coordinator sees it."""

    address: str
    threads: int
    opened: Any
    site: _Site | None = None
    lines: list["_Line"] = field(default_factory=list)


class _Line:
    def __init__(self, client: Any, member: _Member, gpus: str | None, wire: Wire) -> None:
        self._client, self._member, self._place, self.gpus = client, member, len(member.lines), gpus
        self.worker = WiredWorker(self, wire)
        self._future: Any = None
        self._lock = threading.Lock()
        self.is_closed = self.was_hurried = False

    def start(self) -> None:
        self.exchange(None, False)

    def exchange(self, message: bytes | None, starts_trial: bool) -> bytes | Outcome:
        member = self._member
        with self._lock:
            if self.is_closed:
                return _lost()
            arguments = member.opened, self._place, self.gpus, message, starts_trial
            self._future = _submit(self._client, member.address, "trial", _exchange, *arguments)
        try:
            return self._future.result()
        except (CancelledError, KilledWorker):
            return _lost()

    def close(self, hurry: bool) -> None:
        with self._lock:
            self.is_closed, self.was_hurried = True, hurry
        if self._future is not None:
            with contextlib.suppress(Exception):  # the scheduler may be gone
                self._future.cancel()


class DaskCrew:
    """A worker for each thread of the cluster, up to `count`."""

    def __init__(
        self, client: Any, payload: bytes, wire: Wire, limits: Limits, count: float, gpus_per_trial: float | None
    ) -> None:
        self._client, self._wire, self._limits = client, wire, limits
        self._count, self._gpus_per_trial = count, gpus_per_trial
        self._run = uuid.uuid4().hex
        with warnings.catch_warnings():  # unlike scattered data, a task's argument outlives every worker
            warnings.filterwarnings("ignore", "Sending large graph")
            self._payload = client.submit(bytes, payload, key=f"trimtab-objective-{self._run}")
        self._present: dict[str, int] = client.nthreads()
        self._called_at = time.monotonic()
        self._members: dict[str, _Member] = {}
        self._workers: list[WiredWorker] = []
        if not self._present:
            logger.warning("The Dask cluster has no workers yet. Waiting for one.")

    def workers(self) -> Sequence[WiredWorker]:
        if time.monotonic() - self._called_at >= _SECONDS_BETWEEN_ROLL_CALLS:
            self._present, self._called_at = self._client.nthreads(), time.monotonic()
        elif self._workers and all(member.site for member in self._members.values()):
            return self._workers
        for address in self._members.keys() - self._present.keys():
            self._drop(address)
        for member in list(self._members.values()):
            self._staff(member)
        self._recruit()
        self._workers = [line.worker for line in self._lines()]
        return self._workers

    def _lines(self) -> list[_Line]:
        return [line for member in self._members.values() for line in member.lines]

    def _drop(self, address: str) -> None:
        for line in self._members.pop(address).lines:
            line.close(hurry=True)

    def _recruit(self) -> None:
        expected = sum(len(member.lines) if member.site else member.threads for member in self._members.values())
        for address, threads in self._present.items():
            if address not in self._members and expected < self._count:
                arguments = self._payload, self._limits, bool(self._gpus_per_trial)
                opened = _submit(self._client, address, f"site-{self._run}", _open, *arguments)
                self._members[address] = _Member(address, threads, opened)
                expected += threads
        if self._gpus_per_trial and self._members and not expected:
            raise too_few_gpus(self._gpus_per_trial, "no Dask worker has that many")

    def _staff(self, member: _Member) -> None:
        if member.site is None and member.opened.done():
            try:
                member.site = member.opened.result(timeout=5)
            except (TimeoutError, KilledWorker):  # its worker has just gone
                self._drop(member.address)
        if member.site is not None:
            room = min(member.threads - len(member.lines), self._count - len(self._lines()))
            for gpus in self._free_gpus(member.site, member.threads)[: int(room)]:
                member.lines.append(_Line(self._client, member, gpus, self._wire))

    def _free_gpus(self, site: _Site, threads: int) -> Sequence[str | None]:
        """Dask workers on one machine usually see the same devices."""
        if not self._gpus_per_trial:
            return [None if self._gpus_per_trial is None else ""] * threads
        neighbours = [m for m in self._members.values() if m.site and m.site.machine == site.machine]
        taken = [line.gpus or "" for member in neighbours for line in member.lines]
        if self._gpus_per_trial >= 1:
            in_use = ",".join(taken).split(",")
            return gpu_shares([device for device in site.gpus if device not in in_use], self._gpus_per_trial)
        shares = gpu_shares(site.gpus, self._gpus_per_trial)
        for share in taken:
            with contextlib.suppress(ValueError):
                shares.remove(share)
        return shares

    def close(self) -> None:
        hurry = any(line.was_hurried for line in self._lines())
        with contextlib.suppress(Exception):  # then each host closes itself, once its result is dropped
            if self._members:
                self._client.run(_close, self._run, hurry, workers=list(self._members), on_error="ignore")
        with contextlib.suppress(Exception):
            self._client.cancel([self._payload, *(member.opened for member in self._members.values())])
