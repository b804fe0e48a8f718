"""The names of studies in a storage."""

from trimtab.exceptions import StudyNotFoundError
from trimtab.space.declare import nearest_hint
from trimtab.storage import Storage


def check_study_name(name: str | None) -> None:
    if name is not None and not (isinstance(name, str) and name and name.isprintable()):
        raise ValueError(f"A study's name must be some printable text, not {name!r}")


def find_study(storage: Storage, name: str | None) -> tuple[str, int]:
    studies = storage.studies()
    if not studies:
        raise StudyNotFoundError(f"There is no study in {storage}")
    if name is None and len(studies) > 1:
        raise ValueError(f"{storage} holds several studies. Choose one with study_name=: {list(studies)}")
    name = next(iter(studies)) if name is None else name
    if name not in studies:
        raise StudyNotFoundError(f"There is no study named {name!r} in {storage}.{nearest_hint(name, studies)}")
    return name, studies[name]
