"""A space as the Python that declares it."""

import itertools
import math

from trimtab.logging import printable
from trimtab.space import Categorical, Cell, Distribution, Float, Int, Space
from trimtab.space.labels import is_literal
from trimtab.space.parameter import Parameter


class PrintableSpace(Space):
    """Prints as a declaration. What has no spelling, such as a function, is left as a comment."""

    def __repr__(self) -> str:
        return "\n".join(["{", *(f"    {printable(_entry(self, name))}" for name in self), "}"])


def _entry(space: Space, name: str) -> str:
    distribution, when = space[name], condition_of(space, space.parameters[name])
    if distribution is None:
        return f"# {name!r}: as before, as its range varies"
    if not _has_spelling(distribution) or when is None:
        return f"# {name!r}: {distribution!r}, under the same conditions as before"
    if not all(when.values()):
        return f"# {name!r} is no longer used"
    call = f"tt.{distribution!r}"
    if when:
        listed = (f"{parent!r}: [{', '.join(map(str, cells))}]" for parent, cells in when.items())
        call = f"{call[:-1]}, when={{{', '.join(listed)}}})"
    return f"{name!r}: {call},"


def is_unused(space: Space, name: str) -> bool:
    """Whether it is known that the values on which a parameter depends are gone."""
    return not all((condition_of(space, space.parameters[name]) or {}).values())


def _has_spelling(distribution: Distribution | None) -> bool:
    if isinstance(distribution, Categorical):
        return all(map(is_literal, distribution.labels)) and "nan" not in distribution.labels
    return isinstance(distribution, Float | Int)


def condition_of(space: Space, parameter: Parameter) -> dict[str, list[Cell]] | None:
    """The parents' values for which the parameter is active, if ``when=`` can say so."""
    if not parameter.parents:
        return {}
    parents = {name: d for name in parameter.parents if (d := space.get(name)) and _has_spelling(d)}
    if len(parents) < len(parameter.parents) or math.prod(d.size for d in parents.values()) > 10_000:
        return None
    if any(condition_of(space, space.parameters[name]) is None for name in parents):
        return None
    cases = itertools.product(*(distribution.cells() for distribution in parents.values()))
    active = [case for case in cases if parameter.given(dict(zip(parents, case, strict=True)))]
    when = {name: list(dict.fromkeys(case[index] for case in active)) for index, name in enumerate(parents)}
    return when if len(active) == math.prod(map(len, when.values())) else None
