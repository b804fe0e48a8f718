"""Pickles the messages between a coordinator and its worker processes."""

import contextlib
import io
import json
import pickle
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cloudpickle

from trimtab.exceptions import WorkerError
from trimtab.space import Distribution, Layout
from trimtab.space.layout import distribution_from_json, layout_of


class Wire:
    """`shared` lists the objects that came with the objective, in the same order at both ends.

    Those can be named by their place in the list, so that a choice comes back as the very object that the
    user made. Classes always are. A value that may have changed, such as an attribute, is copied.
    """

    def __init__(self, shared: Sequence[Any]) -> None:
        self._shared = shared
        self._places = {id(value): place for place, value in enumerate(shared)}
        self._places_of_classes = {id(value): place for place, value in enumerate(shared) if isinstance(value, type)}

    def dumps(self, message: Any, by_identity: bool = False) -> bytes:
        buffer = io.BytesIO()
        _Pickler(buffer, self._places if by_identity else self._places_of_classes).dump(message)
        return buffer.getvalue()

    def loads(self, data: bytes) -> Any:
        return _Unpickler(data, self).load()

    def optional(self, *versions: Any, default: Any, by_identity: bool = False) -> "_Optional":
        """Arrives as the first version that survives the trip, so that an odd object cannot cost a result."""
        pickles = []
        for version in versions:
            with contextlib.suppress(Exception):
                pickles.append(self.dumps(version, by_identity))
        return _Optional(pickles, default)

    def exception(self, error: BaseException, reason: str) -> "_Optional":
        """Pickle calls an exception's class with its `args`, which many classes do not accept."""
        kind = type(error)
        bare = _BareException(kind, error.args, vars(error)), _BareException(kind, (reason.partition(": ")[2],), {})
        return self.optional(error, *bare, default=WorkerError(reason))


class _Optional:
    def __init__(self, pickles: list[bytes], default: Any) -> None:
        self.pickles, self.default = pickles, default


class _BareException:
    def __init__(self, kind: type[BaseException], arguments: tuple[Any, ...], state: dict[str, Any]) -> None:
        self._parts = kind, arguments, state

    def __reduce__(self) -> tuple[Any, ...]:
        return _exception, self._parts


def _exception(kind: type[BaseException], arguments: tuple[Any, ...], state: dict[str, Any]) -> BaseException:
    error = kind.__new__(kind)
    error.args = arguments
    vars(error).update(state)
    return error


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, buffer: io.BytesIO, places: dict[int, int]) -> None:
        super().__init__(buffer)
        self._places = places

    def persistent_id(self, value: Any) -> Any:
        if type(value) is _Optional:
            return [value.pickles, value.default]
        return self._places.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        """A distribution goes as its description: its choices may be large, or impossible to pickle."""
        if type(value) is Layout:
            return _layout, (value.names, tuple(d.key for d in value.distributions.values()))
        if Distribution in type(value).__mro__:
            return _distribution, (value.key,)
        return super().reducer_override(value)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, wire: Wire) -> None:
        super().__init__(io.BytesIO(data))
        self._wire = wire

    def persistent_load(self, name: Any) -> Any:
        if isinstance(name, int):
            return self._wire._shared[name]
        pickles, default = name
        for data in pickles:
            with contextlib.suppress(Exception):
                return self._wire.loads(data)
        return default


@lru_cache(maxsize=4096)
def _distribution(key: str) -> Distribution:
    return distribution_from_json(json.loads(key))


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...], keys: tuple[str, ...]) -> Layout:
    return layout_of(dict(zip(names, map(_distribution, keys), strict=True)))
