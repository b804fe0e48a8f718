"""What PBT and PB2 share: members train an interval at a time, and then the worst take over from the best."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from trimtab.history import Ending, History
from trimtab.history.caches import cached
from trimtab.logging import warn
from trimtab.schedulers.base import Fork, Move, Resume, Review, Start, Wait
from trimtab.schedulers.curves import last_step
from trimtab.schedulers.roster import Roster, Seat, loss_at, seat_of
from trimtab.seeds import keyed_rng
from trimtab.space import Point, Space
from trimtab.space.arguments import check_count, check_number
from trimtab.space.declare import nearest_hint

_NO_FAULT_OF_THE_POINT = Ending.INTERRUPTED, Ending.ERROR


@dataclass(frozen=True)
class Population(ABC):
    """Members meet after each interval, so they are compared at one step, and timing decides nothing."""

    population: int = 8
    interval: int = 5
    _: KW_ONLY
    quantile: float = 0.25
    fixed: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_count(self, "population", 2)
        check_count(self, "interval", 1)
        check_number(self, "quantile", 0, 0.5)
        names = [self.fixed] if isinstance(self.fixed, str) else self.fixed
        if not isinstance(names, list | tuple | set | frozenset) or not all(isinstance(name, str) for name in names):
            raise TypeError(f"fixed must be a list of parameter names, not {self.fixed!r}")
        object.__setattr__(self, "fixed", tuple(sorted(names)))

    @abstractmethod
    def explore(self, history: History, parent: int, held: Point, rng: np.random.Generator) -> Point:
        """The values for a fork of `parent`: a point of the study's space that keeps the cells in `held`."""

    def review(self, history: History, number: int) -> Review:
        if number not in history.checkpoints or number not in history.step_counts:
            if len(history.reports.get(number, ())) == 2 * self.interval and seat_of(history, number) is not None:
                self._warn_of_loop()
            return Review.CONTINUE
        has_arrived = self._generation(history.checkpoints[number].step) > self._began(history, number)
        return Review.PAUSE if has_arrived and seat_of(history, number) is not None else Review.CONTINUE

    def next(self, history: History) -> Move:
        if history.declared and not history.judged:
            self._check_fixed(history)
        roster = cached(history, Roster)
        roster.catch_up(history)
        live = [number for number in roster.holders.values() if history.endings[number] is None]
        if (stranger := next((n for n in history.paused if n not in live), None)) is not None:
            return Resume(stranger)
        if (member := self._newcomer(history, roster, live)) is not None:
            return Start(Seat(member, 0)._asdict())
        paused = {n: self._generation(history.checkpoints[n].step) for n in live if n in history.paused}
        if not live and not roster.has_forked and history.leaders and not self._has_met(history):
            self._warn_of_loop()
        if not paused or any(number in history.to_retry for number in roster.holders.values()):
            return Wait()
        generation = min(paused.values())
        if any(self._began(history, number) < generation for number in live if number not in paused):
            return Wait()
        met = [number for number in paused if paused[number] == generation]
        ranked = sorted(met, key=lambda number: (loss_at(history, number), number))
        # Forks come first, while their parents are still paused.
        return self._fork(history, roster, generation, ranked) or Resume(ranked[0])

    def _has_met(self, history: History) -> bool:
        """Whether the best trial had a chance to pause."""
        best = history.leaders[0][1]
        return best in history.reports and best in history.last_saved and best in history.step_counts

    def _warn_of_loop(self) -> None:
        name = type(self).__name__
        warn(f"{name} needs the objective to use trial.steps, and to report and save a checkpoint each interval.")

    def _generation(self, step: int) -> int:
        """How many whole intervals are trained after that step."""
        return (step + 1) // self.interval

    def _began(self, history: History, number: int) -> int:
        """The generation from which a running trial last set out."""
        return self._generation(history.resumed_at.get(number, -1))

    def _newcomer(self, history: History, roster: Roster, live: list[int]) -> int | None:
        """A member to start from nothing. Once training is under way, a fork fills an empty seat better."""
        if roster.has_forked or any(self._began(history, number) for number in live):
            return None
        cut_off = {m for m, n in roster.lost(history).items() if history.endings[n] in _NO_FAULT_OF_THE_POINT}
        member = next((m for m in range(self.population) if m not in roster.holders or m in cut_off), None)
        if member is None and all(history.endings[number] is Ending.BAD for number in roster.holders.values()):
            member = 0
        if member is not None and live and history.paths and not (history.waiting or history.settings["allow_repeats"]):
            space = history.space
            if space and space.is_certain and history.visited.first_new(space, {}) is None:
                return None
        return member

    def _fork(self, history: History, roster: Roster, generation: int, ranked: list[int]) -> Fork | None:
        """Fills a seat that is empty, or else replaces the worst member, until the quantile is reached."""
        forks = {number for number in roster.holders.values() if roster.seats[number].generation == generation}
        quota = max(int(self.quantile * self.population), self.quantile > 0)
        empty = [member for member in range(self.population) if member not in roster.holders]
        for member, number in roster.lost(history).items():
            if number not in forks and self._generation(last_step(history, number)) < generation:
                empty.append(member)
        if empty:
            member, replaces = min(empty), None
        elif len(forks) < quota and len(ranked) > 1:
            *ranked, replaces = ranked
            member = roster.seats[replaces].member
        else:
            return None
        rng = keyed_rng(history.settings["seed"], "fork", generation, member)
        leaders = [n for n in ranked[:quota] if loss_at(history, n) < np.inf] or ranked[:1]
        parent = leaders[rng.integers(len(leaders))]
        self._check_fixed(history)
        held = _with_conditions(history.space, self.fixed)
        point = self.explore(history, parent, {n: c for n, c in history.point(parent).items() if n in held}, rng)
        return Fork(parent, point, replaces, Seat(member, generation)._asdict())

    def _check_fixed(self, history: History) -> None:
        for name in self.fixed:
            if name not in history.space:
                problem = f"fixed names {name!r}, which is not a parameter of the study"
                if history.declared:
                    raise ValueError(f"{problem}.{nearest_hint(name, history.space)}")
                warn(f"{problem} so far.{nearest_hint(name, history.space)}")


def _with_conditions(space: Space, names: Sequence[str]) -> set[str]:
    """Those parameters and all that they depend on, since a change in one of those would change them."""
    held = set(names)
    for name, parameter in reversed(space.steps):
        if name in held:
            held.update(parameter.parents)
    return held
