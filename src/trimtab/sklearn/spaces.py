"""Turns a space over an estimator, whose steps may be choices with parameters of their own, into a flat one."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from sklearn.base import clone

from trimtab.sklearn.problem import Params
from trimtab.space import Categorical, Dependent, Distribution, Space
from trimtab.space.declare import as_distribution, naming, nearest_hint
from trimtab.space.parameter import Parameter

SUBSPACE = "@space"
"""The parameter that picks one dict from a list."""
_MARK = " @"
"""Parts a parameter's own name from the branches that it lies in, as in ``model__C @SVC``."""
Declared = dict[str, Any]


def own_name(name: str) -> str:
    return name.partition(_MARK)[0]


def estimator_params(params: Mapping[str, Any]) -> Params:
    """A trial's values, by the names that ``set_params`` knows."""
    return {own_name(name): value for name, value in params.items() if name != SUBSPACE}


def flatten(space: Any, estimator: Any, preset: Callable[[Any], Declared]) -> Declared:
    if isinstance(space, Space):
        return dict(space.parameters)
    if isinstance(space, Mapping):
        return _flatten_dict(space, estimator, preset)
    if not isinstance(space, list) or not space or not all(isinstance(one, Mapping) for one in space):
        raise ValueError(f"A space is a dict from names to ranges or choices, or a list of those, not {space!r}")
    if len(space) == 1:
        return flatten(space[0], estimator, preset)
    flat: Declared = {SUBSPACE: list(range(len(space)))}
    for index, one in enumerate(space):
        flat |= _within(flatten(one, estimator, preset), "", str(index), SUBSPACE, [index])
    return flat


def _flatten_dict(space: Mapping[str, Any], estimator: Any, preset: Callable[[Any], Declared]) -> Declared:
    flat: Declared = {}
    for name, entry in space.items():
        if not (isinstance(entry, list) and any(map(_is_pair, entry))):
            flat[name] = entry
            continue
        pairs: list[tuple[Any, Any]] = [option if _is_pair(option) else (option, {}) for option in entry]
        flat[name], kinds = [model for model, _ in pairs], [type(model).__name__ for model, _ in pairs]
        for index, (model, own) in enumerate(pairs):
            mark = kinds[index] if kinds.count(kinds[index]) == 1 else f"{kinds[index]} {index}"
            inner = flatten(preset(model) if own == "preset" else own, model, preset)
            flat |= _within(inner, f"{name}__", mark, name, [model])
    return flat | {name: _where_it_applies(name, flat, estimator) for name in space}


def _is_pair(option: Any) -> bool:
    return isinstance(option, tuple) and len(option) == 2 and hasattr(option[0], "get_params")


def _where_it_applies(name: str, flat: Declared, estimator: Any) -> Any:
    """A parameter of a step that is itself a choice is active for the choices that have it."""
    for step in sorted((step for step in flat if name.startswith(f"{step}__")), key=len, reverse=True):
        entry = [flat[step]] if hasattr(flat[step], "get_params") else flat[step]
        choices = list(entry.choices) if isinstance(entry, Categorical) else entry
        if isinstance(choices, list):
            inner = name.removeprefix(f"{step}__")
            owners = [model for model in choices if hasattr(model, "get_params") and _has(model, inner)]
            if not owners:
                raise ValueError(f"Parameter {name!r}: no choice for {step!r} has a parameter {inner!r}")
            return flat[name] if len(owners) == len(choices) else _only_when(name, flat[name], step, owners)
    if not _has(estimator, name):
        hint = nearest_hint(name, estimator.get_params())
        raise ValueError(f"Invalid parameter {name!r} for estimator {type(estimator).__name__}.{hint}")
    return flat[name]


def _has(model: Any, name: str) -> bool:
    """Some models, such as LightGBM's, also take parameters that they do not list."""
    if name in model.get_params():
        return True
    try:
        clone(model).set_params(**{name: None})
    except (ValueError, AttributeError):
        return False
    return True


def _within(inner: Declared, prefix: str, mark: str, parent: str, values: list[Any]) -> Declared:
    """The same parameters under new names, active only while `parent` has one of the values."""

    def renamed(name: str) -> str:
        return f"{prefix}{name}{_MARK}{mark}" if name in inner else name

    moved: Declared = {}
    for name, entry in inner.items():
        if isinstance(entry, Dependent):
            entry = Dependent([renamed(own) for own in entry.parents], entry.function)
        elif isinstance(entry, Distribution) and (when := entry.when):
            entry = copy.copy(entry)
            entry.when = {renamed(own): allowed for own, allowed in when.items()}
        moved[renamed(name)] = _only_when(name, entry, parent, values)
    return moved


def _only_when(name: str, entry: Any, parent: str, values: list[Any]) -> Any:
    if isinstance(entry, Parameter):
        raise ValueError("Inside a list or a pair, give a space as a dict, not as a Space")
    if isinstance(entry, Dependent):

        def function(choice: Any, *others: Any) -> Any:
            return entry.function(*others) if choice in values else None

        return Dependent([parent, *entry.parents], function)
    with naming(name):
        distribution = copy.copy(as_distribution(entry))
    distribution.when = {parent: values, **(distribution.when or {})}
    return distribution
