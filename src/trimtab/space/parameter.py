"""One parameter of a space: the distribution that applies, given the values of earlier parameters."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from trimtab.space.distributions import Cell, Distribution
from trimtab.space.layout import distribution_from_json

Case = tuple[Cell | None, ...]
"""The cells of a parameter's parents, with None for an inactive one."""


@dataclass(frozen=True, eq=False)
class Parameter:
    """Looks its parents' cells up in `cases`, and takes `default` otherwise. None means inactive."""

    default: Distribution | None
    parents: tuple[str, ...] = ()
    cases: Mapping[Case, Distribution | None] = field(default_factory=dict)
    function: Callable[[Case], Distribution | None] | None = None
    """Takes the place of `cases` and `default` in a declared `Dependent`."""
    varies: bool = False
    """The range differs between trials in a way that is not known, so `default` is only an example."""

    def given(self, point: Mapping[str, Cell]) -> Distribution | None:
        if not self.parents:
            return self.default
        return self.in_case(tuple(map(point.get, self.parents)))

    def in_case(self, case: Case) -> Distribution | None:
        return self.function(case) if self.function else self.cases.get(case, self.default)

    def _outcomes(self) -> Iterator[Distribution]:
        return filter(None, itertools.chain([self.default], self.cases.values()))

    @cached_property
    def distributions(self) -> tuple[Distribution, ...]:
        """Every distribution that it is known to take."""
        return tuple(dict.fromkeys(self._outcomes()))

    @cached_property
    def sole(self) -> Distribution | None:
        """The distribution, if it is the same whenever the parameter is active."""
        known = self._outcomes()
        first = next(known, None)
        return None if self.varies or self.function or any(d is not first and d != first for d in known) else first

    def to_json(self) -> dict[str, Any]:
        """A function cannot be stored, so it reads back as a range that varies."""
        index: dict[Distribution | None, int] = {d: i for i, d in enumerate(self.distributions)}
        return {
            "distributions": [distribution.to_json() for distribution in self.distributions],
            "default": index.get(self.default),
            "parents": list(self.parents),
            "cases": [[list(case), index.get(distribution)] for case, distribution in self.cases.items()],
            "varies": self.varies or self.function is not None,
        }

    @staticmethod
    def from_json(described: Mapping[str, Any]) -> "Parameter":
        listed = dict(enumerate(map(distribution_from_json, described["distributions"])))
        cases = {tuple(case): listed.get(index) for case, index in described["cases"]}
        return Parameter(
            listed.get(described["default"]), tuple(described["parents"]), cases, None, described["varies"]
        )


@dataclass(frozen=True, eq=False)
class Merged(Parameter):
    """A name that branches ask for in different places, seen as one parameter."""

    places: tuple[Parameter, ...] = ()

    @staticmethod
    def of(*places: Parameter) -> "Merged":
        parents = dict.fromkeys(parent for place in places for parent in place.parents)
        return Merged(None, tuple(parents), varies=any(place.varies for place in places), places=places)

    def given(self, point: Mapping[str, Cell]) -> Distribution | None:
        return next(filter(None, (place.given(point) for place in self.places)), None)

    def _outcomes(self) -> Iterator[Distribution]:
        return (distribution for place in self.places for distribution in place._outcomes())


Step = tuple[str, Parameter]
