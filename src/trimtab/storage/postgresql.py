"""Studies on a PostgreSQL server, for programs on several machines."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any
from urllib.parse import quote

from trimtab.exceptions import StorageError, needing
from trimtab.logging import logger
from trimtab.storage.tables import FORMAT_VERSION, Database, Result, TableStorage

with needing("PostgreSQL storage", "psycopg", "psycopg[binary]"):
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

_PATIENCE_SECONDS = 600
_FIRST_PATIENCE_SECONDS = 10
_LOCKS = int.from_bytes(b"TTAB")
_SCHEMA = (
    "CREATE TABLE trimtab_format (version integer NOT NULL)",
    f"INSERT INTO trimtab_format VALUES ({FORMAT_VERSION})",
    "CREATE TABLE trimtab_studies (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text NOT NULL UNIQUE)",
    "CREATE TABLE trimtab_events (study bigint NOT NULL, position bigint NOT NULL, event text NOT NULL,"
    " PRIMARY KEY (study, position))",
    "CREATE TABLE trimtab_leases (run text PRIMARY KEY, study bigint NOT NULL, holder text NOT NULL,"
    " seen double precision NOT NULL)",
)
# Both ends notice within half a minute that the other machine is gone, and so let go of its locks.
_CLIENT_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "application_name": "trimtab",
    "client_encoding": "utf8",
}
_SESSION_SETTINGS = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;"
    "SET tcp_user_timeout = 30000;"
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
_PASSING = re.compile("starting up|shutting down|recovery mode|not yet accepting|too many|connection slots")

# Closing a connection in a forked child would end its parent's session, so it is kept here.
_inherited: list[psycopg.Connection] = []


class _Queries:
    """A connection that takes ``?`` for a parameter."""

    def __init__(self, connection: psycopg.Connection) -> None:
        self._connection = connection

    def execute(self, query: str, parameters: Sequence[Any] = (), /) -> Any:
        return self._connection.execute(query.replace("?", "%s"), parameters)

    def executemany(self, query: str, rows: Iterable[Sequence[Any]], /) -> None:
        self._connection.cursor().executemany(query.replace("?", "%s"), rows)


class PostgreSQLStorage(TableStorage):
    """The tables are made, in the default schema, when the first study is.

    A lost connection is made again, for up to ten minutes. The password is left out of messages and
    pickles, so an unpickled storage takes it from ``PGPASSWORD`` or ``~/.pgpass``.
    """

    _NOW = "extract(epoch FROM clock_timestamp())"
    # A holder that cannot renew, as a C extension has the GIL, still has its session and so its lock.
    # And none can renew while the server is down.
    _AGE = (
        "CASE WHEN EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2"
        f" AND classid = {_LOCKS} AND objid = hashtext(run)::oid) THEN 0"
        f" ELSE {_NOW} - greatest(seen, extract(epoch FROM pg_postmaster_start_time())) END"
    )
    _FOR_UPDATE = " FOR UPDATE"

    def __init__(self, url: str) -> None:
        self._set_up(_parse(url))

    def _set_up(self, options: dict[str, Any]) -> None:
        self._options = options
        self._lock = threading.RLock()
        self._connection: psycopg.Connection | None = None
        self._locked_runs: set[str] = set()
        self._was_reached = False
        self._lost_at: float | None = None  # kept between calls, so that clearing up does not wait all over again
        self._pid = os.getpid()

    def __getstate__(self) -> dict[str, Any]:
        return {"options": {key: value for key, value in self._options.items() if not _is_secret(key)}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set_up(state["options"])

    def __str__(self) -> str:
        user, host, port, name = (self._options.get(key) or "" for key in ("user", "host", "port", "dbname"))
        return f"postgresql://{user}{user and '@'}{host}{port and ':'}{port}/{name}"

    def __del__(self) -> None:
        if hasattr(self, "_pid"):
            self.close()

    def close(self) -> None:
        """End the session. Another is opened when needed."""
        connection, self._connection = self._connection, None
        self._locked_runs.clear()
        if connection is not None and self._pid == os.getpid():
            connection.close()
        elif connection is not None:
            _inherited.append(connection)

    def _renew(self, db: Database, study: int, run: str) -> None:
        super()._renew(db, study, run)
        if run not in self._locked_runs:
            db.execute(f"SELECT pg_advisory_lock_shared({_LOCKS}, hashtext(?))", (run,))
            self._locked_runs.add(run)

    def _release(self, db: Database, run: str) -> None:
        super()._release(db, run)
        if run in self._locked_runs:
            self._locked_runs.remove(run)
            db.execute(f"SELECT pg_advisory_unlock_shared({_LOCKS}, hashtext(?))", (run,))

    def _has_tables(self) -> bool:
        def look(db: Database) -> bool:
            if not (is_set_up := self._is_set_up(db)) and self._has_table(db, "trial_params"):
                raise StorageError(
                    f"{self} holds Optuna's studies, and none of trimtab's. Copy one with: trimtab from-optuna SOURCE "
                    "TARGET. The target may be the same database. Or create a study there, without load_if_exists."
                )
            return is_set_up

        return self._transact(look)

    def _has_table(self, db: Database, name: str) -> bool:
        # The catalogue is queried, because a look-up by name may be answered from before another's commit.
        query = "SELECT 1 FROM pg_tables WHERE tablename = ? AND schemaname = ANY(current_schemas(false))"
        return bool(db.execute(query, (name,)).fetchone())

    def _is_set_up(self, db: Database) -> bool:
        if not self._has_table(db, "trimtab_format"):
            return False
        self._check_version(db.execute("SELECT max(version) FROM trimtab_format").fetchone()[0])
        return True

    def _transact(self, work: Callable[[Database], Result], write: bool = False, create: bool = False) -> Result:
        if self._pid != os.getpid():
            self.close()
            self._pid, self._lock = os.getpid(), threading.RLock()
        with self._lock:
            while True:
                try:
                    return self._attempt(work, write, create)
                except psycopg.Error as error:
                    cause, is_lost = self._scrubbed(error), self._connection is None or self._connection.closed
                    is_lost = is_lost and (self._was_reached or bool(_PASSING.search(cause)) or "refused" in cause)
                except BaseException:  # Ctrl-C may have come in the middle of a query
                    if self._connection and self._connection.info.transaction_status.name != "IDLE":
                        self.close()
                    raise
                # Raised out here, because the driver's error refers to the password.
                now = time.monotonic()
                patience = _PATIENCE_SECONDS if self._was_reached or _PASSING.search(cause) else _FIRST_PATIENCE_SECONDS
                if not is_lost or now - (self._lost_at or now) > patience:
                    raise StorageError(f"Cannot {'write to' if write else 'read'} {self}: {cause}")
                if self._lost_at is None:
                    logger.warning("Cannot reach %s (%s). Trying again for up to %d s.", self, cause, patience)
                self.close()
                self._lost_at = self._lost_at or now
                time.sleep(min(0.1 + (now - self._lost_at) / 4, 2.0))

    def _attempt(self, work: Callable[[Database], Result], write: bool, create: bool) -> Result:
        connection = self._connection = self._connection or self._connect()
        db = _Queries(connection)
        if not write:
            return work(db)
        with connection.transaction():
            if create:  # two sessions that create one table at once would fail
                db.execute(f"SELECT pg_advisory_xact_lock({_LOCKS})")
                for statement in () if self._is_set_up(db) else _SCHEMA:
                    db.execute(statement)
            return work(db)

    def _connect(self) -> psycopg.Connection:
        connection = psycopg.connect(autocommit=True, **{**_CLIENT_DEFAULTS, **self._options})
        # Under a stricter level, a writer would not see what was committed while it waited for its turn.
        connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        connection.execute(_SESSION_SETTINGS)
        self._was_reached, self._lost_at = True, None
        return connection

    def _scrubbed(self, error: Exception) -> str:
        text = " ".join(str(error).split())
        for key, secret in self._options.items():
            if _is_secret(key) and secret:
                text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return text


def _is_secret(option: str) -> bool:
    return any(word in option for word in ("password", "secret", "scram"))


def _parse(url: str) -> dict[str, Any]:
    """An ``@`` or ``/`` in a password would make part of it the host or the database, which messages show."""
    rest = url.partition("://")[2]
    try:
        options: dict[str, Any] = conninfo_to_dict(f"postgresql://{rest}")
        shown = "".join(options.get(key, "") for key in ("host", "dbname"))
        if "@" not in shown and re.fullmatch(r"[\d,]*", options.get("port", "")):
            return options
    except (psycopg.Error, UnicodeError):
        pass
    raise ValueError(
        "The PostgreSQL URL is not valid. Its form is postgresql://user:password@host:port/database, with "
        "characters such as @, / and % in the password percent-encoded."
    )
