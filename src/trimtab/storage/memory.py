"""Studies that last as long as the process."""

import copy
import threading
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from trimtab.history import Event
from trimtab.storage.base import Compose, name_taken, study_deleted
from trimtab.storage.leases import Lease, this_process


class InMemoryStorage:
    """Keeps events as they are, so an attribute may be any object that can be copied."""

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._logs: list[list[Event] | None] = []
        self._blobs: dict[int, dict[str, bytes]] = {}
        self._runs: dict[str, int] = {}
        self._lock = threading.RLock()

    def __getstate__(self) -> dict[str, Any]:
        return {"_ids": self._ids, "_logs": self._logs, "_blobs": self._blobs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_blobs": {}} | state, _runs={}, _lock=threading.RLock())

    def __str__(self) -> str:
        return "memory"

    def _log(self, study: int) -> list[Event]:
        log = self._logs[study]
        if log is None:
            raise study_deleted()
        return log

    def create(self, name: str, events: Iterable[Event]) -> int:
        with self._lock:
            if name in self._ids:
                raise name_taken(name)
            self._logs.append(list(events))
            self._ids[name] = len(self._logs) - 1
            return self._ids[name]

    def studies(self) -> dict[str, int]:
        return dict(self._ids)

    def read(self, study: int, after: int) -> Iterator[list[Event]]:
        yield self._log(study)[after:]

    def append(self, study: int, after: int, compose: Compose) -> list[Event]:
        with self._lock:
            log = self._log(study)
            events = compose(log[after:])
            log += events
            return events

    def delete(self, study: int) -> None:
        with self._lock:
            self._ids = {name: other for name, other in self._ids.items() if other != study}
            self._logs[study] = None
            self._blobs.pop(study, None)

    def put_blob(self, study: int, key: str, data: bytes) -> None:
        with self._lock:
            self._log(study)
            self._blobs.setdefault(study, {})[key] = data

    def get_blob(self, study: int, key: str) -> bytes | None:
        return self._blobs.get(study, {}).get(key)

    def delete_blobs(self, study: int, keys: Collection[str]) -> None:
        for key in keys:
            self._blobs.get(study, {}).pop(key, None)

    def blob_keys(self, study: int) -> set[str]:
        return set(self._blobs.get(study, ()))

    def storable(self, value: Any) -> Any:
        return copy.deepcopy(value)

    def renew(self, study: int, run: str) -> float | None:
        self._runs[run] = study
        return None

    def release(self, study: int, run: str) -> None:
        self._runs.pop(run, None)

    def leases(self, study: int) -> dict[str, Lease]:
        return {run: Lease(this_process(), 0.0) for run, own in dict(self._runs).items() if own == study}
