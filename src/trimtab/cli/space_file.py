"""Reads a space from a TOML file, with one table a parameter."""

import datetime
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from trimtab.space import Categorical, Distribution, Float, Int, Space
from trimtab.space.declare import naming, nearest_hint
from trimtab.space.distributions import is_number

_RANGE_KEYS = ("low", "high", "log", "step", "limits")
_KEYS = (*_RANGE_KEYS, "choices", "when", "default")
_ELSEWHERE = {"min": "low", "max": "high", "upper": "high", "values": "choices", "options": "choices", "q": "step"}
"""Other tuners' keys, whose nearest in spelling is not the one that is meant."""
_MOST_BYTES = 10_000_000

Table = dict[str, Any]


def read_space(path: Path) -> Space:
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES + 1)
    try:
        if len(content) > _MOST_BYTES:
            raise ValueError(f"A space file can have at most {_MOST_BYTES / 1e6:.0f} MB")
        text = content.decode("utf-8-sig")
        return _space(tomllib.loads(text))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text, as TOML must be. Save it again with that encoding") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not valid TOML: {error}{_culprit(text, error)}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{path}: {error}") from None


def _culprit(text: str, error: Exception) -> str:
    """The line itself shows what an editor may hide, such as a no-break space."""
    if not (place := re.search(r"at line (\d+)", str(error))):
        return ""
    line = text.split("\n")[int(place[1]) - 1].rstrip("\r")
    advice = ". Put text with a backslash, such as a Windows path, in 'single quotes'" if "\\" in line else ""
    return f": {line[:200]}{advice}"


def _space(document: Table) -> Space:
    declared: dict[str, Distribution] = {}
    for top, entry in document.items():
        if not isinstance(entry, dict):
            raise ValueError(
                f"{top!r} is not a parameter's table. Start each parameter with a line such as [rate], "
                "and give it low and high, or choices"
            )
        for name, table in _parameters(top, entry):
            with naming(name):
                if name in declared:
                    raise ValueError("it has two tables")
                declared[name] = _distribution(table)
    if not declared:
        raise ValueError("There are no parameters. Give each a table, such as [rate] with low and high")
    return Space(declared)


def _parameters(name: str, table: Table) -> Iterator[tuple[str, Table]]:
    """TOML reads [model.depth] as a table in a table. It means the parameter "model.depth"."""
    inner = {key: value for key, value in table.items() if key != "when" and _holds_parameters(value)}
    own = {key: value for key, value in table.items() if key not in inner}
    if own or not inner:
        yield name, own
    for key, value in inner.items():
        yield from _parameters(f"{name}.{key}", value)


def _holds_parameters(value: Any) -> bool:
    return isinstance(value, dict) and any(key in _KEYS or _holds_parameters(value[key]) for key in value)


def _distribution(table: Table) -> Distribution:
    for key in table:
        if key not in _KEYS:
            hint = nearest_hint(_ELSEWHERE.get(key.lower(), key.lower()), _KEYS)
            raise ValueError(f"unknown key {key!r}.{hint} The keys are {', '.join(_KEYS)}")
    options = dict(table)
    if "when" in table:
        if not isinstance(table["when"], dict):
            raise ValueError(f'when takes a table, such as {{ model = "tree" }}, not {table["when"]!r}')
        options["when"] = dict(_flattened(table["when"]))
    return _choice(options) if "choices" in table else _range(options)


def _flattened(table: Table, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def _choice(options: Table) -> Distribution:
    for key in _RANGE_KEYS:
        if key in options:
            raise ValueError(f"{key} is for a range, and cannot be combined with choices")
    choices = options["choices"]
    if not isinstance(choices, list):
        raise ValueError(f'choices must be a list, such as ["a", "b"], not {choices!r}')
    _refuse_dates(choices)
    return Categorical(**options)


def _refuse_dates(value: Any) -> None:
    if isinstance(value, datetime.date | datetime.time):
        raise ValueError(f'write the choice {value} in quotes: "{value}"')
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _refuse_dates(item)


def _range(options: Table) -> Distribution:
    if missing := [key for key in ("low", "high") if key not in options]:
        raise ValueError(f"it has no {' or '.join(missing)}. Give low and high, or choices")
    numbers = {key: options[key] for key in ("low", "high", "step") if key in options}
    for key, number in numbers.items():
        if not is_number(number):
            raise ValueError(f"{key} must be a number, without quotes, not {number!r}")
    if not isinstance(options.get("log", False), bool):
        raise ValueError(f"log must be true or false, without quotes, not {options['log']!r}")
    return (Int if all(isinstance(number, int) for number in numbers.values()) else Float)(**options)
