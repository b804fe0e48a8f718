"""What the coordinating loop needs from whatever runs its jobs, and the messages that pass between them."""

from typing import Any, NamedTuple, Protocol

from trimtab.execution.attempt import Outcome
from trimtab.execution.trial import Job


class Call(NamedTuple):
    """A running trial calls a method of its `Link`, and waits for the answer."""

    number: int
    method: str
    arguments: tuple[Any, ...]


class Answer(NamedTuple):
    value: Any = None
    error: BaseException | None = None


class Done(NamedTuple):
    """Each job gets exactly one, whatever happens to its worker."""

    number: int
    outcome: Outcome
    objects: dict[str, Any] | None = None
    """By label, the choices that are objects and new to the coordinator. None stands for one that cannot be sent."""


class Broken(NamedTuple):
    """A worker cannot run the objective at all."""

    error: BaseException


Message = Call | Done | Broken


class Executor(Protocol):
    def has_room(self) -> bool:
        """Whether a job would start at once."""

    def submit(self, job: Job) -> None:
        """Only called when there is room."""

    def poll(self, timeout: float) -> list[Message]:
        """Waits for something to happen. It may return early and empty, as when room has appeared."""

    def reply(self, number: int, answer: Answer) -> None:
        """Answers a trial's `Call`."""

    def close(self, hurry: bool) -> list[Done]:
        """Ends all work. Returns the latest results, polled or not, so that Ctrl-C at any moment loses none."""
