"""What a scheduler is asked, and what it answers."""

from abc import ABC, abstractmethod
from enum import Enum
from typing import Any, NamedTuple, Protocol, runtime_checkable

from trimtab.history import FrozenTrial, History
from trimtab.history.replica import history_of
from trimtab.space import Point


class Review(Enum):
    """What becomes of a running trial."""

    CONTINUE = "continue"
    STOP = "stop"
    PAUSE = "pause"
    """Takes effect at a step with a checkpoint. A trial that has never saved one is stopped."""


class Start(NamedTuple):
    """A new trial: a queued one, or a point from the sampler."""

    note: Any = None
    """JSON data, which comes back in `History.schedule_notes`."""


class Resume(NamedTuple):
    """A paused trial goes on from its checkpoint."""

    number: int


class Fork(NamedTuple):
    """A new trial with these values goes on from the checkpoint of `parent`, a paused trial."""

    parent: int
    point: Point
    replaces: int | None = None
    """A paused trial that ends as pruned, in the same write."""
    note: Any = None


class Stop(NamedTuple):
    """A paused trial ends as pruned, and its checkpoint is freed."""

    number: int


class Wait(NamedTuple):
    """Nothing can start until a running trial ends or pauses. With none running, `optimize` returns."""


Move = Start | Resume | Fork | Stop | Wait


@runtime_checkable
class Scheduler(Protocol):
    """Decides how far each trial trains. It holds no state of its own, other than caches of the history."""

    def review(self, history: History, number: int) -> Review:
        """Asked of a running trial that has reported: by `should_prune`, and between the steps of `steps`."""

    def next(self, history: History) -> Move:
        """Asked whenever a worker is free. The answer may go unused, as when the budget allows no new trial."""


class Pruner(ABC):
    """The base of schedulers that only stop trials."""

    @abstractmethod
    def review(self, history: History, number: int) -> Review: ...

    def prune(self, study: Any, trial: FrozenTrial) -> bool:
        """As Optuna asks it, for a custom pruner that builds on this one."""
        return self.review(history_of(study), trial.number) is not Review.CONTINUE

    def next(self, history: History) -> Move:
        """Trials that another scheduler left paused are finished first."""
        return Resume(next(iter(history.paused))) if history.paused else Start()
