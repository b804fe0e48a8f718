"""Chooses and opens the executor for a run. Each kind is imported only when it is used."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from trimtab.execution.attempt import Task
from trimtab.execution.base import Executor
from trimtab.execution.inline import InlineExecutor
from trimtab.execution.trial import Link


@dataclass(frozen=True)
class Placement:
    """Where trials run, and under what limits."""

    backend: Any = None
    """None for the coordinator's thread, "threads", "processes", a Dask client, or a function that makes an
    `Executor` from a task and a link."""
    workers: float = 1
    """Infinite for as many as a cluster has room for."""
    trial_timeout: float | None = None
    memory_limit: int | None = None
    gpus_per_trial: float | None = None

    def open(self, task: Task, link: Link, most_trials: float) -> Executor:
        if self.backend is None:
            return InlineExecutor(task, link)
        from trimtab.execution.pool import Pool

        task = dataclasses.replace(task, catch=(*task.catch, SystemExit))  # it ends a worker, not the program
        count = min(self.workers, most_trials)
        if callable(self.backend):
            return self.backend(task, link)
        if self.backend == "threads":
            from trimtab.execution.threads import ThreadCrew

            return Pool(ThreadCrew(task, link.study, int(count)))
        from trimtab.execution.processes import ProcessCrew
        from trimtab.execution.shipping import pack
        from trimtab.execution.supervisor import Limits

        arguments = *pack(task, link.study), Limits(self.trial_timeout, self.memory_limit)
        if self.backend == "processes":
            return Pool(ProcessCrew(*arguments, int(count), self.gpus_per_trial))
        from trimtab.execution.cluster import DaskCrew

        return Pool(DaskCrew(self.backend, *arguments, count, self.gpus_per_trial))
