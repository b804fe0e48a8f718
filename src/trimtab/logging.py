"""What trimtab says while it works. Everything goes to stderr, through the ``trimtab`` logger."""

import logging
import sys
import warnings
from logging import CRITICAL, DEBUG, ERROR, FATAL, INFO, WARN, WARNING
from types import FrameType

from trimtab.exceptions import TrimtabWarning

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "FATAL",
    "INFO",
    "WARN",
    "WARNING",
    "disable_default_handler",
    "disable_propagation",
    "enable_default_handler",
    "enable_propagation",
    "get_logger",
    "get_verbosity",
    "set_verbosity",
]


class _StderrHandler(logging.Handler):
    """Looks stderr up for each line, as notebooks replace it, and writes above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        try:
            tqdm.write(self.format(record), file=sys.stderr)
        except Exception:  # a closed pipe must not end a study
            self.handleError(record)


_handler = _StderrHandler()
_handler.setFormatter(logging.Formatter("[%(levelname).1s %(asctime)s] %(message)s", "%Y-%m-%d %H:%M:%S"))
logger = logging.getLogger("trimtab")
logger.addHandler(_handler)
logger.setLevel(logger.level or INFO)
logger.propagate = False


def get_logger(name: str = "trimtab") -> logging.Logger:
    """The standard library's logger of that name. ``"optuna"`` means ours, as in a script that has moved over."""
    return logger if name == "optuna" else logging.getLogger(name)


def get_verbosity() -> int:
    """The current level."""
    return logger.getEffectiveLevel()


def set_verbosity(verbosity: int) -> None:
    """``DEBUG`` shows every trial, ``INFO`` progress and new bests, ``WARNING`` only what went wrong."""
    logger.setLevel(verbosity)


def disable_default_handler() -> None:
    """Stop writing to stderr."""
    logger.removeHandler(_handler)


def enable_default_handler() -> None:
    """Write to stderr again."""
    logger.addHandler(_handler)


def enable_propagation() -> None:
    """Pass messages on to the root logger's handlers too."""
    logger.propagate = True


def disable_propagation() -> None:
    """Keep messages from the root logger, as is the default."""
    logger.propagate = False


def printable(text: object) -> str:
    """Users' text with control characters escaped, so that it cannot drive a terminal or forge a line."""
    text = str(text)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def warn(message: str) -> None:
    """Issue a `TrimtabWarning` that points at the nearest caller outside trimtab."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame is not None and frame.f_globals.get("__name__", "").partition(".")[0] == "trimtab":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TrimtabWarning, stacklevel=level)


_ignored: set[tuple[str, str]] = set()


def warn_ignored(owner: str, argument: str, why: str = "") -> None:
    """Says, once in a program, that an argument which Optuna has means nothing here."""
    if (owner, argument) not in _ignored:
        warn(f"{owner}({argument}=...) has no effect in trimtab{why and ': '}{why}.")
        _ignored.add((owner, argument))
