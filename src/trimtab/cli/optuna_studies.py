"""The commands that copy a study from and to Optuna."""

import contextlib
import re
import sqlite3
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import trimtab
from trimtab.cli.opening import chosen_name, existing_study
from trimtab.cli.printing import json_text
from trimtab.exceptions import DuplicatedStudyError, StorageError, StudyNotFoundError, needing
from trimtab.study import Study


def from_optuna(arguments: Namespace) -> None:
    with _using_optuna() as optuna:
        storage = _their_storage(optuna, arguments.source, to_read=True)
        name = chosen_name(arguments.study, optuna.get_all_study_names(storage), "Optuna's storage")
        theirs = optuna.load_study(study_name=name, storage=storage)
        ours = trimtab.compat.from_optuna(theirs, storage=arguments.target, study_name=arguments.new_name)
    _tell(ours, ours.study_name, arguments)


def to_optuna(arguments: Namespace) -> None:
    ours = existing_study(arguments.source, arguments.study)
    with _using_optuna() as optuna:
        storage = _their_storage(optuna, arguments.target, to_read=False)
        theirs = trimtab.compat.to_optuna(ours, storage=storage, study_name=arguments.new_name)
    _tell(ours, theirs.study_name, arguments)


def _tell(study: Study, name: str, arguments: Namespace) -> None:
    count = len(study._journal.read())
    print(json_text({"name": name, "trials": count}) if arguments.json else f"Copied {count:,} trials to {name!r}")


@contextlib.contextmanager
def _using_optuna() -> Iterator[Any]:
    with needing("This command", "Optuna", "optuna"):
        import optuna
        from sqlalchemy.exc import SQLAlchemyError
    from trimtab.compat.translation import optuna_quietened

    try:
        with optuna_quietened():
            yield optuna
    except DuplicatedStudyError:
        raise DuplicatedStudyError("The target has a study of that name. Give the copy another, with --as") from None
    except (SQLAlchemyError, optuna.exceptions.OptunaError, RuntimeError) as error:
        raise StorageError(f"Optuna cannot use its storage: {str(error).partition(chr(10))[0]}") from None


def _their_storage(optuna: Any, address: str, to_read: bool) -> Any:
    """Left to itself, Optuna would create a missing file, and add its tables to any database."""
    from sqlalchemy import URL

    if re.match(r"(?!sqlite:///)[\w+.-]+://", address):
        return optuna.storages.RDBStorage(address, skip_table_creation=to_read)
    path = Path(address.removeprefix("sqlite:///")).expanduser().absolute()
    if to_read and not path.exists():
        raise StudyNotFoundError(f"{path} does not exist")
    if path.suffix == ".log":
        return optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(path)))
    if path.exists() and (to_read or path.stat().st_size):
        _require_their_tables(path)
    url = URL.create("sqlite", database=str(path)).render_as_string()
    return optuna.storages.RDBStorage(url, skip_table_creation=to_read)


def _require_their_tables(path: Path) -> None:
    try:
        with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
            database.execute("SELECT schema_version FROM version_info")
    except sqlite3.Error as error:
        raise StorageError(f"{path} is not a database of Optuna's ({error}). It was left untouched") from None
