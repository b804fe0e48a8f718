"""Stable text labels for choices of any type.

A plain value's label is its Python literal, so ``1``, ``1.0`` and ``True`` differ and each reads back
with its own type. Any other object gets a description in angle brackets that is the same in every
process.
"""

import ast
import contextlib
import functools
import hashlib
import math
import re
import weakref
from collections.abc import Iterable
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, MethodType
from typing import Any

import numpy as np

PLAIN_TYPES = frozenset({type(None), bool, int, float, str, bytes})
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_SET = re.compile(r"(?<=\{)[^{}:]+(?=\})")
_MAX_DEPTH = 8  # also ends cycles
_MAX_DESCRIPTION = 120

# An object keeps its first label for as long as it lives, even when a trial fits or changes it.
_first_labels: dict[int, str] = {}


class ObjectLabel(str):
    """Stands in for a stored choice that is an object, until the objective supplies the object again."""

    __slots__ = ()


def label_of(value: Any, depth: int = 0) -> str:
    """The text under which a choice is stored."""
    if isinstance(value, ObjectLabel):
        return str(value)
    if isinstance(value, np.generic):
        value = value.item()
    kind = type(value)
    if kind in PLAIN_TYPES:
        return repr(value).replace("inf", "1e999") if kind is float else repr(value)
    if depth >= _MAX_DEPTH:
        return f"<{kind.__qualname__}>"
    if kind is dict:
        return "{" + ", ".join(sorted(": ".join(_labels(item, depth)) for item in value.items())) + "}"
    if kind is list:
        return "[" + ", ".join(_labels(value, depth)) + "]"
    if kind is tuple:
        return "(" + ", ".join(_labels(value, depth)) + (",)" if len(value) == 1 else ")")
    if kind in (set, frozenset):
        members = "{" + ", ".join(sorted(_labels(value, depth))) + "}"
        return members if kind is set and value else f"<{kind.__name__} {members}>"
    return _object_label(value, depth)


def value_of(label: str) -> Any:
    """The plain value that a label spells, or else the label as an `ObjectLabel`. Runs no code."""
    if label == "nan":
        return math.nan
    try:
        return ast.literal_eval(label)
    except (ValueError, SyntaxError):
        return ObjectLabel(label)


@functools.lru_cache(maxsize=16_384)
def is_literal(label: str) -> bool:
    """Whether the label alone is enough to rebuild its value."""
    return not isinstance(value_of(label), ObjectLabel)


def _labels(values: Iterable[Any], depth: int) -> list[str]:
    return [label_of(value, depth + 1) for value in values]


def _digest(text: str | bytes) -> str:
    return hashlib.blake2b(text if isinstance(text, bytes) else text.encode(), digest_size=4).hexdigest()


def _object_label(value: Any, depth: int) -> str:
    label = _first_labels.get(id(value))
    if label is None:
        label = f"<{_describe(value, depth)}>"
        if depth == 0:
            with contextlib.suppress(TypeError):  # not every object can be referenced weakly
                weakref.finalize(value, _first_labels.pop, id(value), None)
                _first_labels[id(value)] = label
    return label


def _describe(value: Any, depth: int) -> str:
    """A readable name, and a digest of whatever else tells the object from others of that name."""
    if isinstance(value, FunctionType) and "<" in value.__qualname__:  # a lambda or a closure
        captured = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        settings = [c for c in captured if type(c) in PLAIN_TYPES or type(c) is tuple or callable(c)]
        state = label_of((_code_parts(value.__code__), value.__defaults__, settings), depth + 1)
        return f"{value.__name__.strip('<>')} {_digest(state)}"
    if isinstance(value, type | FunctionType | BuiltinFunctionType):
        module = value.__module__
        return value.__qualname__ if module in (None, "__main__", "__mp_main__") else f"{module}.{value.__qualname__}"
    if isinstance(value, MethodType):
        return f"{label_of(value.__self__, depth + 1)}.{value.__name__}"
    if isinstance(value, functools.partial):
        arguments = label_of((value.args, value.keywords), depth + 1)
        return f"partial {label_of(value.func, depth + 1)} {_digest(arguments)}"
    if isinstance(value, np.ndarray):
        content = label_of(value.tolist(), depth + 1) if value.dtype.hasobject else value.tobytes()
        return f"array{value.shape} {_digest(content)}"
    if not any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1]):
        # Only a digest is stored: attributes may be large, or secret.
        names = getattr(value, "__dict__", None) or getattr(value, "__slots__", ())
        public = {name: getattr(value, name, None) for name in names if "_" not in (name[0], name[-1])}
        return f"{type(value).__qualname__} {_digest(label_of(public, depth + 1))}"
    text = " ".join(_ADDRESS.sub("", repr(value)).split()).removeprefix("<").removesuffix(">")
    text = _SET.sub(lambda found: ", ".join(sorted(found[0].split(", "))), text)  # a set's order differs by process
    return text if len(text) <= _MAX_DESCRIPTION else f"{text[:_MAX_DESCRIPTION]}... {_digest(text)}"


def _code_parts(code: CodeType) -> list[Any]:
    constants = [_code_parts(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return [code.co_code, code.co_names, constants]
