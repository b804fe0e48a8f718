"""Where studies are kept."""

import os
import re

from trimtab.logging import warn_ignored
from trimtab.storage.base import BlobStorage, Storage
from trimtab.storage.memory import InMemoryStorage
from trimtab.storage.sqlite import SQLiteStorage

__all__ = ["BlobStorage", "InMemoryStorage", "SQLiteStorage", "Storage", "StorageLike", "open_storage"]

StorageLike = Storage | str | os.PathLike[str] | None


def open_storage(storage: StorageLike) -> Storage:
    """None means memory; a path or ``sqlite:///path`` means that file; ``postgresql://...`` means that server."""
    if storage is None or storage in (":memory:", "sqlite://", "sqlite:///:memory:"):
        return InMemoryStorage()
    if isinstance(storage, str) and (url := re.fullmatch(r"([a-zA-Z][\w+.-]+)://(.*)", storage, re.DOTALL)):
        scheme, rest = url.groups()
        # The URL itself is never shown: it may hold a password.
        if scheme.partition("+")[0] in ("postgresql", "postgres"):  # SQLAlchemy's URLs name a driver after a +
            from trimtab.storage.postgresql import PostgreSQLStorage

            return PostgreSQLStorage(storage)
        if scheme not in ("sqlite", "sqlite+pysqlite"):
            raise ValueError(
                f"Storage URLs of the kind {scheme}:// are not supported. Give the path of a file, or postgresql://"
            )
        path, _, query = rest.partition("?")
        options = {option.partition("=")[0] for option in query.split("&") if option}
        if not path.startswith("/") or not options <= {"timeout", "check_same_thread"}:
            raise ValueError("An SQLite URL is sqlite:/// and then a path, without options: sqlite:///runs.db")
        for option in options:
            warn_ignored("SQLiteStorage", option, "threads and programs always wait for their turn")
        return SQLiteStorage(path[1:])
    if storage == "":
        raise ValueError("storage is empty. Give a path or a URL, or None to keep the study in memory")
    if isinstance(storage, str | os.PathLike):
        if re.search(r"\bpostgres(ql)?(\+\w+)?:/|(^|\s)(password|dbname)=", str(storage)):
            raise ValueError("This is no file name. Give PostgreSQL as a string: postgresql://user@host/database")
        return SQLiteStorage(storage)
    if not isinstance(storage, Storage):
        raise TypeError(f"storage must be None, a path or a URL, not {type(storage).__name__}")
    return storage
