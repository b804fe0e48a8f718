"""Keeps the blobs in a storage in step with the checkpoints that a history needs."""

import contextlib
import secrets
from collections.abc import Collection
from functools import cached_property

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.history.columns import Checkpoint
from trimtab.storage import BlobStorage
from trimtab.study.journal import Journal


class Checkpoints:
    """A blob is written before the event that names it, and deleted after the event that frees it.

    So a kill can only leave a blob too many, which the next run sweeps away.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._known: set[str] = set()
        self._position = 0

    @cached_property
    def _blobs(self) -> BlobStorage | None:
        storage = self._journal.storage
        return storage if isinstance(storage, BlobStorage) else None

    def _required_blobs(self) -> BlobStorage:
        if self._blobs is None:
            raise StorageError(
                f"{type(self._journal.storage).__name__} cannot keep checkpoints. It needs the methods of "
                "trimtab.storage.BlobStorage: put_blob, get_blob, delete_blobs and blob_keys."
            )
        return self._blobs

    def _stored_keys(self) -> set[str]:
        return set() if self._blobs is None else self._blobs.blob_keys(self._journal.study_id)

    def put(self, number: int, data: bytes) -> str:
        key, blobs = f"{number}-{secrets.token_hex(6)}", self._required_blobs()
        try:
            blobs.put_blob(self._journal.study_id, key, data)
        except BaseException:  # its first parts may have filled the disk, and the trial's end is yet to be written
            self._delete([key])
            raise
        return key

    def get(self, checkpoint: Checkpoint) -> bytes:
        data = self._required_blobs().get_blob(self._journal.study_id, checkpoint.key)
        if data is None:
            raise StorageError(f"The checkpoint of step {checkpoint.step} is missing from {self._journal.storage}")
        return data

    def copy_from(self, source: "Checkpoints") -> None:
        """For a study whose log was copied from that one's."""
        for key in self._journal.read().checkpoint_keys() if source._stored_keys() else ():
            if (data := source._required_blobs().get_blob(source._journal.study_id, key)) is None:
                raise StorageError(
                    "The study replaced a checkpoint while it was being copied. Copy it when it is at rest"
                )
            self._required_blobs().put_blob(self._journal.study_id, key, data)

    def tidy(self) -> None:
        """Deletes what was needed when last looked at, and no longer is."""
        journal = self._journal
        if not (self._known or journal.history.last_saved):
            return
        with journal.lock:
            if journal.position < self._position:  # after Ctrl-C the log is read anew, and is not all there yet
                return
            needed, self._position = journal.history.checkpoint_keys(), journal.position
            freed, self._known = self._known - needed, needed
        self._delete(freed)

    def sweep(self) -> None:
        """Deletes all that nothing needs, but what a running trial may be about to name."""
        stored = self._stored_keys()
        with self._journal.lock:
            running = self._journal.read().running
            self._known |= {key for key in stored if int(key.partition("-")[0]) not in running}
            self._position = self._journal.position
        self.tidy()

    def _delete(self, keys: Collection[str]) -> None:
        if keys and self._blobs is not None:
            with contextlib.suppress(StorageError, StudyNotFoundError):  # left for the next sweep
                self._blobs.delete_blobs(self._journal.study_id, keys)
