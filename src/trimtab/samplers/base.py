"""What a sampler is given, and what it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from trimtab.history import FrozenTrial, History
from trimtab.space import Cell, Point, Space

ConstraintsFunc = Callable[[FrozenTrial], Sequence[float]]


@dataclass(slots=True)
class Context:
    number: int
    """The trial that the point is for."""
    seed: int
    """The same for all of a study's trials."""
    rng: np.random.Generator
    """Keyed by the seed and the trial. A sampler that uses no other randomness resumes exactly."""
    fixed: Mapping[str, Cell]
    """Cells that the point must have."""
    is_new: Callable[[Point], bool]
    """False for a repeat. The study replaces one with a random point, so a sampler does better to avoid it."""
    time_left: float | None = None
    """The share of the timeout that is left, if that will end the run. Only then may durations affect a choice."""


class Proposal(NamedTuple):
    point: Point
    note: Any = None
    """JSON data that cannot be derived from the history. The latest note comes back as `History.note`."""


class Exhausted(Proposal):
    """A repeat, from a sampler that has no new point to offer. The study looks for no other, so `optimize` ends."""

    __slots__ = ()


@runtime_checkable
class Sampler(Protocol):
    """Chooses the next point. It holds no state of its own, other than caches of the history."""

    def sample(self, space: Space, history: History, context: Context) -> Proposal: ...


def check_sampler(name: str, sampler: Any) -> None:
    if isinstance(sampler, type) or not isinstance(sampler, Sampler):
        raise TypeError(f"{name} must be a sampler, such as trimtab.samplers.RandomSampler(), not {sampler!r}")
