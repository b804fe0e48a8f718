"""Where samplers and schedulers keep what they derive from a history, so that one can serve several studies."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from trimtab.history.history import History

_T = TypeVar("_T")
_ENTRIES_KEPT = 16
_caches: WeakKeyDictionary[History, dict[tuple[Any, ...], tuple[Any, Any]]] = WeakKeyDictionary()


def cached(history: History, build: Callable[..., _T], *arguments: Any) -> _T:
    """`build(*arguments)`, kept while this history is in use. Arguments are told apart by identity."""
    recent, key = _caches.setdefault(history, {}), (build, *map(id, arguments))
    # An entry keeps its arguments alive, so that nothing else can have their ids.
    entry = recent[key] = recent.pop(key) if key in recent else (build(*arguments), arguments)
    if len(recent) > _ENTRIES_KEPT:
        del recent[next(iter(recent))]
    return entry[0]
