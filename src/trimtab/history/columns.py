"""What is known of a study, in columns with one row a trial."""

import bisect
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from trimtab.history.events import Ending, StudyDirection, TrialState
from trimtab.history.front import Front
from trimtab.history.visited import Visited
from trimtab.space import Cell, Distribution, Layout, Point, Space
from trimtab.space.layout import EMPTY_LAYOUT
from trimtab.space.learning import Path, SpaceLearner
from trimtab.space.overrides import Overrides


class Progress(NamedTuple):
    """How far a running trial is known to have got."""

    asked: int
    judged_before: int
    """How many trials had been judged when it was planned."""


class Checkpoint(NamedTuple):
    step: int
    """The last step that it holds the result of."""
    key: str


class Origin(NamedTuple):
    """Where a fork began: after that step of that trial."""

    parent: int
    step: int


class Round(NamedTuple):
    """A stretch of trials that share one set of overrides."""

    first_number: int
    ranges: dict[str, Distribution]
    """What takes the place of the objective's own ranges."""
    automatic: bool
    """Whether refinement began it, and not the user."""
    note: Any
    overrides: Overrides


class Earlier(NamedTuple):
    """Some trials of a study that this one was warm-started from."""

    points: list[Point]
    losses: list[list[float]]


class Columns:
    """The half of `History` that is read.

    A loss is a value oriented so that lower is better. It is infinite for a bad trial, and NaN for one
    without a final result.
    """

    def __init__(self, declared: Space | None = None) -> None:
        """`declared` is this program's own declared space, which takes the place of a stored one."""
        self.settings: dict[str, Any] = {}
        self._seeds: list[tuple[int, int]] = []
        """Each seed that the study has had, with the number of trials before it."""
        self.user_attrs: dict[str, Any] = {}
        self.directions = [StudyDirection.MINIMIZE]
        self._sign = 1.0
        self.known_layouts = {EMPTY_LAYOUT.key: EMPTY_LAYOUT}

        self.states: list[TrialState] = []
        self.endings: list[Ending | None] = []
        self.values: list[Sequence[float] | None] = []
        self.losses: list[float] = []
        """Of the first objective."""
        self.layouts: list[Layout] = []
        self.start_times: list[float | None] = []
        self.end_times: list[float | None] = []
        self._columns: dict[str, list[Cell | None]] = {}
        self._columns_of: dict[str, list[list[Cell | None]]] = {EMPTY_LAYOUT.key: []}

        # Columns that most trials leave empty, by trial number.
        self.trial_attrs: dict[int, dict[str, Any]] = {}
        self.system_attrs: dict[int | None, dict[str, Any]] = {}
        self.reports: dict[int, dict[int, float]] = {}
        self.metrics: dict[int, dict[str, Any]] = {}
        self.constraints: dict[int, dict[str, float]] = {}
        self.gradients: dict[int, dict[str, float]] = {}
        self.failures: dict[int, tuple[str, str | None]] = {}
        self.queued: dict[int, dict[str, str]] = {}
        self.retry_of: dict[int, int] = {}
        self.step_counts: dict[int, int] = {}
        """What each trial passed to `steps`."""
        self.checkpoints: dict[int, Checkpoint] = {}
        """Where each unfinished trial can go on from."""
        self.last_saved: dict[int, Checkpoint] = {}
        """Of unfinished trials and the best. That of a last step is only here, as no trial can go on from it."""
        self.resumed_at: dict[int, int] = {}
        """For a running trial, the step of the checkpoint that it last went on from."""
        self.origins: dict[int, Origin] = {}
        self.schedule_notes: dict[int, Any] = {}
        self.confirms: dict[int, int] = {}
        """The trial that each confirmation repeats. Confirmations are never `judged`."""
        self.rounds: list[Round] = []
        self.earlier: list[Earlier] = []

        self.running: dict[int, str] = {}
        """The run that holds each running trial."""
        self.progress: dict[int, Progress] = {}
        self.waiting: dict[int, None] = {}
        self.paused: dict[int, None] = {}
        self.to_retry: dict[int, None] = {}
        self._retries_in_vain: dict[int, int] = {}
        """Since a retry's checkpoint last moved on. Training that gets further is retried however often it is cut."""
        self.judged: list[int] = []
        """The complete, pruned and bad trials, in the order in which they ended."""
        self.timed: list[int] = []
        """The complete trials that `optimize` ran in one go, so that their start and end show their cost."""
        self.leaders: list[tuple[float, int]] = []
        """The loss and number of the best complete and feasible trials, best first."""
        self._front: Front | None = None
        self._offered = 0
        self._winners: set[Any] = set()
        self.note: Any = None
        """The latest note that the sampler left."""
        self.visited = Visited()

        self._own_declared = self.declared = declared
        self.paths: list[Path] = []
        """What each call of the objective has shown of its space."""
        self._learner = SpaceLearner(declared or Space())
        self._asks_late = False
        """Whether the objective has ever asked for a parameter after it had begun to train."""

    def __len__(self) -> int:
        return len(self.states)

    @property
    def best(self) -> int | None:
        """With several objectives there is no one best trial."""
        return self.leaders[0][1] if self.leaders and len(self.directions) == 1 else None

    @property
    def signs(self) -> np.ndarray:
        """What turns each objective's values into losses."""
        return np.array([direction.sign for direction in self.directions])

    @property
    def objective_names(self) -> list[str]:
        """From `Study.set_metric_names`, or else from ``metric=``. Empty if they have none."""
        return list(self.settings.get("metric_names") or self.settings["metrics"])

    @property
    def front(self) -> list[int]:
        """The complete, feasible trials that no other such trial dominates. Found on demand."""
        front = self._front = self._front or Front(len(self.directions))
        complete = [number for number in self.judged[self._offered :] if self.endings[number] is Ending.COMPLETE]
        feasible = [number for number in complete if number not in self.constraints or self.violation(number) == 0]
        front.offer_all(feasible, self.objectives(feasible))
        self._offered = len(self.judged)
        return front.numbers.tolist()

    def objectives(self, numbers: Sequence[int]) -> np.ndarray:
        """Those trials' losses, with a column for each objective."""
        if (count := len(self.directions)) == 1:
            return np.array([self.losses[number] for number in numbers])[:, None]
        signs = self.signs.tolist()
        rows = [
            self.values[n] if self.endings[n] is Ending.COMPLETE else [sign * self.losses[n] for sign in signs]
            for n in numbers
        ]
        return np.array(rows).reshape(-1, count) * signs

    def violation(self, number: int) -> float:
        """By how much a trial misses its constraints, in all. One that is NaN is missed by infinity."""
        values = self.constraints.get(number, {}).values()
        return sum((math.inf if math.isnan(value) else max(value, 0.0) for value in values), 0.0)

    def violations(self, numbers: Sequence[int]) -> np.ndarray:
        return np.array([self.violation(n) for n in numbers]) if self.constraints else np.zeros(len(numbers))

    @property
    def own_space(self) -> Space:
        """The declared space, with whatever else the objective has asked for. Learned on demand."""
        for path in self.paths[len(self._learner) :]:
            self._learner.observe(path)
        return self._learner.space

    @property
    def space(self) -> Space:
        """The space that is searched: the objective's own, with this round's overrides."""
        return self.rounds[-1].overrides.over(self.own_space) if self.rounds else self.own_space

    def overrides_of(self, number: int) -> Overrides | None:
        """Those of the round in which that trial began, or will."""
        index = bisect.bisect(self.rounds, number, key=lambda one: one.first_number)
        return self.rounds[index - 1].overrides if index else None

    def point(self, number: int) -> Point:
        return {name: self._columns[name][number] for name in self.layouts[number].names}  # type: ignore[misc]

    def cells(self, name: str, numbers: Sequence[int]) -> list[Cell | None]:
        """Those trials' values of one parameter, with None where it was inactive."""
        column = self._columns.get(name, [])
        filled = len(column)
        return [column[number] if number < filled else None for number in numbers]

    def seed_of(self, number: int) -> int:
        """The study's seed when that trial was made."""
        return next(seed for seed, before in reversed(self._seeds) if before <= number)

    def attempts(self, number: int) -> list[int]:
        """The earlier trials that this one is a retry of, latest first."""
        earlier = []
        while number in self.retry_of:
            earlier.append(number := self.retry_of[number])
        return earlier

    def checkpoint_keys(self) -> set[str]:
        """The blobs that something may still need."""
        return {checkpoint.key for held in (self.checkpoints, self.last_saved) for checkpoint in held.values()}
