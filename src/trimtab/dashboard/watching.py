"""Follows the studies of a storage, reading only the events that are new."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.exceptions import StudyNotFoundError
from trimtab.storage import Storage
from trimtab.study.journal import Journal
from trimtab.visualization.panels import View

_MANY_EVENTS = 20_000


class Follower:
    def __init__(self, storage: Storage, study_id: int, name: str) -> None:
        self.id, self.name = study_id, name
        self.journal = Journal(storage, study_id)
        self._view: View | None = None
        self._seen = 0

    @contextmanager
    def view(self) -> Iterator[View]:
        """The study as it is now. The storage is not locked while the view is in use."""
        with self.journal.reading() as history:
            if self._view is None or self._view.history is not history or self._seen != self.journal.position:
                self._view, self._seen = View(history, {}), self.journal.position
            yield self._view

    def is_far_behind(self) -> bool:
        """Whether a view would take a while. This waits for no other reader."""
        return bool(next(iter(self.journal.storage.read(self.id, self.journal.position + _MANY_EVENTS)), None))

    @property
    def version(self) -> str:
        return f"{self.id}.{self.journal.position}"


class Watch:
    """Models are fitted on a second copy of a study's history, so that news never waits for them."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self._followers: dict[tuple[int, bool], Follower] = {}
        self._lock = threading.Lock()

    def studies(self, quick: bool = True) -> list[Follower]:
        with self._lock:
            names = {study_id: name for name, study_id in self.storage.studies().items()}
            self._followers = {key: each for key, each in self._followers.items() if key[0] in names}
            for study_id, name in names.items():
                if (study_id, quick) not in self._followers:
                    self._followers[study_id, quick] = Follower(self.storage, study_id, name)
            return [self._followers[study_id, quick] for study_id in names]

    def study(self, study_id: int, quick: bool = True) -> Follower:
        for follower in self.studies(quick):
            if follower.id == study_id:
                return follower
        raise StudyNotFoundError("There is no such study. It may have been deleted.")
