"""What a study needs from the place that keeps its events."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, Protocol, runtime_checkable

from trimtab.exceptions import DuplicatedStudyError, StorageError, StudyNotFoundError
from trimtab.history import Event
from trimtab.storage.leases import Lease

Compose = Callable[[list[Event]], list[Event]]


@runtime_checkable
class Storage(Protocol):
    """Append-only logs, one a study. A study's id is never used again, even for the same name."""

    def create(self, name: str, events: Iterable[Event]) -> int:
        """Start a log with these events, all or nothing, and return its id."""

    def studies(self) -> dict[str, int]:
        """The id of each study by name, oldest first."""

    def read(self, study: int, after: int) -> Iterator[list[Event]]:
        """The events that follow the first `after`, in pages. Never writes."""

    def append(self, study: int, after: int, compose: Compose) -> list[Event]:
        """Call `compose` with the events that follow the first `after`, and append what it returns.

        Nobody else writes in between. The new events are durable when this returns them; if it raises,
        none of them is kept. After a lost connection `compose` may be called again, with any newer events.
        """

    def delete(self, study: int) -> None:
        """Remove a study, with its events and any blobs."""

    def storable(self, value: Any) -> Any:
        """A copy of a user's value, as it will read back. Raises TypeError if it cannot be kept."""

    def renew(self, study: int, run: str) -> float | None:
        """Note that this process is at work on a run. Returns the seconds until that is due again, if ever."""

    def release(self, study: int, run: str) -> None:
        """Forget a run's lease."""

    def leases(self, study: int) -> dict[str, Lease]:
        """The lease of each run that has not released it."""


@runtime_checkable
class BlobStorage(Protocol):
    """What a storage needs as well, if trials are to save checkpoints in it."""

    def put_blob(self, study: int, key: str, data: bytes) -> None:
        """Keep data under a new key. It is whole and durable when this returns; until then nothing may refer to it."""

    def get_blob(self, study: int, key: str) -> bytes | None:
        """None if there is none."""

    def delete_blobs(self, study: int, keys: Collection[str]) -> None:
        """Keys that are not there are passed over."""

    def blob_keys(self, study: int) -> set[str]:
        """Also those of blobs that were never finished."""


def name_taken(name: str) -> DuplicatedStudyError:
    return DuplicatedStudyError(
        f"A study named {name!r} already exists. Pass load_if_exists=True to go on with it, or choose another name."
    )


def study_deleted() -> StudyNotFoundError:
    return StudyNotFoundError("This study has been deleted from its storage")


def damaged(storage: object, detail: object) -> StorageError:
    return StorageError(
        f"{storage} is damaged, or from a newer version of trimtab ({detail!r}). It was left untouched."
    )
