"""Where Optuna keeps its journal storage, which trimtab leaves out."""

from trimtab.exceptions import left_out

_NAMES = (
    "BaseJournalBackend BaseJournalLogStorage JournalFileBackend JournalFileOpenLock JournalFileStorage "
    "JournalFileSymlinkLock JournalRedisBackend JournalRedisStorage JournalStorage"
)
ADVICE = dict.fromkeys(
    _NAMES.split(),
    "Use an SQLite file, storage='runs.db', which many programs on one machine can share, or "
    "storage='postgresql://...' for several machines.",
)

__getattr__ = left_out(__name__, ADVICE)
