"""Learns a space from the ``suggest_*`` calls that trials made.

Each parameter has a rule that predicts its distribution, or its absence, from earlier values. A trial
that contradicts the rule means one of three things, tried in this order:

1. The parameter depends on an earlier one with few values: a branch.
2. The user edited the objective, so the trials that showed the old behaviour no longer count.
3. It depends on several earlier values. If those are discrete the rule lists the cases, which keeps
   "no repeats" and "exhausted" exact. Otherwise it is erratic, and is sampled when it is asked for.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trimtab.space.distributions import Categorical, Cell, Distribution, Point
from trimtab.space.layout import Layout
from trimtab.space.parameter import Case, Parameter
from trimtab.space.space import Space

_FEW_VALUES = 40  # a parent with more would explain anything, since its values rarely recur
_SETTLED = 12  # an erratic range is taken as fixed after this many equal sightings in a row

Outcome = Distribution | None


class Path(NamedTuple):
    """The calls that one run of the objective made."""

    layout: Layout
    cells: Sequence[Cell]
    whole: bool
    """The objective returned, so a parameter that it did not ask for was inactive."""
    run: str
    """The objective's code cannot change within one run."""


class _Sighting(NamedTuple):
    position: int
    run: str
    point: Point
    outcome: Outcome


@dataclass
class _Rule:
    default: Outcome = None
    parents: tuple[str, ...] = ()
    cases: dict[Case, Outcome] = field(default_factory=dict)
    erratic: bool = False
    varies: bool = False
    latest: Outcome = None
    streak: int = 0
    edited_in: str | None = None
    outdated: dict[Outcome, int] = field(default_factory=dict)
    """Sightings of these outcomes before that position are from older code."""

    def parameter(self) -> Parameter:
        exceptions = {case: outcome for case, outcome in self.cases.items() if outcome != self.default}
        return Parameter(self.default, self.parents if exceptions else (), exceptions, varies=self.varies)


class SpaceLearner:
    """The space is a function of the paths alone, so a reopened study learns the same one."""

    def __init__(self, declared: Space) -> None:
        self._declared = declared
        self._paths: list[Path] = []
        self._order = list(declared)
        self._rules: dict[str, _Rule] = {}
        self._sizes = {
            name: max((d.size for d in p.distributions), default=math.inf) for name, p in declared.parameters.items()
        }
        self._choices: set[str] = set()
        self._space: Space | None = declared

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def space(self) -> Space:
        if self._space is None:
            learned = {name: self._rules[name].parameter() for name in self._order if name in self._rules}
            self._space = Space.of(self._declared.parameters | {n: p for n, p in learned.items() if p.distributions})
        return self._space

    def observe(self, path: Path) -> None:
        self._paths.append(path)
        only = self._space.only_layout if self._space else None
        if only is not None and only.key == path.layout.key:
            return
        self._meet(path.layout)
        point = dict(zip(path.layout.names, path.cells, strict=True))
        for name in self._order[len(self._declared) :]:
            outcome = path.layout.distributions.get(name)
            if outcome is not None or path.whole:
                self._check(name, _Sighting(len(self._paths) - 1, path.run, point, outcome))

    def _meet(self, layout: Layout) -> None:
        """Places each new name right after the one that was asked before it."""
        previous = None
        for name, distribution in layout.distributions.items():
            if name in self._declared.parameters:
                continue
            if name not in self._rules:
                self._order.insert(len(self._declared) if previous is None else self._order.index(previous) + 1, name)
                self._rules[name] = _Rule()
                if isinstance(distribution, Categorical):
                    self._choices.add(name)
            self._sizes[name] = distribution.size
            previous = name

    def _check(self, name: str, new: _Sighting) -> None:
        rule = self._rules[name]
        if rule.erratic:
            self._follow_erratic(rule, new)
            return
        case = tuple(map(new.point.get, rule.parents))
        expected = rule.cases.get(case, rule.default)
        if rule.parents and case not in rule.cases:
            rule.cases[case] = new.outcome
        elif expected != new.outcome:
            self._explain(name, new, expected)
        if expected != new.outcome:
            self._space = None

    def _follow_erratic(self, rule: _Rule, new: _Sighting) -> None:
        if new.outcome is None:
            return
        rule.streak = rule.streak + 1 if new.outcome == rule.latest else 1
        rule.latest = new.outcome
        if rule.varies and rule.streak >= _SETTLED:
            rule.default, rule.varies, self._space = new.outcome, False, None
        elif not rule.varies and new.outcome != rule.default:
            rule.varies, self._space = True, None

    def _explain(self, name: str, new: _Sighting, expected: Outcome) -> None:
        rule = self._rules[name]
        earlier = self._order[: self._order.index(name)]
        discrete = [other for other in earlier if self._sizes[other] < math.inf]
        few_valued = [other for other in discrete if self._sizes[other] <= _FEW_VALUES]
        exact = all(self._sizes[other] < math.inf for other in earlier if other in new.point)
        sightings = self._sightings(name)
        if self._fit(rule, sightings, few_valued, most_parents=1):
            return

        old = [sighting for sighting in sightings if sighting.outcome == expected]
        proven = any(all(s.point.get(other) == new.point.get(other) for other in earlier) for s in old)
        across_runs = all(sighting.run != new.run for sighting in old)
        if exact and not proven and new.outcome in rule.outdated:  # it is back, so that was no edit
            rule.outdated.clear()
        elif across_runs or ((proven or not exact) and rule.edited_in != new.run):
            rule.outdated[expected], rule.edited_in = new.position, new.run
        sightings = self._sightings(name)
        if self._fit(rule, sightings, few_valued, most_parents=1):
            return
        if exact and self._fit(rule, sightings, discrete, most_parents=len(discrete)):
            return
        ranges = list(dict.fromkeys(s.outcome for s in reversed(sightings) if s.outcome is not None))
        self._rules[name] = _Rule(ranges[0], erratic=True, varies=len(ranges) > 1 or rule.edited_in == new.run)

    def _sightings(self, name: str) -> list[_Sighting]:
        outdated = self._rules[name].outdated
        return [
            _Sighting(position, path.run, dict(zip(path.layout.names, path.cells, strict=True)), outcome)
            for position, path in enumerate(self._paths)
            if ((outcome := path.layout.distributions.get(name)) is not None or path.whole)
            and position >= outdated.get(outcome, 0)
        ]

    def _fit(self, rule: _Rule, sightings: list[_Sighting], candidates: list[str], most_parents: int) -> bool:
        """Adds the most telling parent until the outcome is a function of them. False if it never is."""

        def doubt(parents: Iterable[str]) -> tuple[int, int]:
            pairs = {(tuple(map(s.point.get, parents)), s.outcome) for s in sightings}
            cases = len({case for case, _ in pairs})
            return len(pairs) - cases, cases

        parents: tuple[str, ...] = ()
        while doubt(parents)[0]:
            unused = [other for other in reversed(candidates) if other not in parents]
            if not unused or len(parents) == most_parents:
                return False
            parents += (min(unused, key=lambda other: (*doubt((*parents, other)), other not in self._choices)),)
        rule.parents = parents
        rule.cases = {tuple(map(s.point.get, parents)): s.outcome for s in sightings} if parents else {}
        rule.default = None if None in rule.cases.values() else sightings[-1].outcome
        return True
