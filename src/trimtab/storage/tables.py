"""The tables that SQLite and PostgreSQL have in common, and the queries on them."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Protocol, TypeVar

from trimtab.exceptions import StorageError
from trimtab.history import Event
from trimtab.history.events import decode, encode, to_json
from trimtab.storage.base import Compose, damaged, name_taken, study_deleted
from trimtab.storage.leases import RENEW_SECONDS, Holder, Lease, this_process

FORMAT_VERSION = 1
_PAGE = 5000
_PART_BYTES = 16_000_000
# Made when first needed. SQLite takes these type names too.
_BLOBS = (
    "CREATE TABLE trimtab_blobs (study bigint NOT NULL, name text NOT NULL, start bigint NOT NULL,"
    " size bigint NOT NULL, data bytea NOT NULL, PRIMARY KEY (study, name, start))"
)

Result = TypeVar("Result")


class Database(Protocol):
    """A connection inside a transaction. Queries mark their parameters with ``?``."""

    def execute(self, query: str, parameters: Sequence[Any] = ..., /) -> Any: ...

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> Any: ...


class TableStorage(ABC):
    """A transaction is run again if its connection was lost, so each must allow for having been committed."""

    _NOW: str
    """SQL for the time in seconds since 1970."""
    _AGE: str
    """SQL for the seconds since a lease's holder last showed life."""
    _FOR_UPDATE = ""

    @abstractmethod
    def _transact(self, work: Callable[[Database], Result], write: bool = False, create: bool = False) -> Result:
        """Does the work all or not at all. With `create`, first makes the tables if there are none."""

    @abstractmethod
    def _has_tables(self) -> bool:
        """Raises StorageError if they are another program's, or of a newer format."""

    @abstractmethod
    def _has_table(self, db: Database, name: str) -> bool: ...

    def create(self, name: str, events: Iterable[Event]) -> int:
        texts, made = list(map(encode, events)), None

        def work(db: Database) -> int:
            nonlocal made
            if found := db.execute("SELECT id FROM trimtab_studies WHERE name = ?", (name,)).fetchone():
                if found[0] != made:
                    raise name_taken(name)
                return found[0]
            db.execute("INSERT INTO trimtab_studies (name) VALUES (?)", (name,))
            (made,) = db.execute("SELECT id FROM trimtab_studies WHERE name = ?", (name,)).fetchone()
            self._insert(db, made, 0, texts)
            return made

        return self._transact(work, write=True, create=True)

    def studies(self) -> dict[str, int]:
        if not self._has_tables():
            return {}
        return self._transact(
            lambda db: dict(db.execute("SELECT name, id FROM trimtab_studies ORDER BY id").fetchall())
        )

    def read(self, study: int, after: int) -> Iterator[list[Event]]:
        def page(after: int, db: Database) -> list[str]:
            texts = self._select(db, study, after, _PAGE)
            if not texts:
                self._require(db, study)
            return texts

        while True:
            texts = self._transact(partial(page, after))  # one for each page, so that writers never wait long
            yield self._decode(texts)
            if len(texts) < _PAGE:
                return
            after += _PAGE

    def append(self, study: int, after: int, compose: Compose) -> list[Event]:
        events: list[Event] = []
        sent: list[str] = []

        def work(db: Database) -> list[Event]:
            nonlocal after, events, sent
            self._require(db, study, self._FOR_UPDATE)
            news = self._select(db, study, after, 2**62)
            if sent and news[: len(sent)] == sent:  # the commit went through, and only its answer was lost
                return events
            after += len(news)
            events = compose(self._decode(news))
            sent = list(map(encode, events))
            self._insert(db, study, after, sent)
            return events

        return self._transact(work, write=True)

    def delete(self, study: int) -> None:
        def work(db: Database) -> None:
            db.execute("DELETE FROM trimtab_studies WHERE id = ?", (study,))
            db.execute("DELETE FROM trimtab_events WHERE study = ?", (study,))
            db.execute("DELETE FROM trimtab_leases WHERE study = ?", (study,))
            if self._has_table(db, "trimtab_blobs"):
                db.execute("DELETE FROM trimtab_blobs WHERE study = ?", (study,))

        self._transact(work, write=True)

    def put_blob(self, study: int, key: str, data: bytes) -> None:
        def part(start: int, db: Database) -> None:
            self._require(db, study)
            if not self._has_table(db, "trimtab_blobs"):
                db.execute(_BLOBS)
            row = study, key, start, len(data), data[start : start + _PART_BYTES]
            db.execute("INSERT INTO trimtab_blobs VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING", row)

        is_first = not self._transact(lambda db: self._has_table(db, "trimtab_blobs"))
        for start in range(0, len(data) or 1, _PART_BYTES):  # a transaction each, so that others never wait long
            self._transact(partial(part, start), write=True, create=is_first)

    def get_blob(self, study: int, key: str) -> bytes | None:
        query = "SELECT size, data FROM trimtab_blobs WHERE study = ? AND name = ? AND start = ?"
        parts: list[bytes] = []
        start = 0
        while rows := self._blob_rows(query, (study, key, start)):
            size, part = rows[0]
            parts.append(part)
            start += len(part)
            if start >= size:
                return b"".join(parts)
        return None

    def delete_blobs(self, study: int, keys: Collection[str]) -> None:
        def work(db: Database) -> None:
            if self._has_table(db, "trimtab_blobs"):
                db.executemany("DELETE FROM trimtab_blobs WHERE study = ? AND name = ?", [(study, key) for key in keys])

        self._transact(work, write=True)

    def blob_keys(self, study: int) -> set[str]:
        return {key for (key,) in self._blob_rows("SELECT name FROM trimtab_blobs WHERE study = ?", (study,))}

    def _blob_rows(self, query: str, parameters: Sequence[Any]) -> list[Any]:
        return self._transact(
            lambda db: db.execute(query, parameters).fetchall() if self._has_table(db, "trimtab_blobs") else []
        )

    def storable(self, value: Any) -> Any:
        return json.loads(to_json(value))

    def renew(self, study: int, run: str) -> float | None:
        self._transact(lambda db: self._renew(db, study, run), write=True)
        return RENEW_SECONDS

    def release(self, study: int, run: str) -> None:
        self._transact(lambda db: self._release(db, run), write=True)

    def leases(self, study: int) -> dict[str, Lease]:
        return self._transact(lambda db: self._leases(db, "WHERE study = ?", (study,)))

    def _renew(self, db: Database, study: int, run: str) -> None:
        db.execute(
            f"INSERT INTO trimtab_leases (run, study, holder, seen) VALUES (?, ?, ?, {self._NOW}) "
            "ON CONFLICT (run) DO UPDATE SET seen = excluded.seen",
            (run, study, to_json(this_process()._asdict())),
        )

    def _release(self, db: Database, run: str) -> None:
        db.execute("DELETE FROM trimtab_leases WHERE run = ?", (run,))

    def _leases(self, db: Database, where: str = "", parameters: Sequence[Any] = ()) -> dict[str, Lease]:
        rows = db.execute(f"SELECT run, holder, {self._AGE} FROM trimtab_leases {where}", parameters).fetchall()
        try:
            return {run: Lease(Holder(**json.loads(holder)), float(age)) for run, holder, age in rows}
        except (ValueError, TypeError) as error:
            raise damaged(self, error) from error

    def _require(self, db: Database, study: int, locking: str = "") -> None:
        if not db.execute(f"SELECT 1 FROM trimtab_studies WHERE id = ?{locking}", (study,)).fetchone():
            raise study_deleted()

    def _select(self, db: Database, study: int, after: int, limit: int) -> list[str]:
        query = "SELECT position, event FROM trimtab_events WHERE study = ? AND position >= ? ORDER BY position LIMIT ?"
        rows = db.execute(query, (study, after, limit)).fetchall()
        if rows and rows[-1][0] != after + len(rows) - 1:
            raise damaged(self, "an event is missing")
        return [text for _, text in rows]

    def _insert(self, db: Database, study: int, first: int, texts: list[str]) -> None:
        if texts:
            rows = [(study, position, text) for position, text in enumerate(texts, first)]
            db.executemany("INSERT INTO trimtab_events (study, position, event) VALUES (?, ?, ?)", rows)

    def _decode(self, texts: list[str]) -> list[Event]:
        try:
            return decode(texts) if texts else []
        except (ValueError, LookupError, TypeError) as error:
            raise damaged(self, error) from error

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self} was written by a newer version of trimtab (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade trimtab to open it. It was left untouched."
            )
