"""The ``suggest_*`` calls, for every kind of trial."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar

from trimtab.space.declare import naming
from trimtab.space.distributions import Categorical, Distribution, Float, Int
from trimtab.space.labels import PLAIN_TYPES

Choice = TypeVar("Choice")


def _new_range(kind: type[Float | Int], name: str, low: Any, high: Any, log: bool, step: Any) -> Distribution:
    with naming(name):
        return kind(low, high, log, step)


_interned_range = lru_cache(maxsize=4096, typed=True)(_new_range)


def _range(*arguments: Any) -> Distribution:
    try:
        return _interned_range(*arguments)
    except TypeError:  # a list or an array is no key for the cache, and gets a proper error without it
        return _new_range(*arguments)


def _categorical(name: str, choices: Iterable[Any]) -> Categorical:
    with naming(name):
        return Categorical(choices)


@lru_cache(maxsize=1024)
def _plain_categorical(name: str, choices: tuple[Any, ...], types: tuple[type, ...]) -> Categorical:
    """`types` is part of the cache's key, because 1, 1.0 and True are equal."""
    return _categorical(name, choices)


class Suggests(ABC):
    """Builds the distribution for each call, and leaves the choice of value to `_suggest`."""

    __slots__ = ()

    @abstractmethod
    def _suggest(self, name: str, distribution: Distribution) -> Any: ...

    def suggest_float(
        self, name: str, low: float, high: float, *, step: float | None = None, log: bool = False
    ) -> float:
        """A real number from `low` to `high`, both included."""
        return self._suggest(name, _range(Float, name, low, high, log, step))

    def suggest_int(self, name: str, low: int, high: int, step: int = 1, log: bool = False) -> int:
        """A whole number from `low` to `high`, both included."""
        return self._suggest(name, _range(Int, name, low, high, log, step))

    def suggest_categorical(self, name: str, choices: Iterable[Choice]) -> Choice:
        """One of `choices`, which may be of any type."""
        if isinstance(choices, list | tuple) and PLAIN_TYPES.issuperset(types := tuple(map(type, choices))):
            return self._suggest(name, _plain_categorical(name, tuple(choices), types))
        return self._suggest(name, _categorical(name, choices))
