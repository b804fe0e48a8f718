"""The ``suggest_*`` calls, for every kind of trial."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, TypeVar

from trimtab.logging import warn
from trimtab.space.declare import naming
from trimtab.space.distributions import NO_DEFAULT, Categorical, Distribution, Float, Int, is_number
from trimtab.space.labels import PLAIN_TYPES

Choice = TypeVar("Choice")


def _is_fraction(bound: Any) -> bool:
    return is_number(bound) and math.isfinite(bound) and bool(bound % 1)


def _new_range(
    kind: type[Float | Int], name: str, low: Any, high: Any, log: bool, step: Any, limits: Any, default: Any
) -> Distribution:
    with naming(name):
        if kind is Int and _is_fraction(low) | _is_fraction(high):  # as from len(rows) / 2, which Optuna accepts
            warn(f"Parameter {name!r}: its bounds {low} and {high} are rounded inwards, to whole numbers.")
            low, high = math.ceil(low) if _is_fraction(low) else low, math.floor(high) if _is_fraction(high) else high
        return kind(low, high, log, step, limits=limits, default=default)


_interned_range = lru_cache(maxsize=4096, typed=True)(_new_range)


def _range(*arguments: Any) -> Distribution:
    try:
        return _interned_range(*arguments)
    except TypeError:  # a list or an array is no key for the cache, and gets a proper error without it
        return _new_range(*arguments)


def _categorical(name: str, choices: Iterable[Any], default: Any) -> Categorical:
    with naming(name):
        return Categorical(choices, default=default)


@lru_cache(maxsize=1024, typed=True)
def _plain_categorical(name: str, choices: tuple[Any, ...], types: tuple[type, ...], default: Any) -> Categorical:
    """`types` is part of the cache's key, because 1, 1.0 and True are equal."""
    return _categorical(name, choices, default)


class Suggests(ABC):
    """Builds the distribution for each call, and leaves the choice of value to `_suggest`."""

    __slots__ = ()

    @abstractmethod
    def _suggest(self, name: str, distribution: Distribution) -> Any: ...

    def suggest_float(
        self,
        name: str,
        low: float,
        high: float,
        *,
        step: float | None = None,
        log: bool = False,
        limits: tuple[float, float] | None = None,
        default: float | None = None,
    ) -> float:
        """A real number from `low` to `high`, both included.

        Refinement and `Study.set_space` may move the range, but never past `limits`, which are the range itself
        unless given. The `default` is tried first, and guides the default sampler until results say otherwise.
        """
        return self._suggest(name, _range(Float, name, low, high, log, step, limits, default))

    def suggest_int(
        self,
        name: str,
        low: int,
        high: int,
        step: int = 1,
        log: bool = False,
        *,
        limits: tuple[int, int] | None = None,
        default: int | None = None,
    ) -> int:
        """A whole number from `low` to `high`, both included. `limits` and `default` are as in `suggest_float`."""
        return self._suggest(name, _range(Int, name, low, high, log, step, limits, default))

    def suggest_categorical(self, name: str, choices: Iterable[Choice], *, default: Choice = NO_DEFAULT) -> Choice:
        """One of `choices`, which may be of any type. The `default` is tried first."""
        is_plain = default is NO_DEFAULT or type(default) in PLAIN_TYPES
        if (
            is_plain
            and isinstance(choices, list | tuple)
            and PLAIN_TYPES.issuperset(types := tuple(map(type, choices)))
        ):
            return self._suggest(name, _plain_categorical(name, tuple(choices), types, default))
        return self._suggest(name, _categorical(name, choices, default))

    def suggest_uniform(self, name: str, low: float, high: float) -> float:
        """An older spelling of `suggest_float`."""
        return self.suggest_float(name, low, high)

    def suggest_loguniform(self, name: str, low: float, high: float) -> float:
        """An older spelling of `suggest_float` with ``log=True``."""
        return self.suggest_float(name, low, high, log=True)

    def suggest_discrete_uniform(self, name: str, low: float, high: float, q: float) -> float:
        """An older spelling of `suggest_float` with ``step=q``."""
        return self.suggest_float(name, low, high, step=q)
