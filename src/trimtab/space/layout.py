"""Which parameters a trial has, in what order and from which distributions."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from trimtab.space.distributions import NO_DEFAULT, Categorical, Distribution, Float, Int
from trimtab.space.labels import value_of
from trimtab.space.quantiles import Quantiles

MAX_PARAMETERS = 1000


class Layout:
    """Many trials share one layout, so the log holds each once and refers to it by `key`."""

    __slots__ = ("discrete", "distributions", "key", "names")

    def __init__(self, entries: Iterable[tuple[str, Distribution]]) -> None:
        self.distributions = dict(entries)
        self.names = tuple(self.distributions)
        self.discrete = all(isinstance(d.size, int) for d in self.distributions.values())
        content = json.dumps(self.names) + "".join(d.key for d in self.distributions.values())
        self.key = hashlib.blake2b(content.encode(), digest_size=8).hexdigest()

    def first(self, count: int) -> "Layout":
        return self if count == len(self.names) else Layout(list(self.distributions.items())[:count])

    def starts_with(self, other: "Layout") -> bool:
        return list(other.distributions.items()) == list(self.distributions.items())[: len(other.names)]

    def to_json(self, start: int = 0) -> dict[str, Any]:
        return {name: self.distributions[name].to_json() for name in self.names[start:]}

    def plus(self, described: Mapping[str, Any]) -> "Layout":
        """These parameters, and then those that `to_json` described."""
        more = {name: distribution_from_json(entry) for name, entry in described.items()}
        return Layout((self.distributions | more).items())


def layout_of(distributions: Mapping[str, Distribution]) -> Layout:
    return _interned_layout(tuple(distributions.items()))


_interned_layout = lru_cache(maxsize=256)(Layout)
EMPTY_LAYOUT = Layout(())


def distribution_from_json(described: Mapping[str, Any]) -> Distribution:
    if described["type"] == "Categorical":
        return _categorical(tuple(described["labels"]), described.get("default"))
    if described["type"] == "Quantiles":
        return Quantiles(described["table"], described["discrete"])
    return _range(**{**described, "limits": tuple(described["limits"])} if "limits" in described else described)


@lru_cache(maxsize=1024)
def _categorical(labels: tuple[str, ...], default: str | None) -> Distribution:
    return Categorical(map(value_of, labels), default=NO_DEFAULT if default is None else value_of(default))


@lru_cache(maxsize=4096)
def _range(type: str, **arguments: Any) -> Distribution:
    return {"Float": Float, "Int": Int}[type](**arguments)
