"""A table that predicts one ``suggest_*`` call from the values before it, and how it is fitted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from trimtab.space.distributions import Categorical, Distribution, Point
from trimtab.space.parameter import Case, Parameter

Outcome = Distribution | None
"""What a run of the objective asked for. None if it did not ask."""

_SOME_RANGE = Categorical(["some range"])
_SETTLED = 12  # a range that varied is taken as fixed after this many equal sightings in a row


class Sighting(NamedTuple):
    position: int
    """Which of the learner's paths it is from."""
    earlier: Point
    outcome: Outcome
    exact: bool
    """The earlier values are all discrete, so they may recur, and a wrong prediction could repeat a point."""


class Blur(IntEnum):
    """What a rule has given up predicting. Each level includes those before it."""

    NOTHING = 0
    RANGE_AFTER_FLOATS = 1
    PRESENCE_AFTER_FLOATS = 2
    RANGE = 3
    PRESENCE = 4

    def applied_to(self, sighting: Sighting) -> Outcome:
        needed = Blur.RANGE if sighting.exact else Blur.RANGE_AFTER_FLOATS
        return _SOME_RANGE if self >= needed + (sighting.outcome is None) else sighting.outcome


@dataclass
class Rule:
    """Agrees with every sighting that it was fitted to or has absorbed, as far as `blur` lets it see."""

    parents: tuple[str, ...] = ()
    cases: dict[Case, Outcome] = field(default_factory=lambda: {(): None})
    default: Outcome = None
    blur: Blur = Blur.NOTHING
    _exceptions: dict[Case, Outcome] = field(default_factory=dict)
    _example: Outcome = None
    _varies: bool = False
    _streak: tuple[Outcome, int] = None, 0
    _parameter: Parameter | None = None

    def case_of(self, point: Point) -> Case:
        return tuple(map(point.get, self.parents))

    def predict(self, point: Point) -> Outcome:
        return self.cases.get(self.case_of(point), self.default)

    def absorb(self, sighting: Sighting) -> bool:
        """Takes a sighting in. False if it contradicts a known case."""
        case, outcome = self.case_of(sighting.earlier), self.blur.applied_to(sighting)
        if self.cases.setdefault(case, outcome) != outcome:
            return False
        if outcome != self.default and case not in self._exceptions:
            self._exceptions[case], self._parameter = outcome, None
        if outcome is _SOME_RANGE and sighting.outcome is not None:
            self._follow(sighting.outcome)
        return True

    def _follow(self, seen: Distribution) -> None:
        latest, count = self._streak
        self._streak = seen, count + 1 if seen == latest else 1
        if self._example is None or (self._varies and self._streak[1] >= _SETTLED):
            self._example, self._varies, self._parameter = seen, False, None
        elif not self._varies and seen != self._example:
            self._varies, self._parameter = True, None

    @property
    def is_stale(self) -> bool:
        """Whether `parameter` has changed since it was last read."""
        return self._parameter is None

    @property
    def parameter(self) -> Parameter:
        if self._parameter is None:
            default, cases = self.default, self._exceptions.copy()
            if self.blur:
                default = self._example if default is _SOME_RANGE else default
                cases = {case: self._example if seen is _SOME_RANGE else seen for case, seen in cases.items()}
            self._parameter = Parameter(default, self.parents if cases else (), cases, varies=self._varies)
        return self._parameter


def fit(
    sightings: Sequence[Sighting], candidates: Collection[str], most_parents: int, blur: Blur = Blur.NOTHING
) -> Rule | None:
    """Adds the most telling parent until they explain every outcome. Of equals, the first candidate wins."""
    if not sightings:
        return Rule()
    outcomes = [blur.applied_to(sighting) for sighting in sightings]
    codes = {outcome: code for code, outcome in enumerate(dict.fromkeys(outcomes))}
    target = [codes[outcome] for outcome in outcomes]
    columns = {name: [s.earlier.get(name) for s in sightings] for name in candidates} if len(codes) > 1 else {}

    def doubt(parents: Collection[str]) -> tuple[int, int]:
        chosen = [columns[name] for name in parents]
        cases = len(set(zip(*chosen, strict=True))) or 1
        return max(len(set(zip(target, *chosen, strict=True))) - cases, 0), cases

    if doubt(columns)[0]:
        return None
    parents: list[str] = []
    while doubt(parents)[0]:
        if len(parents) == most_parents:
            return None
        parents.append(min((name for name in columns if name not in parents), key=lambda n: doubt([*parents, n])))
    for name in parents[:-1]:  # a later choice may have made an earlier one needless
        if not doubt(others := [other for other in parents if other != name])[0]:
            parents = others
    # In a case not yet seen it is cheaper to be asked for a value than to have planned one in vain.
    rule = Rule(tuple(parents), {}, None if None in codes else outcomes[-1], blur)
    for sighting in sightings:
        rule.absorb(sighting)
    return rule
