"""Runs jobs on workers of any kind: threads, processes, or processes on a cluster."""

import contextlib
import queue
import threading
import time
from collections.abc import Sequence
from typing import Protocol

from trimtab.execution.attempt import interruption
from trimtab.execution.base import Answer, Broken, Call, Done, Message
from trimtab.execution.trial import Job

_SECONDS_TO_CLOSE, _SECONDS_IN_A_HURRY = 10.0, 1.2


class Worker(Protocol):
    """Runs one trial at a time."""

    def start(self) -> None:
        """Returns once a job could start without delay."""

    def exchange(self, message: Job | Answer) -> Call | Done:
        """Lets the trial run up to its next message."""

    def close(self, hurry: bool) -> None:
        """May be called during an exchange, which then returns."""


class Crew(Protocol):
    def workers(self) -> Sequence[Worker]:
        """Those that are there now. It has closed any that it no longer lists."""

    def close(self) -> None:
        """Called after its workers were closed."""


class _Slot:
    """A worker with a thread that waits for it, so that limits hold while the coordinator is busy."""

    def __init__(self, worker: Worker, news: "queue.SimpleQueue[tuple[_Slot, Message | None]]") -> None:
        self.worker = worker
        self.latest: Done | None = None
        self.outbox: queue.SimpleQueue[tuple[int, Job | Answer] | None] = queue.SimpleQueue()
        threading.Thread(target=self._relay, args=(news,), name="trimtab-relay", daemon=True).start()

    def _relay(self, news: "queue.SimpleQueue[tuple[_Slot, Message | None]]") -> None:
        try:
            self.worker.start()
        except Exception as error:
            news.put((self, Broken(error)))
            return
        news.put((self, None))
        for number, message in iter(self.outbox.get, None):
            try:
                reply = self.worker.exchange(message)
            except Exception as error:
                reply = Done(number, interruption(str(error), error))
            if isinstance(reply, Done):
                self.latest = reply
            news.put((self, reply))


class Pool:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._roster: Sequence[Worker] = ()
        self._slots: dict[Worker, _Slot] = {}
        self._idle: list[_Slot] = []
        self._busy: dict[int, _Slot] = {}
        self._news: queue.SimpleQueue[tuple[_Slot, Message | None]] = queue.SimpleQueue()

    def has_room(self) -> bool:
        return bool(self._idle)

    def submit(self, job: Job) -> None:
        for slot in self._idle:  # a trial that is resumed must not end with the outcome of its pause
            slot.latest = None
        self._busy[job.number] = self._idle.pop(0)
        self._busy[job.number].outbox.put((job.number, job))

    def reply(self, number: int, answer: Answer) -> None:
        self._busy[number].outbox.put((number, answer))

    def poll(self, timeout: float) -> list[Message]:
        self._follow_roster()
        messages: list[Message] = []
        with contextlib.suppress(queue.Empty):
            while True:
                slot, message = self._news.get(timeout=timeout)
                timeout = 0
                if message is not None:
                    messages.append(message)
                if isinstance(message, Done):
                    del self._busy[message.number]
                if not isinstance(message, Call | Broken):
                    self._rest(slot)
        return messages

    def _rest(self, slot: _Slot) -> None:
        if slot.worker in self._slots:
            self._idle.append(slot)
        else:
            slot.outbox.put(None)

    def _follow_roster(self) -> None:
        roster = self._crew.workers()
        if roster is self._roster:
            return
        self._roster = roster
        self._slots = {worker: self._slots.get(worker) or _Slot(worker, self._news) for worker in roster}
        idle, self._idle = self._idle, []
        for slot in idle:
            self._rest(slot)

    def close(self, hurry: bool) -> list[Done]:
        slots = {*self._slots.values(), *self._busy.values()}
        latest = [slot.latest for slot in slots if slot.latest is not None]
        closers = [threading.Thread(target=slot.worker.close, args=(hurry,), daemon=True) for slot in slots]
        last = threading.Thread(target=self._crew.close, daemon=True)
        deadline = time.monotonic() + (_SECONDS_IN_A_HURRY if hurry else _SECONDS_TO_CLOSE)
        for group in (closers, [last]):
            for closer in group:
                closer.start()
            for closer in group:
                closer.join(max(deadline - time.monotonic(), 0.2 if closer is last else 0))
        for slot in slots:
            slot.outbox.put(None)
        return latest
