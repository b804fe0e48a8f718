"""The main program of a worker process."""

import contextlib
import faulthandler
import gc
import io
import os
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from trimtab.execution.attempt import Task
from trimtab.execution.base import Answer, Call, Done
from trimtab.execution.remote import RemoteLink, study_proxy
from trimtab.execution.shipping import unpack
from trimtab.execution.supervisor import CALL, DONE, LAST, READY, UNFIT
from trimtab.execution.trial import Job
from trimtab.execution.wire import Wire


def main() -> None:
    """Called with the collector off. What was imported is no garbage, and scanning it slows the start and the exit."""
    gc.freeze()
    gc.enable()
    connection = Connection(int(sys.argv[1]))
    # The objective's own children must not keep the line open, or talk on it.
    os.set_inheritable(connection.fileno(), False)
    os.register_at_fork(after_in_child=connection.close)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # a kill must not swallow what was printed
    if sys.stderr is not None:
        faulthandler.enable()
    with contextlib.suppress(EOFError, ConnectionError):
        try:
            server = _Server(connection, *unpack(connection.recv_bytes()))
        except BaseException:
            advice = "The modules that it uses must be importable there, in the same versions.\n"
            connection.send_bytes(UNFIT + (advice + traceback.format_exc()).encode(errors="replace"))
            return
        connection.send_bytes(READY)
        while True:
            server.run(server.receive())


class _Server:
    def __init__(self, connection: Connection, task: Task, wire: Wire) -> None:
        self._connection, self._task, self._wire = connection, task, wire
        self._labels_sent: set[str] = set()

    def receive(self) -> Any:
        return self._wire.loads(self._connection.recv_bytes())

    def _ask(self, call: Call) -> Answer:
        try:
            data = self._wire.dumps(call)
        except Exception as error:
            raise TypeError(f"A value given to {call.method} cannot leave the worker process: {error}") from None
        self._connection.send_bytes(CALL + data)
        return self.receive()

    def run(self, job: Job) -> None:
        proxy = study_proxy()
        link: Any = RemoteLink(job.number, proxy, self._ask)
        proxy._link = link
        outcome = self._task.attempt(job, link)
        link.close()
        reason = outcome.verdict.reason or ""
        error: Any = None if outcome.error is None else self._wire.exception(outcome.error, reason)
        objects: dict[str, Any] = {}
        for distribution in outcome.used.distributions.values() if outcome.used else ():
            for label in distribution.objects.keys() - self._labels_sent:
                objects[label] = self._wire.optional(distribution.objects[label], default=None, by_identity=True)
        self._labels_sent.update(objects)
        done = self._wire.dumps(Done(job.number, outcome._replace(error=error), objects))
        # After sys.exit the process is ended as it asked, with whatever it has started.
        self._connection.send_bytes((LAST if reason.startswith("SystemExit") else DONE) + done)
        del outcome
        if self._task.collects_garbage:
            gc.collect()
