"""Search methods. Each reads the history and proposes a point."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from trimtab.samplers.auto import AutoSampler
from trimtab.samplers.base import Context, Proposal, Sampler
from trimtab.samplers.random import RandomSampler

__all__ = ["AutoSampler", "Context", "Proposal", "RandomSampler", "Sampler"]

_BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in (AutoSampler, RandomSampler)}


def sampler_to_json(sampler: Any) -> dict[str, Any]:
    """A built-in sampler's name and arguments, or just the name of any other."""
    name = type(sampler).__name__
    if _BUILT_IN.get(name) is not type(sampler):
        return {"name": name}
    return {"name": name, "arguments": dataclasses.asdict(sampler) | {"seed": None}}  # the study keeps the seed


def sampler_from_json(described: Mapping[str, Any]) -> Sampler | None:
    """None for a sampler that is not built in."""
    if "arguments" not in described or described["name"] not in _BUILT_IN:
        return None
    return _BUILT_IN[described["name"]](**described["arguments"])
