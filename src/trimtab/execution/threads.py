"""Workers that are threads of this process."""

import queue
import threading
from collections.abc import Sequence
from typing import Any

from threadpoolctl import ThreadpoolController

from trimtab.execution.attempt import Task, interruption
from trimtab.execution.base import Answer, Call, Done
from trimtab.execution.hardware import cores_each
from trimtab.execution.remote import Abandoned, RemoteLink
from trimtab.execution.trial import Job


class ThreadCrew:
    def __init__(self, task: Task, study: Any, count: int) -> None:
        libraries, share = ThreadpoolController(), cores_each(count)
        # BLAS has one setting for the process, and OpenMP one for each thread.
        self._blas_limit = _lower(libraries.select(user_api="blas"), share)
        self._workers = [_ThreadWorker(task, study, libraries.select(user_api="openmp"), share) for _ in range(count)]

    def workers(self) -> Sequence["_ThreadWorker"]:
        return self._workers

    def close(self) -> None:
        self._blas_limit.restore_original_limits()


def _lower(libraries: ThreadpoolController, share: int) -> Any:
    return libraries.limit(limits=min([share, *(library["num_threads"] or share for library in libraries.info())]))


class _ThreadWorker:
    """A thread cannot be killed. Once closed, its trial is unwound at its next call to the study."""

    def __init__(self, task: Task, study: Any, openmp: ThreadpoolController, share: int) -> None:
        self._task, self._study, self._openmp, self._share = task, study, openmp, share
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outbox: queue.SimpleQueue[Call | Done] = queue.SimpleQueue()

    def start(self) -> None:
        threading.Thread(target=self._serve, name="trimtab-worker", daemon=True).start()

    def exchange(self, message: Job | Answer) -> Call | Done:
        self._inbox.put(message)
        return self._outbox.get()

    def close(self, hurry: bool) -> None:
        self._inbox.put(None)

    def _serve(self) -> None:
        _lower(self._openmp, self._share)
        while isinstance(job := self._inbox.get(), Job):  # an answer may yet come for a trial that was unwound
            link: Any = RemoteLink(job.number, self._study, self._ask)
            try:
                outcome = self._task.attempt(job, link)
            except BaseException as error:  # the job must get its `Done`
                outcome = interruption(repr(error), error)
            link.close()
            self._outbox.put(Done(job.number, outcome))

    def _ask(self, call: Call) -> Answer:
        self._outbox.put(call)
        answer = self._inbox.get()
        if answer is None:
            self._inbox.put(None)
            raise Abandoned
        return answer
