"""The exceptions and warnings that trimtab raises."""


class TrimtabError(Exception):
    """Base of trimtab's own exceptions."""


class TrialPruned(TrimtabError):
    """Raise this in an objective to end its trial early, without a final result."""


class DuplicatedStudyError(TrimtabError):
    """The storage already holds a study of that name."""


class StudyNotFoundError(TrimtabError, KeyError):
    """The storage holds no such study."""

    __str__ = Exception.__str__  # KeyError would show the message in quotes


class StorageError(TrimtabError):
    """A storage cannot be opened, read or written."""


class WorkerError(TrimtabError):
    """Something could not be passed to or from a worker process."""


class TrimtabWarning(UserWarning):
    """Something was done as asked, but is probably not what was meant."""
