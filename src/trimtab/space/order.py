"""One order for the ``suggest_*`` calls of all branches."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar


@dataclass(eq=False)
class Place:
    name: str
    followers: dict[str, Any] = field(default_factory=dict)
    """The places that some path went to next, by name."""


P = TypeVar("P", bound=Place)


class Route(NamedTuple, Generic[P]):
    """The places that a path went through, and the last of them."""

    places: set[P]
    last: P | None


class CallOrder(Generic[P]):
    """Every path runs forwards through `places`. A name has several only if branches disagree on the order."""

    def __init__(self, make_place: Callable[[str], P], ignored: Container[str]) -> None:
        self.places: list[P] = []
        self._make_place, self._ignored = make_place, ignored
        self._start = Place("")
        self._routes: dict[tuple[str, ...], Route[P]] = {}

    def route(self, names: tuple[str, ...]) -> Route[P]:
        """The route of names that have been admitted."""
        return self._routes[names]

    def admit(self, names: tuple[str, ...]) -> list[P]:
        """Makes room for a path. Returns the places that now have others before them than they had."""
        if names in self._routes:
            return []
        shifted: set[P] = set()
        visited: list[P] = []
        for name in names:
            if name not in self._ignored:
                followers = (visited[-1] if visited else self._start).followers
                if name not in followers:
                    followers[name] = self._find(name, self.places.index(visited[-1]) + 1 if visited else 0, shifted)
                visited.append(followers[name])
        self._routes[names] = Route(set(visited), visited[-1] if visited else None)
        return [place for place in self.places if place in shifted] if shifted else []

    def _find(self, name: str, start: int, shifted: set[P]) -> P:
        """A place for the name from `start` on: one that is there, one that can move there, or a new one."""
        known = [index for index, place in enumerate(self.places) if place.name == name]
        if later := [index for index in known if index >= start]:
            return self.places[later[0]]
        if known:
            stretch = self.places[known[-1] : start]
            moving = {stretch[0]}
            for place in stretch:
                if place in moving:
                    moving.update(place.followers.values())
            if stretch[-1] not in moving:
                self.places[known[-1] : start] = sorted(stretch, key=moving.__contains__)
                shifted.update(stretch)
                return stretch[0]
        self.places.insert(start, self._make_place(name))
        return self.places[start]
