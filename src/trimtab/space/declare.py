"""Turns a declared space, as users write it, into parameters."""

import difflib
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from trimtab.space.distributions import MAX_CHOICES, Categorical, Cell, Condition, Distribution, Int
from trimtab.space.labels import value_of
from trimtab.space.layout import MAX_PARAMETERS
from trimtab.space.parameter import Case, Parameter
from trimtab.space.quantiles import from_random_variable, is_random_variable


class Dependent:
    """A parameter whose range depends on the values of others.

    `function` gets the values of the parameters named in `on`. It returns anything that a space
    accepts, or None to make the parameter inactive.

    >>> leaves = Dependent("depth", lambda depth: Int(2, 2**depth))
    """

    def __init__(self, on: str | Sequence[str], function: Callable[..., Any]) -> None:
        self.parents = (on,) if isinstance(on, str) else tuple(on)
        self.function = function
        if not self.parents:
            raise ValueError("Dependent needs the name of at least one other parameter")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Adds the parameter's name to a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Parameter {name!r}: {error}") from None


def nearest_hint(word: str, known: Iterable[str]) -> str:
    matches = difflib.get_close_matches(word, list(known), n=1, cutoff=0.0)
    return f" Did you mean {matches[0]!r}?" if matches else ""


def check_name(name: object, count: int) -> None:
    """Refuses a name that cannot be stored, or one more parameter where there are `count` already."""
    if not isinstance(name, str):
        raise TypeError(f"A parameter's name must be a string, not {name!r}")
    if count >= MAX_PARAMETERS:
        raise ValueError(f"Parameter {name!r}: a study can have at most {MAX_PARAMETERS:,} parameters")


def as_distribution(declared: Any) -> Distribution:
    if isinstance(declared, Distribution):
        return declared
    if isinstance(declared, range) and declared:
        ends = declared[0], declared[-1]
        return Int(min(ends), max(ends), step=abs(declared.step))
    if isinstance(declared, np.ndarray) and declared.ndim == 1:
        return Categorical(declared.tolist())
    if isinstance(declared, tuple):
        raise ValueError(
            f"the tuple {declared!r} is ambiguous. Write Float(low, high) or Int(low, high) for a range, "
            f"{list(declared)!r} for choices, or [{declared!r}] for a constant"
        )
    if is_random_variable(declared):
        return from_random_variable(declared)
    inner = declared.values() if isinstance(declared, dict) else declared if isinstance(declared, list) else ()
    if any(isinstance(item, Distribution | Dependent) or is_random_variable(item) for item in inner):
        raise ValueError("ranges cannot be nested. Give each its own name, and use when= or Dependent to link them")
    return Categorical(declared if isinstance(declared, list | set | frozenset | range) else [declared])


def declare(declaration: Mapping[str, Any]) -> dict[str, Parameter]:
    """The parameters in the order given, except that each comes after those that it depends on."""
    parameters: dict[str, Parameter] = {}
    objects: dict[str, dict[str, Any]] = {}

    def add(name: str, waiting: tuple[str, ...]) -> None:
        if name in parameters:
            return
        check_name(name, len(parameters))
        if name in waiting:
            raise ValueError(f"Parameters depend on each other in a circle: {' -> '.join((*waiting, name))}")
        declared = declaration[name]
        when = declared.when if isinstance(declared, Distribution) else None
        if when is not None and not isinstance(when, Mapping):
            raise ValueError(f"Parameter {name!r}: when= takes a dict, such as {{'model': 'tree'}}, not {when!r}")
        for parent in declared.parents if isinstance(declared, Dependent | Parameter) else when or ():
            if parent not in declaration:
                hint = nearest_hint(str(parent), (other for other in declaration if other != name))
                raise ValueError(f"Parameter {name!r} depends on {parent!r}, which is not in the space.{hint}")
            add(parent, (*waiting, name))
        if isinstance(declared, Dependent):
            parameters[name] = _dependent(name, declared, objects)
        elif isinstance(declared, Parameter):
            parameters[name] = declared
        else:
            with naming(name):
                distribution = as_distribution(declared)
                parameters[name] = _conditional(distribution, when, parameters) if when else Parameter(distribution)
        objects[name] = {label: choice for d in parameters[name].distributions for label, choice in d.objects.items()}

    for name in declaration:
        add(name, ())
    return parameters


def _conditional(distribution: Distribution, when: Condition, earlier: Mapping[str, Parameter]) -> Parameter:
    allowed = [_allowed_cells(parent, earlier[parent].sole, values) for parent, values in when.items()]
    if math.prod(map(len, allowed)) > MAX_CHOICES:
        raise ValueError(f"when= lists more than {MAX_CHOICES:,} combinations. Use Dependent instead")
    return Parameter(None, tuple(when), dict.fromkeys(itertools.product(*allowed), distribution))


def _allowed_cells(parent: str, distribution: Distribution | None, values: Any) -> list[Cell]:
    if distribution is None or distribution.size == math.inf:
        raise ValueError(f"when= needs {parent!r} to have a fixed list of values. Use Dependent instead")
    is_one_choice = isinstance(distribution, Categorical) and distribution.holds(distribution.cell(values))
    is_several = isinstance(values, list | tuple | set | frozenset | range) and not is_one_choice
    cells = [distribution.cell(v) for v in itertools.islice(values if is_several else [values], MAX_CHOICES + 1)]
    if not cells or not all(map(distribution.holds, cells)):
        raise ValueError(f"when= asks for {parent} in {values!r}, but {parent} is {distribution!r}")
    return sorted(cells)


def _dependent(name: str, declared: Dependent, objects: Mapping[str, dict[str, Any]]) -> Parameter:
    """`objects` holds each parameter's choices that are objects. The function adds those that it returns."""

    def value(parent: str, cell: Cell | None) -> Any:
        return objects[parent].get(cell, value_of(cell)) if isinstance(cell, str) else cell

    @lru_cache(maxsize=1024)
    def function(case: Case) -> Distribution | None:
        if None in case:
            return None
        with naming(name):
            result = declared.function(*map(value, declared.parents, case))
            if result is None:
                return None
            distribution = as_distribution(result)
            if distribution.when:
                raise ValueError("when= has no effect inside Dependent. Return None to make the parameter inactive")
        objects[name].update(distribution.objects)
        return distribution

    return Parameter(None, declared.parents, function=function)
