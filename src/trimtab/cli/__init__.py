"""The ``trimtab`` command. A command's module is imported only when it runs, so that each starts quickly."""

import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from trimtab.cli.arguments import parse
from trimtab.exceptions import TrimtabError
from trimtab.logging import printable

_FAILED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default the program's own, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse(list(sys.argv[1:] if argv is None else argv))
        module, function = arguments.handler.split(".")
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            getattr(importlib.import_module(f"trimtab.cli.{module}"), function)(arguments)
        sys.stdout.flush()
    except SystemExit as ending:
        return int(ending.code or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as with `| head`. Python would complain when it flushes at the exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (TrimtabError, ValueError, OSError, ImportError, NotImplementedError) as error:
        for line in [_cause(error), *getattr(error, "__notes__", ())]:
            print(f"trimtab: error: {printable(line)}", file=sys.stderr)
        return _FAILED
    return 0


def _cause(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"trimtab: warning: {printable(message)}", file=sys.stderr)
