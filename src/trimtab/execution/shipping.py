"""Packs an objective, with all that it refers to, for worker processes."""

import contextlib
import functools
import importlib
import inspect
import io
import linecache
import pickle
import sys
from collections.abc import Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

import cloudpickle

from trimtab.execution.attempt import Task
from trimtab.execution.remote import study_method, study_proxy
from trimtab.execution.wire import Wire
from trimtab.logging import get_verbosity, set_verbosity

_MAX_DEPTH = 12


def pack(task: Task, study: Any) -> tuple[bytes, Wire]:
    try:
        return _pack(task, study)
    except Exception as error:
        parts = [("the objective", task.objective), ("the space", task.declared), ("catch", task.catch)]
        path, culprit = _find_culprit(iter(parts), study, [], set()) or (["the objective"], task.objective)
        raise TypeError(
            f"The objective cannot be sent to a worker process: {' -> '.join(path)}, of type "
            f"{type(culprit).__module__}.{type(culprit).__qualname__}, cannot be pickled ({error}). Create that object "
            'inside the objective, or use backend="threads".'
        ) from error


def unpack(payload: bytes) -> tuple[Task, Wire]:
    unpickler = pickle.Unpickler(io.BytesIO(payload))
    sys.argv, verbosity, sources = unpickler.load()
    set_verbosity(verbosity)
    linecache.cache.update(sources)
    return unpickler.load(), Wire(unpickler.load())


def _pack(value: Any, study: Any) -> tuple[bytes, Wire]:
    # A notebook's cells are in no file, and tracebacks need their lines.
    sources = {name: entry for name, entry in dict(linecache.cache).items() if len(entry) == 4 and entry[1] is None}
    buffer = io.BytesIO()
    with contextlib.ExitStack() as undo:
        pickler = _Packer(buffer, study, undo)
        pickler.dump((sys.argv, get_verbosity(), sources))
        pickler.dump(value)
        shared = list(pickler.met)
        pickler.dump(shared)  # only references, as the pickler remembers each
    return buffer.getvalue(), Wire(shared)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, buffer: io.BytesIO, study: Any, undo: contextlib.ExitStack) -> None:
        super().__init__(buffer)
        self.met: list[Any] = []
        self._study, self._undo = study, undo
        self._modules = {"__main__", *cloudpickle.list_registry_pickle_by_value()}

    def reducer_override(self, value: Any) -> Any:
        self.met.append(value)
        if value is self._study:
            return study_proxy, ()
        if isinstance(value, MethodType) and value.__self__ is self._study:
            return study_method, (value.__name__,)
        if ModuleType in type(value).__mro__[1:] and sys.modules.get(name := value.__name__) is value:
            return importlib.import_module, (name,)  # cloudpickle knows no subclass, as lazy packages use
        if isinstance(value, FunctionType | type) and value.__module__ not in self._modules:
            self._modules.add(value.__module__)
            module = sys.modules.get(value.__module__)
            if module is not None and self._acts_as_script(module):
                cloudpickle.register_pickle_by_value(module)
                self._undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return super().reducer_override(value)

    def _acts_as_script(self, module: ModuleType) -> bool:
        """Importing it in a worker would make another study, or start this very search again."""
        is_loading = getattr(getattr(module, "__spec__", None), "_initializing", False)
        is_main = module is sys.modules["__main__"]  # under another name, in a child that multiprocessing spawned
        return is_main or is_loading or any(value is self._study for value in list(vars(module).values()))


def _find_culprit(
    parts: Iterator[tuple[str, Any]], study: Any, path: list[str], seen: set[int]
) -> tuple[list[str], Any] | None:
    """Follows names down to the innermost object that cannot be pickled."""
    for name, part in parts:
        if id(part) in seen:
            continue
        seen.add(id(part))
        try:
            _pack(part, study)
        except Exception:
            deeper = len(path) < _MAX_DEPTH and _find_culprit(_parts_of(part), study, [*path, name], seen)
            return deeper or ([*path, name], part)
    return None


def _parts_of(value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, FunctionType):
        with contextlib.suppress(ValueError):  # a variable that is not yet assigned
            variables = inspect.getclosurevars(value)
            yield from {**variables.nonlocals, **variables.globals}.items()
        yield from (("a default argument", default) for default in value.__defaults__ or ())
    elif isinstance(value, MethodType):
        yield "self", value.__self__
    elif isinstance(value, functools.partial):
        yield from [("its function", value.func), ("its arguments", value.args), *value.keywords.items()]
    elif isinstance(value, dict | list | tuple):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((f"[{key!r}]", item) for key, item in items)
    else:
        yield from getattr(value, "__dict__", {}).items()
