"""Studies in one SQLite file."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.history import Event
from trimtab.history.events import decode, encode, to_json
from trimtab.storage.base import Compose, name_taken, study_deleted

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"TTAB")
_PAGE = 5000
_PATIENCE_SECONDS = 600
_SCHEMA = (
    "CREATE TABLE studies (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE events (study INTEGER NOT NULL, position INTEGER NOT NULL, event TEXT NOT NULL,"
    " PRIMARY KEY (study, position)) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

# Closing a connection in a forked child could undo its parent's transaction, so it is kept here.
_inherited: list[sqlite3.Connection] = []


class SQLiteStorage:
    """A file that several programs on one machine can share. It is made when the first study is.

    It uses the rollback journal: write-ahead logging fails on network disks, and can corrupt a file that
    several processes write under many of the SQLite versions that Python ships with.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._pid = os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return SQLiteStorage, (self.path,)

    def __str__(self) -> str:
        return str(self.path)

    def __del__(self) -> None:
        if hasattr(self, "_pid"):
            self.close()

    def close(self) -> None:
        """Let go of the file. It is opened again when needed."""
        connection, self._connection = self._connection, None
        if connection is not None and self._pid == os.getpid():
            connection.close()
        elif connection is not None:
            _inherited.append(connection)

    def create(self, name: str, events: Iterable[Event]) -> int:
        with self._transaction(write=True, create=True) as db:
            if not self._has_schema(db):
                for statement in _SCHEMA:
                    db.execute(statement)
            if db.execute("SELECT 1 FROM studies WHERE name = ?", (name,)).fetchone():
                raise name_taken(name)
            study = db.execute("INSERT INTO studies (name) VALUES (?)", (name,)).lastrowid
            assert study is not None
            self._insert(db, study, 0, events)
            return study

    def studies(self) -> dict[str, int]:
        if not self.path.exists():
            return {}
        with self._transaction() as db:
            return dict(db.execute("SELECT name, id FROM studies ORDER BY id")) if self._has_schema(db) else {}

    def read(self, study: int, after: int) -> Iterator[list[Event]]:
        while True:
            with self._transaction() as db:  # one for each page, so that writers never wait long
                texts = self._select(db, study, after, _PAGE)
            yield self._decode(texts)
            if len(texts) < _PAGE:
                return
            after += _PAGE

    def append(self, study: int, after: int, compose: Compose) -> list[Event]:
        with self._transaction(write=True) as db:
            news = self._decode(self._select(db, study, after, -1))
            events = compose(news)
            self._insert(db, study, after + len(news), events)
            return events

    def delete(self, study: int) -> None:
        with self._transaction(write=True) as db:
            db.execute("DELETE FROM events WHERE study = ?", (study,))
            db.execute("DELETE FROM studies WHERE id = ?", (study,))

    def storable(self, value: Any) -> Any:
        return json.loads(to_json(value))

    def _select(self, db: sqlite3.Connection, study: int, after: int, limit: int) -> list[str]:
        query = "SELECT event FROM events WHERE study = ? AND position >= ? ORDER BY position LIMIT ?"
        texts = [text for (text,) in db.execute(query, (study, after, limit))]
        if not texts and not db.execute("SELECT 1 FROM studies WHERE id = ?", (study,)).fetchone():
            raise study_deleted()
        return texts

    def _insert(self, db: sqlite3.Connection, study: int, first: int, events: Iterable[Event]) -> None:
        rows = ((study, position, encode(event)) for position, event in enumerate(events, first))
        db.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)

    def _decode(self, texts: list[str]) -> list[Event]:
        try:
            return decode(texts) if texts else []
        except (ValueError, LookupError, TypeError) as error:
            raise StorageError(f"{self} holds an event that is damaged or from a newer trimtab: {error!r}") from error

    @contextmanager
    def _transaction(self, write: bool = False, create: bool = False) -> Iterator[sqlite3.Connection]:
        if self._pid != os.getpid():
            self.close()
            self._pid, self._lock = os.getpid(), threading.RLock()
        with self._lock:
            try:
                db = self._connection = self._connection or self._connect(create)
                if db.in_transaction:  # a sampler that reads its study while a trial is being planned
                    yield db
                    return
                try:
                    _patiently(db, "BEGIN IMMEDIATE" if write else "BEGIN")
                    if not write:
                        _patiently(db, "PRAGMA user_version")  # the first read is what takes the lock
                    yield db
                    _patiently(db, "COMMIT")
                finally:
                    db.rollback()
            except sqlite3.Error as error:
                raise StorageError(f"Cannot {'write to' if write else 'read'} {self}: {error}") from error

    def _connect(self, create: bool) -> sqlite3.Connection:
        if self.path.is_dir():
            raise StorageError(f"{self} is a folder. A storage is a file, such as {self.path / 'runs.db'}")
        if self.path.exists():
            self._refuse_foreign_file()
        elif not create:
            raise StudyNotFoundError(f"{self} does not exist")
        elif not self.path.parent.is_dir():
            raise StorageError(f"Cannot create {self}: the folder {self.path.parent} does not exist")
        db = sqlite3.connect(self.path, timeout=0.2, isolation_level=None, check_same_thread=False)
        # Deleting the journal is what commits, and only EXTRA syncs that.
        _patiently(db, "PRAGMA synchronous = EXTRA")
        _patiently(db, "PRAGMA fullfsync = ON")
        return db

    def _refuse_foreign_file(self) -> None:
        """Looks without locking, since a normal open could recover or checkpoint another program's file."""
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as db:
                pages = db.execute("PRAGMA page_count").fetchone()[0]
                application, version = _marks(db)
                if pages and application != _APPLICATION_ID:
                    raise self._not_ours()
                self._check_version(version)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname == "SQLITE_NOTADB":
                raise self._not_ours() from None
            # Anything else may be a commit in progress. The normal open will tell.

    def _has_schema(self, db: sqlite3.Connection) -> bool:
        application, version = _marks(db)
        if application == _APPLICATION_ID:
            self._check_version(version)
            return True
        if self.path.stat().st_size > 0:
            raise self._not_ours()
        return False

    def _check_version(self, version: int) -> None:
        if version > FORMAT_VERSION:
            raise StorageError(
                f"{self} was written by a newer version of trimtab (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade trimtab to open it. The file was left untouched."
            )

    def _not_ours(self) -> StorageError:
        return StorageError(f"{self} is not a trimtab study file. It was left untouched; choose another path.")


def _marks(db: sqlite3.Connection) -> tuple[int, int]:
    return db.execute("PRAGMA application_id").fetchone()[0], db.execute("PRAGMA user_version").fetchone()[0]


def _patiently(db: sqlite3.Connection, statement: str) -> None:
    """Waits for a lock in short spells, because SQLite's own wait is deaf to Ctrl-C."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            db.execute(statement)
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
