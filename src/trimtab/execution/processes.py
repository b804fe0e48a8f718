"""Workers that are processes on this machine."""

import os
from collections.abc import Sequence

from trimtab.execution.hardware import gpu_setting, gpu_shares, thread_settings, too_few_gpus, visible_gpus
from trimtab.execution.line import WiredWorker
from trimtab.execution.supervisor import Limits, Watchdog, WorkerProcess
from trimtab.execution.wire import Wire
from trimtab.logging import logger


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
