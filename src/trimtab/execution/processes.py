"""Workers that are processes on this machine."""

import os
from collections.abc import Sequence
from typing import Protocol

from trimtab.exceptions import WorkerError
from trimtab.execution.attempt import Outcome
from trimtab.execution.base import Answer, Call, Done
from trimtab.execution.hardware import gpu_shares, thread_settings, too_few_gpus, visible_gpus
from trimtab.execution.process import Limits, Watchdog, WorkerProcess
from trimtab.execution.trial import Job
from trimtab.execution.wire import Wire
from trimtab.logging import logger


class Line(Protocol):
    """A way to a `WorkerProcess`."""

    def start(self) -> None: ...

    def exchange(self, message: bytes, starts_trial: bool) -> bytes | Outcome:
        """The worker's reply or, if it is gone, how that ends its trial."""

    def close(self, hurry: bool) -> None: ...


class WiredWorker:
    """Turns messages into bytes and back. One that cannot make the trip is an error in the trial that caused it."""

    def __init__(self, line: Line, wire: Wire) -> None:
        self._line, self._wire = line, wire
        self._number = -1

    def start(self) -> None:
        self._line.start()

    def exchange(self, message: Job | Answer) -> Call | Done:
        if isinstance(message, Job):
            self._number = message.number
            reply = self._line.exchange(self._wire.dumps(message, by_identity=True), True)
        else:
            reply = self._line.exchange(self._encoded(message), False)
        while isinstance(reply, bytes):
            try:
                return self._wire.loads(reply)
            except Exception as error:  # only a call holds objects of the user's that must be loaded
                refusal = Answer(error=WorkerError(f"The study's process cannot unpickle this value: {error!r}"))
                reply = self._line.exchange(self._encoded(refusal), False)
        return Done(self._number, reply)

    def _encoded(self, answer: Answer) -> bytes:
        try:
            return self._wire.dumps(answer)
        except Exception as error:
            return self._wire.dumps(Answer(error=WorkerError(f"The answer cannot be sent to a worker: {error!r}")))

    def close(self, hurry: bool) -> None:
        self._line.close(hurry)


class ProcessCrew:
    def __init__(self, payload: bytes, wire: Wire, limits: Limits, count: int, gpus_per_trial: float | None) -> None:
        if os.name != "posix":
            raise NotImplementedError("Worker processes need Linux or macOS. Use backend='threads', or WSL")
        shares: Sequence[str | None] = [None if gpus_per_trial is None else ""] * count
        if gpus_per_trial:
            devices = visible_gpus()
            shares = gpu_shares(devices, gpus_per_trial)[:count]
            if not shares:
                raise too_few_gpus(gpus_per_trial, f"this machine has {len(devices)}")
            if len(shares) < count:
                logger.warning("There are GPUs for %d trials at a time, so no more will run at once.", len(shares))
        threads, self._guard = thread_settings(len(shares)), Watchdog()
        self._workers = [
            WiredWorker(WorkerProcess(payload, limits, threads | gpu_setting(share), self._guard), wire)
            for share in shares
        ]

    def workers(self) -> Sequence[WiredWorker]:
        return self._workers

    def close(self) -> None:
        self._guard.close()


def gpu_setting(share: str | None) -> dict[str, str]:
    return {} if share is None else {"CUDA_VISIBLE_DEVICES": share}
