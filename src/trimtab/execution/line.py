"""A worker at the far end of a line that carries bytes, on this machine or on a cluster."""

from typing import Protocol

from trimtab.exceptions import WorkerError
from trimtab.execution.attempt import Outcome
from trimtab.execution.base import Answer, Call, Done
from trimtab.execution.trial import Job
from trimtab.execution.wire import Wire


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
