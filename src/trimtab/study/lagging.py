"""The history as a deterministic run sees it: each result a fixed number of trials late."""

from collections.abc import Iterable

from trimtab.history import Event, History
from trimtab.history.events import Finished, Inherited, Probed, Queued, Resumed, Started, is_asked
from trimtab.space import Point
from trimtab.study.journal import Journal
from trimtab.study.overlaps import was_passed


class LaggedHistory:
    """Results are stored as they arrive, and only reach this view in the order in which their trials started.

    All that happens to a trial after its start is held back until `release`, and at most `window` trials are
    held. The stored log is replayed by the same rule, so that a resumed run sees what an unbroken one would.
    """

    def __init__(self, journal: Journal, run: str, window: int) -> None:
        self.history = History(journal.declared)
        self.opening: int | None = None
        """A first trial that shows what the space is. It runs alone, so that the others can be planned."""
        self._rivals: dict[int, list[Point]] = {}
        """For each held trial, the plans of those that were running, in this view, when it started."""
        self._journal, self._run, self._window = journal, run, window
        self._limit = window
        self._held: dict[int, list[Event]] = {}
        self._revealed: int | None = None
        self._position = 0
        self._folded: list[Event] = []
        self._starts = 0
        self._vantages: dict[int, tuple[int, int]] = {}
        """For each held trial: which of the snapshots it has to itself, and how many events it may see."""
        self._snapshots: dict[int, tuple[History, int]] = {}
        self._is_replaying = True
        self.catch_up()
        self._is_replaying = False
        while self._held and journal.history.to_retry:  # interrupted points come first
            self.release()

    @property
    def oldest(self) -> int:
        return next(iter(self._held))

    @property
    def is_full(self) -> bool:
        """Whether the oldest trial must be released before another starts."""
        return len(self._held) >= (self._limit if self.opening is None else 1)

    def has_turn(self, number: int) -> bool:
        """While the view is full nothing changes it, so its oldest trial can rely on what it shows."""
        return self.is_full and number == self.oldest

    def is_contested(self, stored: History, number: int, names: Iterable[str]) -> bool:
        """Whether another trial may end on just this one's values of those parameters."""
        point = stored.point(number)
        values = {name: point[name] for name in names}
        return number == self._revealed or (self._has_rival(number, values) and not was_passed(stored, values))

    def is_claimed(self, number: int, values: Point) -> bool:
        """Whether a later trial may end on these values, unaware that this one has changed its plan to them."""
        later = (other for other in self._held if other != number and not self._has_rival(other, values))
        shared = any(values.items() <= self.history.point(other).items() for other in later)
        return shared and not was_passed(self.history, values)

    def _has_rival(self, number: int, values: Point) -> bool:
        return any(values.items() <= rival.items() for rival in self._rivals[number])

    def squeeze(self) -> bool:
        """For when no trial can start: calls for one more release. False if nothing is held."""
        self._limit = max(len(self._held), 1)
        return bool(self._held)

    def catch_up(self) -> History:
        for page in self._journal.storage.read(self._journal.study_id, self._position):
            self._position += len(page)
            for event in page:
                self._take(event)
        return self.history

    def as_seen_by(self, number: int) -> History:
        """What the scheduler judges a running trial by: this view as it was when the trial began."""
        if number not in self._vantages:
            self.catch_up()
        slot, end = self._vantages[number]
        snapshot, position = self._snapshots.get(slot) or (History(self._journal.declared), 0)
        for event in self._folded[position:end]:
            snapshot.fold(event)
        self._snapshots[slot] = snapshot, end
        return snapshot

    def _fold(self, event: Event) -> None:
        self.history.fold(event)
        self._folded.append(event)

    def reveal(self, number: int) -> History:
        """Shows a trial's own doings so far."""
        events, self._held[number], self._revealed = self._held[number], [], number
        for event in events:
            self._fold(event)
        return self.history

    def release(self) -> int:
        number = next(iter(self._held))
        self.reveal(number)
        del self._held[number], self._rivals[number], self._vantages[number]
        if number == self.opening:
            self.opening = None
        return number

    def _take(self, event: Event) -> None:
        if isinstance(event, Started | Resumed) and self._begins_a_turn(event):
            self._start(event)
        elif isinstance(event, Inherited) and event.number in self._held:  # it belongs to the start
            self._release_through(event.source)
            self._fold(event)
            self._vantages[event.number] = self._vantages[event.number][0], len(self._folded)
        elif isinstance(event, Queued) or (number := getattr(event, "number", None)) not in self._held:
            self._fold(event)
        else:
            assert number is not None
            if isinstance(event, Finished) and number == self.opening:
                self._show_space(event)
            self._held[number].append(event)

    def _begins_a_turn(self, event: Started | Resumed) -> bool:
        is_ours = event.run == self._run or (self._is_replaying and not is_asked(event.run))
        return is_ours and (self._is_replaying or event.number not in self._held)

    def _release_through(self, number: int) -> None:
        """The run that wrote the log had seen that trial pause or end."""
        while self._is_replaying and number in self._held:
            self.release()

    def _start(self, event: Started | Resumed) -> None:
        self._release_through(event.number)
        while self._is_replaying and self.is_full:
            self.release()
        is_first = not self.history.paths and not self._held and not self.history.judged
        if is_first and isinstance(event, Started) and not event.cells:
            self.opening = event.number
        self._rivals[event.number] = [self.history.point(number) for number in self._held]
        self._fold(event)
        self._held[event.number], self._limit = [], self._window
        self._vantages[event.number] = self._starts % self._window, len(self._folded)
        self._starts += 1

    def _show_space(self, event: Finished) -> None:
        history, number = self.reveal(event.number), event.number
        cells = tuple(history.point(number).values())
        self._fold(Probed(history.running[number], history.layouts[number].key, cells, bool(event.whole)))
        self.opening = None
