"""Runs jobs in the coordinator's own thread."""

import time

from trimtab.execution.attempt import Task
from trimtab.execution.base import Answer, Done, Message
from trimtab.execution.trial import Job, Link


class InlineExecutor:
    def __init__(self, task: Task, link: Link) -> None:
        self._task, self._link = task, link
        self._job: Job | None = None
        self._latest: list[Done] = []

    def has_room(self) -> bool:
        return self._job is None

    def submit(self, job: Job) -> None:
        self._job, self._latest = job, []

    def poll(self, timeout: float) -> list[Message]:
        job, self._job = self._job, None
        if job is None:
            time.sleep(timeout)
            return []
        self._latest = [Done(job.number, self._task.attempt(job, self._link))]
        return [*self._latest]

    def reply(self, number: int, answer: Answer) -> None:
        raise ValueError(f"Trial {number} calls its link directly, so it waits for no answer")

    def close(self, hurry: bool) -> list[Done]:
        return self._latest
