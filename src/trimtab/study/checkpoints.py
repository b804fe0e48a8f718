"""Keeps the blobs in a storage in step with the checkpoints that a history needs."""

import contextlib
import secrets

from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.history.history import Checkpoint
from trimtab.study.journal import Journal


class Checkpoints:
    """A blob is written before the event that names it, and deleted after the event that frees it.

    So a kill can only leave a blob too many, which the next run sweeps away.
    """

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._known: set[str] = set()

    def put(self, number: int, data: bytes) -> str:
        key = f"{number}-{secrets.token_hex(6)}"
        self._journal.storage.put_blob(self._journal.study_id, key, data)
        return key

    def get(self, checkpoint: Checkpoint) -> bytes:
        data = self._journal.storage.get_blob(self._journal.study_id, checkpoint.key)
        if data is None:
            raise StorageError(f"The checkpoint of step {checkpoint.step} is missing from {self._journal.storage}")
        return data

    def tidy(self) -> None:
        """Deletes what was needed when last looked at, and no longer is."""
        history = self._journal.history
        if not (self._known or history.checkpoints or history.last_saved):
            return
        with self._journal.lock:
            needed = self._journal.history.checkpoint_keys()
            freed, self._known = self._known - needed, needed
        if freed:
            with contextlib.suppress(StorageError, StudyNotFoundError):  # left for the next sweep
                self._journal.storage.delete_blobs(self._journal.study_id, freed)

    def sweep(self) -> None:
        """Deletes all that nothing needs, but what a running trial may be about to name."""
        stored = self._journal.storage.blob_keys(self._journal.study_id)
        with self._journal.lock:
            running = self._journal.read().running
            self._known |= {key for key in stored if int(key.partition("-")[0]) not in running}
        self.tidy()
