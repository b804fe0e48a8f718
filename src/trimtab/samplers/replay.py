"""For methods that learn from each result in turn. Their state is a cache, rebuilt by replaying the history."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from trimtab.history import History
from trimtab.history.caches import cached
from trimtab.history.rows import encode, is_inside, moved_inside
from trimtab.numerics.results import BAD, OUTSIDE, PRUNED, Results
from trimtab.samplers.base import Context, Proposal
from trimtab.samplers.unfinished import comparable
from trimtab.space import Point, Space
from trimtab.space.encoding import Encoding

_SPACES_KEPT = 16
_TRIES = 24
_DODGES = 6
_RECENT = 128


class Learner(Protocol):
    def absorb(self, results: Results) -> None:
        """The outcome must not depend on how the results are split between calls."""


L = TypeVar("L", bound=Learner)


class Replay(Generic[L]):
    """A learner for one space. Its columns are sorted by name, since the order of a space varies within a trial."""

    def __init__(self, space: Space, make: Callable[[Encoding], L]) -> None:
        self.encoding = Encoding(Space.of({name: space.parameters[name] for name in sorted(space)}))
        self.learner = make(self.encoding)
        self._absorbed = 0
        self._recent: Results | None = None

    def catch_up(self, history: History, read: "Reader") -> None:
        if numbers := history.judged[self._absorbed :]:
            results = read(self.encoding, history, numbers)
            self.learner.absorb(results)
            self._recent = results.after(self._recent).take(slice(-_RECENT, None))
            self._absorbed += len(numbers)

    def propose(self, space: Space, context: Context, draw: Callable[[float], np.ndarray]) -> Proposal:
        """The first new point that `draw` gives. Its argument is a boldness from 0 to 1, which rises with repeats."""
        for attempt in range(_TRIES):
            for _ in range(_DODGES):
                units = draw((attempt / _TRIES) ** 2).clip(0.0, 1.0)
                if not self._is_beside_a_failure(units):
                    break
            point = self._point(space, context, units)
            if context.is_new(point):
                break
        return Proposal(point)

    def _is_beside_a_failure(self, units: np.ndarray) -> bool:
        """Whether the nearest recent trial failed. Selection alone would let a method cross the same edge for ever."""
        if self._recent is None or not (failed := self._recent.shortfalls == BAD).any() or failed.all():
            return False
        gaps = np.nan_to_num(self._recent.rows[:, : len(units)] - units, nan=0.3)
        gaps = np.where(self.encoding.is_choice, 0.5 * (np.abs(gaps) > 0.5 / self.encoding.sizes), gaps)
        return bool(failed[np.einsum("ij,ij->i", gaps, gaps).argmin()])

    def _point(self, space: Space, context: Context, units: np.ndarray) -> Point:
        by_name = dict(zip(self.encoding.names, units.tolist(), strict=True))
        return space.point_at([by_name[name] for name in space], context.fixed)


Reader = Callable[[Encoding, History, Sequence[int]], Results]


def results_of(encoding: Encoding, history: History, numbers: Sequence[int]) -> Results:
    rows = encode(encoding, history, numbers)
    losses, shortfalls = comparable(history, numbers)
    shortfalls += OUTSIDE * (~is_inside(rows) & (shortfalls < PRUNED))
    return Results(np.array(numbers), moved_inside(encoding, rows), losses, shortfalls)


def replayed(
    sampler: Any, space: Space, history: History, make: Callable[[Encoding], L], read: Reader = results_of
) -> Replay[L]:
    """This sampler's learner for this study and space, which has seen every judged trial."""
    kept: dict[Any, Replay[L]] = cached(history, dict)
    key = repr(sampler), frozenset(space.items())  # by value, since a learned space is rebuilt as it is narrowed
    replay = kept.pop(key, None) or Replay(space, make)
    replay.catch_up(history, read)  # out of the cache meanwhile, so that Ctrl-C cannot leave it half updated
    kept[key] = replay
    if len(kept) > _SPACES_KEPT:
        del kept[next(iter(kept))]
    return replay
