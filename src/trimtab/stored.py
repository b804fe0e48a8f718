"""Built-in samplers and schedulers as JSON data, so that a reopened study goes on with the same ones."""

import dataclasses
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

# The study keeps the seed, and the results of the function.
_NOT_STORED = ("seed", "constraints_func")


class _Unstorable(Exception):
    """An argument that JSON would not give back as it is."""


class BuiltIns:
    """The dataclasses that one package exports. Their fields are their arguments."""

    def __init__(self, package: str, tag: str) -> None:
        self._package, self._tag = package, tag

    def _kind(self, name: str) -> Any:
        kind = getattr(sys.modules[self._package], name, None)
        return kind if dataclasses.is_dataclass(kind) else None

    def to_json(self, method: Any) -> dict[str, Any]:
        """A built-in one's name and arguments. Just the name of any other, or of one that holds code or objects."""
        try:
            return self._described(method)
        except _Unstorable:
            return {"name": type(method).__name__}

    def from_json(self, described: Mapping[str, Any]) -> Any:
        """None for one that was stored by name only."""
        kind = self._kind(described["name"])
        if kind is None or "arguments" not in described:
            return None
        return kind(**{key: self._unpacked(value) for key, value in described["arguments"].items()})

    def _described(self, method: Any) -> dict[str, Any]:
        name = type(method).__name__
        if self._kind(name) is not type(method):
            raise _Unstorable
        given = [field.name for field in dataclasses.fields(method) if field.init]
        arguments = {key: None if key in _NOT_STORED else self._packed(getattr(method, key)) for key in given}
        return {"name": name, "arguments": arguments}

    def _packed(self, value: Any) -> Any:
        """Every JSON object is a tag with its content, so that a user's dict is never taken for a built-in."""
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) is float and not math.isfinite(value):
            return {"float": repr(value)}
        if value is None or type(value) in (bool, int, float, str):
            return value
        if type(value) is list:
            return [self._packed(item) for item in value]
        if type(value) is tuple:
            return {"tuple": self._packed(list(value))}
        if type(value) is dict:
            return {"dict": [self._packed(list(item)) for item in value.items()]}
        return {self._tag: self._described(value)}

    def _unpacked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._unpacked(item) for item in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag == self._tag:
            return self.from_json(content)
        return {"float": float, "tuple": tuple, "dict": dict}[tag](self._unpacked(content))


SAMPLERS = BuiltIns("trimtab.samplers", "sampler")
SCHEDULERS = BuiltIns("trimtab.schedulers", "scheduler")
