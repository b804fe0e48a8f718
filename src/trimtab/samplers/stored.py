"""Built-in samplers as JSON data, so that a reopened study goes on with the same one."""

import dataclasses
import sys
from collections.abc import Mapping
from typing import Any

from trimtab.samplers.base import Sampler


def _built_in(name: str) -> Any:
    kind = getattr(sys.modules[__package__], name, None)
    return kind if name.endswith("Sampler") and dataclasses.is_dataclass(kind) else None


def sampler_to_json(sampler: Any) -> dict[str, Any]:
    """A built-in sampler's name and arguments, or just the name of any other."""
    name = type(sampler).__name__
    if _built_in(name) is not type(sampler):
        return {"name": name}
    return {"name": name, "arguments": dataclasses.asdict(sampler) | {"seed": None}}  # the study keeps the seed


def sampler_from_json(described: Mapping[str, Any]) -> Sampler | None:
    """None for a sampler that is not built in."""
    kind = _built_in(described["name"])
    return kind(**described["arguments"]) if kind and "arguments" in described else None
