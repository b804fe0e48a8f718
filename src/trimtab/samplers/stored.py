"""Built-in samplers as JSON data, so that a reopened study goes on with the same one."""

import dataclasses
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from trimtab.samplers.base import Sampler

# The study keeps the seed, and the results of the function.
_NOT_STORED = ("seed", "constraints_func")


class _Unstorable(Exception):
    """An argument that JSON would not give back as it is."""


def _built_in(name: str) -> Any:
    kind = getattr(sys.modules[__package__], name, None)
    return kind if name.endswith("Sampler") and dataclasses.is_dataclass(kind) else None


def sampler_to_json(sampler: Any) -> dict[str, Any]:
    """A built-in sampler's name and arguments. Just the name of any other, or of one that holds code or objects."""
    try:
        return _described(sampler)
    except _Unstorable:
        return {"name": type(sampler).__name__}


def _described(sampler: Any) -> dict[str, Any]:
    name = type(sampler).__name__
    if _built_in(name) is not type(sampler):
        raise _Unstorable
    given = [field.name for field in dataclasses.fields(sampler) if field.init]
    arguments = {key: None if key in _NOT_STORED else _packed(getattr(sampler, key)) for key in given}
    return {"name": name, "arguments": arguments}


def _packed(value: Any) -> Any:
    """Every JSON object is a tag with its content, so that a user's dict is never taken for a sampler."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [_packed(item) for item in value]
    if type(value) is tuple:
        return {"tuple": _packed(list(value))}
    if type(value) is dict:
        return {"dict": [_packed(list(item)) for item in value.items()]}
    return {"sampler": _described(value)}


def _unpacked(value: Any) -> Any:
    if isinstance(value, list):
        return [_unpacked(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "sampler":
        return sampler_from_json(content)
    return {"float": float, "tuple": tuple, "dict": dict}[tag](_unpacked(content))


def sampler_from_json(described: Mapping[str, Any]) -> Sampler | None:
    """None for a sampler that was stored by name only."""
    kind = _built_in(described["name"])
    if kind is None or "arguments" not in described:
        return None
    return kind(**{key: _unpacked(value) for key, value in described["arguments"].items()})
