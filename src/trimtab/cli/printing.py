"""Trials as JSON data, and data as text for a terminal."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, TextIO

from trimtab.analysis.columns import aligned
from trimtab.history import FrozenTrial
from trimtab.logging import printable

_LONGEST_CELL = 100
_strict_json = json.JSONEncoder(allow_nan=False, default=repr).encode


def trial_data(trial: FrozenTrial) -> dict[str, Any]:
    values, duration = trial.values, trial.duration
    return {
        "number": trial.number,
        "state": trial.state.name,
        "value": values[0] if values and len(values) == 1 else None,
        "values": values,
        "params": trial.params,
        "metrics": trial.metrics,
        "constraints": trial.constraints,
        "intermediate_values": trial.intermediate_values,
        "user_attrs": trial.user_attrs,
        "system_attrs": trial.system_attrs,
        "datetime_start": _timestamp(trial.datetime_start),
        "datetime_complete": _timestamp(trial.datetime_complete),
        "duration": None if duration is None else duration.total_seconds(),
    }


def _timestamp(moment: datetime | None) -> str | None:
    return None if moment is None else moment.astimezone().isoformat(timespec="milliseconds")


def json_text(data: Any) -> str:
    """One line that any parser reads. JSON has no infinity or NaN, so those become strings.

    >>> print(json_text({"value": -math.inf, (1, 2): [b"x"]}))
    {"value": "-Infinity", "(1, 2)": ["b'x'"]}
    """
    try:
        return _strict_json(data)
    except (ValueError, TypeError):
        return _strict_json(_within_json(data))


def _within_json(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {str(key): _within_json(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return list(map(_within_json, data))
    return json.dumps(data) if isinstance(data, float) and not math.isfinite(data) else data


def print_json_list(items: Iterable[Any], file: TextIO | None = None) -> None:
    """An item a line, as each is made."""
    file, separator = file or sys.stdout, "\n"
    file.write("[")
    for item in items:
        file.write(separator + json_text(item))
        separator = ",\n"
    file.write("\n]\n")


def plain_text(value: Any) -> str:
    """A value as another program expects it: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=repr)


def printable_lines(text: str) -> str:
    return text if text.isprintable() else "\n".join(map(printable, text.split("\n")))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A long cell is cut, as it would widen every row."""
    cut = ([cell if len(cell) <= _LONGEST_CELL else f"{cell[:_LONGEST_CELL]}..." for cell in row] for row in rows)
    sys.stdout.writelines(f"{line}\n" for line in aligned([header, *cut]))
