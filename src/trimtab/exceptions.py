"""The exceptions and warnings that trimtab raises."""

import contextlib
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import NoReturn

__all__ = [
    "CLIUsageError",
    "DuplicatedStudyError",
    "ExperimentalWarning",
    "OptunaError",
    "StorageError",
    "StorageInternalError",
    "StudyNotFoundError",
    "TrialPruned",
    "TrimtabError",
    "TrimtabWarning",
    "UpdateFinishedTrialError",
    "WorkerError",
]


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


class UpdateFinishedTrialError(TrimtabError, ValueError, RuntimeError):
    """A trial that is not running cannot be changed."""


class WorkerError(TrimtabError):
    """Something could not be passed to or from a worker process."""


class TrimtabWarning(UserWarning):
    """Something was done as asked, but is probably not what was meant."""


class ExperimentalWarning(Warning):
    """Never issued. Scripts written for Optuna name it in warning filters."""


# The nearest to Optuna's other exceptions.
OptunaError = CLIUsageError = TrimtabError
StorageInternalError = StorageError


def left_out(module: str, advice: Mapping[str, str]) -> Callable[[str], NoReturn]:
    """A module's ``__getattr__``, which says what to use in place of each name that only Optuna has.

    That is an ImportError, since ``from module import name`` would drop the message of an AttributeError.
    """

    def refuse(name: str) -> NoReturn:
        if name in advice:
            raise ImportError(f"{module} has no {name}. {advice[name]}", name=module)
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return refuse


@contextlib.contextmanager
def needing(feature: str, library: str, requirement: str) -> Iterator[None]:
    """Goes around the import of an optional library, so that its absence gives the command that installs it."""
    try:
        yield
    except ImportError as error:
        message = f"{feature} needs {library}. Install it with: pip install {shlex.quote(requirement)}"
        raise ModuleNotFoundError(message, name=error.name) from error
