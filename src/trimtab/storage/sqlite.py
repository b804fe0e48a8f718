"""Studies in one SQLite file."""

import contextlib
import os
import shlex
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.logging import logger
from trimtab.storage.leases import EXPIRY_SECONDS, RENEW_SECONDS, Lease, this_process
from trimtab.storage.tables import FORMAT_VERSION, Database, Result, TableStorage

_APPLICATION_ID = int.from_bytes(b"TTAB")
_PATIENCE_SECONDS = 600
_OPTUNA_JOURNAL = b'{"op_code"'
_NO_STUDY = 0
_SCHEMA = (
    "CREATE TABLE trimtab_studies (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE trimtab_events (study INTEGER NOT NULL, position INTEGER NOT NULL, event TEXT NOT NULL,"
    " PRIMARY KEY (study, position)) WITHOUT ROWID",
    "CREATE TABLE trimtab_leases (run TEXT PRIMARY KEY, study INTEGER NOT NULL, holder TEXT NOT NULL,"
    " seen REAL NOT NULL) WITHOUT ROWID",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_SETTINGS = (
    # A commit clears the journal's header and syncs it, which is cheaper than deleting the file durably.
    "PRAGMA journal_mode = PERSIST",
    "PRAGMA journal_size_limit = 1000000",
    "PRAGMA synchronous = FULL",
    "PRAGMA fullfsync = ON",
    "PRAGMA secure_delete = FAST",  # some builds would write each old checkpoint twice more
)

# Closing a connection in a forked child could undo its parent's transaction, so it is kept here.
_inherited: list[sqlite3.Connection] = []


class SQLiteStorage(TableStorage):
    """A file that several programs on one machine can share. It is made when the first study is.

    It uses the rollback journal: write-ahead logging fails on network disks, and can corrupt a file that
    several processes write under many of the SQLite versions that Python ships with.
    """

    _NOW = "((julianday('now') - 2440587.5) * 86400)"
    _AGE = f"{_NOW} - seen"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._has_written = False
        self._runs: set[str] = set()
        self._announced = -RENEW_SECONDS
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
        if connection is None:
            return
        if self._pid != os.getpid():
            _inherited.append(connection)
            return
        if self._has_written and self.path.exists():
            with contextlib.suppress(sqlite3.Error):  # removes the empty journal, unless it is in use
                connection.execute("PRAGMA journal_mode = DELETE")
        connection.close()

    def renew(self, study: int, run: str) -> float | None:
        self._wait_for_other_hosts()
        seconds = super().renew(study, run)
        self._runs.add(run)
        return seconds

    def release(self, study: int, run: str) -> None:
        try:
            super().release(study, run)
        finally:
            self._runs.discard(run)

    def _release(self, db: Database, run: str) -> None:
        super()._release(db, run)
        super()._release(db, _host_mark())

    def _has_tables(self) -> bool:
        return self.path.exists() and self._transact(self._is_set_up)

    def _has_table(self, db: Database, name: str) -> bool:
        return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)).fetchone())

    def _transact(self, work: Callable[[Database], Result], write: bool = False, create: bool = False) -> Result:
        if self._pid != os.getpid():
            self.close()
            self._pid, self._lock, self._runs = os.getpid(), threading.RLock(), set()
        # A run shows that its host is live by its lease. Any other writer leaves a mark now and then.
        announce = write and not self._runs and time.monotonic() - self._announced >= RENEW_SECONDS
        if announce:
            self._wait_for_other_hosts()
        with self._lock:
            try:
                db = self._connection = self._connection or self._connect(create)
                if db.in_transaction:  # a sampler that reads its study while a trial is being planned
                    return work(db)
                try:
                    _patiently(db, "BEGIN IMMEDIATE" if write else "BEGIN")
                    if not write:
                        _patiently(db, "PRAGMA user_version")  # the first read is what takes the lock
                    if create and not self._is_set_up(db):
                        for statement in _SCHEMA:
                            db.execute(statement)
                    result = work(db)
                    if announce:
                        self._renew(db, _NO_STUDY, _host_mark())
                    _patiently(db, "COMMIT")
                finally:
                    db.rollback()
            except sqlite3.Error as error:
                raise StorageError(f"Cannot {'write to' if write else 'read'} {self}: {self._cause(error)}") from error
            self._has_written |= write
            self._announced = time.monotonic() if announce else self._announced
            return result

    def _cause(self, error: sqlite3.Error) -> str:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_CORRUPT"):
            return f"the file is damaged ({error})"
        if self._connection is not None and not self.path.exists():
            return f"the file was moved or deleted while it was in use ({error})"
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
            with contextlib.suppress(OSError):
                free = shutil.disk_usage(self.path.parent).free / 1e6
                return (
                    f"{error}. The disk may be full ({free:,.1f} MB are free), or a quota or a permission may be "
                    "in the way. Whatever was stored before is safe"
                )
        return str(error)

    def _wait_for_other_hosts(self) -> None:
        """Network disks often break SQLite's locks. A host that was writing a moment ago is watched until it
        either writes again, or has been silent for long enough to be dead. Clocks need not agree for that.
        """
        first = self._other_hosts()
        if not first:
            return
        host = next(iter(first.values()))[0].holder.host
        logger.warning("%s was just written from the host %r. Waiting to see whether it is still at work.", self, host)
        deadline = time.monotonic() + EXPIRY_SECONDS
        while time.monotonic() < deadline and (others := self._other_hosts()):
            for run, (lease, seen) in others.items():
                if run not in first or seen != first[run][1]:
                    raise StorageError(
                        f"{self} is in use on the host {lease.holder.host!r}, and two hosts cannot write to one "
                        "SQLite file safely. Use PostgreSQL (storage='postgresql://...') for programs on several "
                        "machines, or run one program with Dask (backend=client)."
                    )
            time.sleep(0.2)
        forget = "DELETE FROM trimtab_leases WHERE run = ?"
        self._announced = time.monotonic()
        self._transact(lambda db: db.executemany(forget, [(run,) for run in first]), write=True)

    def _other_hosts(self) -> dict[str, tuple[Lease, float]]:
        """Their recent leases, each with the time at which it was renewed."""

        def work(db: Database) -> dict[str, tuple[Lease, float]]:
            if not self._is_set_up(db):
                return {}
            seen = dict(db.execute("SELECT run, seen FROM trimtab_leases").fetchall())
            here = this_process().machine
            leases = self._leases(db).items()
            return {
                run: (lease, seen[run]) for run, lease in leases if lease.holder.machine != here and lease.is_live()
            }

        return self._transact(work) if self.path.exists() else {}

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
        for setting in _SETTINGS:
            _patiently(db, setting)
        return db

    def _refuse_foreign_file(self) -> None:
        """Looks without locking, since a normal open could recover or checkpoint another program's file."""
        try:
            with contextlib.closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as db:
                db.execute("PRAGMA writable_schema = ON")  # or a commit in progress would look like damage
                pages = db.execute("PRAGMA page_count").fetchone()[0]
                application, version = _marks(db)
                if pages and application != _APPLICATION_ID:
                    is_optunas = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'trial_params'").fetchone()
                    raise self._optunas(f"sqlite:///{self}") if is_optunas else self._not_ours()
                self._check_version(version)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname == "SQLITE_NOTADB":
                with self.path.open("rb") as file:
                    is_journal = file.read(len(_OPTUNA_JOURNAL)) == _OPTUNA_JOURNAL
                raise (self._optunas(str(self)) if is_journal else self._not_ours()) from None
            # Anything else may be a commit in progress. The normal open will tell.

    def _is_set_up(self, db: Database) -> bool:
        application, version = _marks(db)
        if application == _APPLICATION_ID:
            self._check_version(version)
            return True
        if self.path.stat().st_size > 0:
            raise self._not_ours()
        return False

    def _optunas(self, source: str) -> StorageError:
        target = self.path.with_name(f"{self.path.stem}-trimtab.db")
        return StorageError(
            f"{self} holds Optuna's studies. It was left untouched. Copy one with:\n"
            f"    {shlex.join(['trimtab', 'from-optuna', source, str(target)])}"
        )

    def _not_ours(self) -> StorageError:
        return StorageError(f"{self} is not a trimtab study file. It was left untouched; choose another path.")


def _host_mark() -> str:
    return "host " + " ".join(this_process().machine)


def _marks(db: Database) -> tuple[int, int]:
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
