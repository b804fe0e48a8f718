"""A space as the text of a space file."""

import json
import re
from typing import Any

from trimtab.analysis.spelling import condition_of
from trimtab.space import Categorical, Cell, Float, Int, Space
from trimtab.space.labels import value_of


def space_text(space: Space) -> str:
    """Raises ValueError for what such a file cannot say."""
    tables: dict[str, dict[str, Any]] = {}
    for name, distribution in space.items():
        when = condition_of(space, space.parameters[name])
        if when is None or not isinstance(distribution, Categorical | Float | Int):
            raise ValueError(f"A space file cannot describe the parameter {name!r}")
        if not all(when.values()):  # the choices that it depends on were dropped
            continue
        if isinstance(distribution, Categorical):
            table: dict[str, Any] = {"choices": distribution.choices}
        else:
            is_plain = isinstance(distribution, Int) and distribution.step == 1
            table = {"low": distribution.low, "high": distribution.high, "log": distribution.log or None}
            table |= {"step": None if is_plain else distribution.step, "limits": distribution.limits}
        table["default"] = distribution.default
        table["when"] = {parent: list(map(_value, cells)) for parent, cells in when.items()} or None
        tables[name] = {key: value for key, value in table.items() if value is not None}
    return "\n".join(
        f"[{_key(name)}]\n" + "".join(f"{key} = {_toml(value)}\n" for key, value in table.items())
        for name, table in tables.items()
    )


def _value(cell: Cell) -> Any:
    return value_of(cell) if isinstance(cell, str) else cell


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, str):
        return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in value) + '"'
    if isinstance(value, int | float):
        return json.dumps(value) if isinstance(value, bool) else repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return f"{{ {', '.join(f'{_key(key)} = {_toml(entry)}' for key, entry in value.items())} }}"
    raise ValueError(f"A space file cannot hold the choice {value!r}")
