"""Finds a storage that must exist, and a study in it by name."""

from collections.abc import Collection
from pathlib import Path

from trimtab.exceptions import StudyNotFoundError
from trimtab.logging import printable
from trimtab.space.declare import nearest_hint
from trimtab.storage import SQLiteStorage, Storage, StorageLike, open_storage


def check_study_name(name: str | None) -> None:
    if name is not None and not (isinstance(name, str) and name and name.isprintable()):
        raise ValueError(f"A study's name must be some printable text, not {name!r}")


def find_study(storage: Storage, name: str | None) -> tuple[str, int]:
    studies = storage.studies()
    name = chosen_name(name, studies, storage)
    return name, studies[name]


def chosen_name(name: str | None, names: Collection[str], where: object) -> str:
    """The name that was given or, without one, the only one."""
    if not names:
        raise StudyNotFoundError(f"There is no study in {where}")
    if name is None and len(names) > 1:
        raise ValueError(f"{where} holds several studies. Choose one with study_name=: {list(names)}")
    if name is not None and name not in names:
        raise StudyNotFoundError(f"There is no study named {name!r} in {where}.{nearest_hint(name, names)}")
    return next(iter(names)) if name is None else name


def existing_storage(address: StorageLike) -> Storage:
    storage = open_storage(address)
    if isinstance(storage, SQLiteStorage) and not storage.path.exists():
        raise StudyNotFoundError(f"{printable(storage)} does not exist")
    return storage


def is_kept_at(storage: Storage, path: Path) -> bool:
    """Whether writing a file there would destroy the storage."""
    own = getattr(storage, "path", None)
    return bool(own and path.exists() and path.samefile(own))
