"""The events that make up a study. Their fields are JSON data; docs/storage.md gives the format."""

import json
from collections.abc import Iterable, Sequence
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from trimtab.space import Cell


class TrialState(IntEnum):
    RUNNING = 0
    COMPLETE = 1
    PRUNED = 2
    FAIL = 3
    WAITING = 4

    def is_finished(self) -> bool:
        return self not in (TrialState.RUNNING, TrialState.WAITING)

    def __str__(self) -> str:
        return f"TrialState.{self.name}"


class StudyDirection(IntEnum):
    NOT_SET = 0
    MINIMIZE = 1
    MAXIMIZE = 2

    @property
    def sign(self) -> float:
        """What turns a value into a loss, for which lower is better."""
        return -1.0 if self is StudyDirection.MAXIMIZE else 1.0


class Ending(StrEnum):
    """How a trial ended. The first three say something about its point; the rest do not."""

    COMPLETE = "complete"
    PRUNED = "pruned"
    BAD = "bad"
    ERROR = "error"
    """An uncaught exception, perhaps a bug that the user will fix. The point is tried once more."""
    INTERRUPTED = "interrupted"
    WITHDRAWN = "withdrawn"
    """The objective's space was not as planned for, and held no point that was new. Or an added trial was cut off."""


ASK_RUN = "ask"
ADDED_RUN = "added"


def is_asked(run: str) -> bool:
    """Whether the run's trials were opened by ``ask``, and so have no loop that watches them."""
    return run.startswith(ASK_RUN)


class Configured(NamedTuple):
    """Settings of the study. Those not named keep their values."""

    settings: dict[str, Any]


class RoundBegan(NamedTuple):
    """From here on, `ranges` take the place of the objective's own, while those are the ones `replaced`."""

    ranges: dict[str, Any]
    replaced: dict[str, list[str] | None]
    automatic: bool
    note: Any = None


class LayoutDefined(NamedTuple):
    key: str
    distributions: dict[str, Any]
    base: str | None = None
    """An earlier layout, whose parameters come first."""


class Queued(NamedTuple):
    number: int
    labels: dict[str, str]


class Started(NamedTuple):
    """A trial began, with the values planned for the parameters that it is expected to ask for."""

    number: int
    time: float
    run: str
    layout: str
    cells: Sequence[Cell]
    note: Any = None
    retry_of: int | None = None
    schedule_note: Any = None
    confirms: int | None = None


class Replanned(NamedTuple):
    """The objective asked for something unplanned. The first `asked` cells are in use; the rest are a plan."""

    number: int
    layout: str
    cells: Sequence[Cell]
    asked: int


class Inherited(NamedTuple):
    """A retry or a fork goes on from another trial's checkpoint, and takes over its reports up to there."""

    number: int
    source: int
    step: int
    key: str


class Paused(NamedTuple):
    """A trial waits at its checkpoint, having asked for these values."""

    number: int
    layout: str
    cells: Sequence[Cell]


class Resumed(NamedTuple):
    """A trial runs again, with the values that it had."""

    number: int
    run: str


class Probed(NamedTuple):
    """A call of the objective that was no trial showed these parameters."""

    run: str
    layout: str
    cells: Sequence[Cell]
    whole: bool


class Reported(NamedTuple):
    number: int
    step: int
    value: float


class Curve(NamedTuple):
    """Several reports of one trial."""

    number: int
    steps: Sequence[int]
    values: Sequence[float]


class StepsCounted(NamedTuple):
    number: int
    total: int


class Saved(NamedTuple):
    """The blob `key` is whole, and holds the trial's state after `step`."""

    number: int
    step: int
    key: str


class Constrained(NamedTuple):
    """Values of a trial's constraints, by name. Each is met when it is at most 0."""

    number: int
    values: dict[str, float]


class GradientSet(NamedTuple):
    number: int
    gradient: dict[str, float]


class AttrSet(NamedTuple):
    number: int | None
    """None for the study itself."""
    key: str
    value: Any


class Annotated(NamedTuple):
    """System attributes that another library gave a trial or, if `number` is None, the study."""

    number: int | None
    attrs: dict[str, Any]


class Finished(NamedTuple):
    number: int
    time: float
    ending: str
    values: Sequence[float] | None
    whole: bool | None
    """Whether the objective ran to its end. None if it is not even known what it asked for."""
    layout: str | None = None
    """With `cells`, what the objective used, where that was not the plan."""
    cells: Sequence[Cell] | None = None
    metrics: dict[str, Any] | None = None
    reason: str | None = None
    traceback: str | None = None


Event = (
    Configured
    | RoundBegan
    | LayoutDefined
    | Queued
    | Started
    | Replanned
    | Inherited
    | Paused
    | Resumed
    | Probed
    | Reported
    | Curve
    | StepsCounted
    | Saved
    | Constrained
    | GradientSet
    | AttrSet
    | Annotated
    | Finished
)
_KINDS = {kind.__name__: kind for kind in Event.__args__}


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's and PyTorch's numbers and arrays
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")


to_json = json.JSONEncoder(separators=(",", ":"), default=_plain).encode


def encode(event: Event) -> str:
    """A JSON array of the event's kind and fields, less those at the end that are None by default."""
    end = len(event)
    while event[end - 1] is None and event._fields[end - 1] in event._field_defaults:
        end -= 1
    return to_json((type(event).__name__, *event[:end]))


def decode(texts: Iterable[str]) -> list[Event]:
    """One parse for a whole page is several times faster than one for each event."""
    return [_KINDS[fields.pop(0)](*fields) for fields in json.loads(f"[{','.join(texts)}]")]
