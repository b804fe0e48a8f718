"""Digests that are the same in every process, by which a stored search knows its data and settings."""

import functools
import inspect
from types import CodeType
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from trimtab.space.labels import label_of

_WITHOUT_EFFECT = "n_jobs", "verbose", "verbosity", "memory"


def fingerprint(value: Any) -> str:
    return joblib.hash(_content(value), coerce_mmap=True)


def _content(value: Any) -> Any:
    """Leaves out what differs between equal values: layout in memory, cached flags, fitted state."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        params = {name: own for name, own in value.get_params(deep=False).items() if name not in _WITHOUT_EFFECT}
        return label_of(type(value)), _content(params)
    if isinstance(value, dict):
        return sorted(((label_of(key), _content(item)) for key, item in value.items()), key=lambda pair: pair[0])
    if isinstance(value, list | tuple):
        return [_content(item) for item in value]
    if sparse.issparse(value):
        matrix = value.tocsr().sorted_indices()
        return matrix.shape, matrix.data, matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    if hasattr(value, "columns") and hasattr(value, "to_numpy"):
        return [(label_of(name), _content(value[name].to_numpy())) for name in value.columns]
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        array = np.ascontiguousarray(value)
        return _content(array.tolist()) if array.dtype.hasobject else array
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    if inspect.isfunction(value):
        inner = inspect.unwrap(value)
        return label_of(value), _content([inner.__code__, inner.__defaults__, inner.__kwdefaults__])
    if isinstance(value, functools.partial):
        return _content([value.func, value.args, value.keywords])
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _content(value.co_consts)
    return label_of(value)
