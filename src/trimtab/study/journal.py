"""Keeps one study's history in step with its log."""

import contextlib
import gc
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.history import Event, History
from trimtab.history.events import Curve, LayoutDefined, Reported
from trimtab.space import Layout, Space
from trimtab.space.layout import EMPTY_LAYOUT
from trimtab.storage import Storage
from trimtab.storage.base import damaged

_MANY_OBJECTS = 50_000
_REPORTS_IN_A_BURST = 20
_SECONDS_UNSENT = 0.25


class Journal:
    """An event reaches the history only after the storage has made it durable. Reports alone go ahead."""

    def __init__(self, storage: Storage, study_id: int, declared: Space | None = None) -> None:
        self.storage, self.study_id, self.declared = storage, study_id, declared
        self.lock = threading.RLock()
        self._unsent: dict[int, dict[int, float]] = {}
        self._allowance, self._reported_at = float(_REPORTS_IN_A_BURST), time.monotonic()
        """How many more reports are synced at once. It grows back only between reports, however slow the disk."""
        self._timer: threading.Timer | None = None
        self._reset()

    def _reset(self) -> None:
        self.history = History(self.declared)
        self.position = 0

    def read(self) -> History:
        """The history, with whatever other programs have added."""
        with self.lock:
            with contextlib.nullcontext() if self.position else collector_paused():
                for page in self.storage.read(self.study_id, self.position):
                    self._fold(page)
            if not self.position:
                raise damaged(self.storage, "the study has no events")
            return self.history

    @contextlib.contextmanager
    def reading(self) -> Iterator[History]:
        """As `read`, and no other thread changes the history meanwhile."""
        with self.lock:
            yield self.read()

    def write(self, compose: Callable[[History], list[Event]]) -> History:
        """Appends the events that `compose` makes from an up-to-date history, while no one else can write."""

        def catch_up_and_compose(news: list[Event]) -> list[Event]:
            self._fold(news)
            if not self._unsent:
                return compose(self.history)
            curves = [Curve(number, tuple(part), tuple(part.values())) for number, part in self._unsent.items()]
            return [*curves, *compose(self.history)]

        with self.lock:
            self._fold(self.storage.append(self.study_id, self.position, catch_up_and_compose))
            self._unsent.clear()
            return self.history

    def report(self, event: Reported) -> None:
        """Those of a fast burst are written together, a moment later: losing them to a kill loses no result."""
        with self.lock:
            self.history.fold(event)
            self._unsent.setdefault(event.number, {})[event.step] = event.value
            earned = (time.monotonic() - self._reported_at) / _SECONDS_UNSENT
            self._allowance = min(self._allowance + earned, _REPORTS_IN_A_BURST)
            if self._allowance >= 1:
                self._allowance -= 1
                self.flush()
            elif self._timer is None:
                self._timer = threading.Timer(_SECONDS_UNSENT, self._flush_late)
                self._timer.daemon = False  # so that the program's end waits for it
                self._timer.start()
            self._reported_at = time.monotonic()

    def flush(self) -> None:
        if self._unsent:
            self.write(lambda _: [])

    def _flush_late(self) -> None:
        with self.lock, contextlib.suppress(StorageError, StudyNotFoundError):  # the next write will say so
            self._timer = None
            self.flush()

    def _fold(self, events: list[Event]) -> None:
        try:
            for event in events:
                self.history.fold(event)
            self.position += len(events)
        except BaseException as error:  # Ctrl-C halfway through an event: start again from the log
            self._reset()
            if isinstance(error, LookupError | TypeError | ValueError | AttributeError):
                raise damaged(self.storage, error) from error
            raise


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """It would scan a long history again and again, and find no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # which leaves them in the oldest generation, unscanned
        if was_enabled:
            gc.enable()


def definitions(history: History, layouts: Iterable[Layout], base: Layout = EMPTY_LAYOUT) -> list[Event]:
    """The events that must come before any that refers to these layouts. What `base` has is not written again."""
    unknown = {layout.key: layout for layout in layouts if layout.key not in history.known_layouts}
    return [
        LayoutDefined(key, layout.to_json(len(base.names)), base.key)
        if base.names and layout.starts_with(base)
        else LayoutDefined(key, layout.to_json())
        for key, layout in unknown.items()
    ]
