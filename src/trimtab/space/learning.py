"""Learns a space from the ``suggest_*`` calls that trials made.

The calls are put in one order, and each has a rule that predicts it from earlier values. A trial that
contradicts a rule has either found a branch, or shows that the user edited the objective.

While the earlier values are discrete, the rule lists as many cases as it takes. The space then holds every
point that was tried, which is what keeps "no repeats" and "exhausted" exact. Old sightings are set aside only
when the same values led to another call, or when a change between two runs is too neat to be chance.

After a float nothing recurs, so nothing can be proved and no mistake repeats a point. A change that no one
parent explains is then taken for an edit and, if it does not last, for something that cannot be predicted.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trimtab.space.distributions import Categorical, Cell, Distribution, Point
from trimtab.space.layout import Layout
from trimtab.space.order import CallOrder, Place
from trimtab.space.rules import Blur, Outcome, Rule, Sighting, fit
from trimtab.space.space import Space

_FEW_VALUES = 40  # a parent with more would explain anything, since its values rarely recur
_FEW_PARENTS = 3
_ODDS_OF_AN_EDIT = 1000
_LONGEST_SUSPICION = 50
_REVIEWS = frozenset(2**power for power in range(4, 11))  # so many paths in, a simpler rule may have come to light
_MAX_REMEMBERED = 10_000

_Names = tuple[str, ...]


class Path(NamedTuple):
    """The calls that one run of the objective made."""

    layout: Layout
    cells: Sequence[Cell]
    whole: bool
    """The objective returned, so a parameter that it did not ask for was inactive."""
    run: str
    """The objective's code is most likely to change between two runs."""

    def continues(self, other: "Path") -> bool:
        return (
            not other.whole
            and tuple(other.cells) == tuple(self.cells[: len(other.cells)])
            and self.layout.starts_with(other.layout)
        )


class _Suspicion(NamedTuple):
    """Since a new run began, `former` has been wrong whenever it predicted `outcome`: at these `points`."""

    former: Rule
    outcome: Outcome
    points: list[Point]


@dataclass(eq=False)
class _Call(Place):
    """What is known of the call at one place."""

    rule: Rule = field(default_factory=Rule)
    outdated: dict[Outcome | _Names, int] = field(default_factory=dict)
    """Sightings of these outcomes, or skips by paths of these names, before that position are from older code."""
    guessed: dict[Outcome | _Names, int] = field(default_factory=dict)
    """The same for edits that were not proved, and may be taken back."""
    edited_at: int | None = None
    suspicion: _Suspicion | None = None


class SpaceLearner:
    """The space is a function of the paths alone, so a reopened study learns the same one."""

    def __init__(self, declared: Space) -> None:
        self._declared = declared
        self._paths: list[Path] = []
        self._standing: list[int] = []
        """The paths that are not just the start of the next."""
        self._run_start = 0
        self._order = CallOrder(_Call, ignored=declared.parameters)
        self._calls = self._order.places
        self._discrete: dict[str, Distribution] = {}
        """The latest distribution of each name that can be a parent."""
        self._familiar: dict[tuple[str, bool], tuple[list[int], set[tuple[Cell, ...]]]] = {}
        self._space: Space | None = declared

    def __len__(self) -> int:
        return len(self._paths)

    @property
    def space(self) -> Space:
        if self._space is None:
            learned = [(call.name, call.rule.parameter) for call in self._calls]
            steps = [(name, p) for name, p in learned if p.default or any(p.cases.values())]
            self._space = Space.in_steps([*self._declared.steps, *steps])
        return self._space

    def observe(self, path: Path) -> None:
        for call in self._order.admit(path.layout.names):
            self._refit(call, self._sightings(call))
        if self._paths and path.run != self._paths[-1].run:
            self._run_start = len(self._paths)
        checked = 0
        if self._paths and path.continues(self._paths[-1]):
            checked = len(self._paths[self._standing.pop()].cells)
        self._standing.append(len(self._paths))
        self._paths.append(path)
        if not self._is_familiar(path):
            self._check(path, checked)
        if len(self._standing) in _REVIEWS and path.whole:
            self._review()

    def _is_familiar(self, path: Path) -> bool:
        """Whether the rules have passed a path that differs in nothing that they look at."""
        key = path.layout.key, path.whole
        if key not in self._familiar:
            if len(self._familiar) > _MAX_REMEMBERED:
                self._familiar.clear()
            parents = {parent for call in self._calls for parent in call.rule.parents}
            self._familiar[key] = [i for i, name in enumerate(path.layout.names) if name in parents], set()
        indices, passed = self._familiar[key]
        case = tuple([path.cells[index] for index in indices])
        if case in passed:
            return True
        passed.add(case)
        return False

    def _check(self, path: Path, checked: int) -> None:
        """Shows each rule a path, of which they have already seen the first `checked` values."""
        route, distributions = self._order.route(path.layout.names), path.layout.distributions
        point = dict(zip(path.layout.names, path.cells, strict=True))
        self._discrete |= {name: d for name, d in distributions.items() if d.size < math.inf}
        earlier = {name: point[name] for name in self._declared if name in point}
        exact = all(distributions[name].size < math.inf for name in earlier)
        for call in self._calls if path.whole or route.last else ():
            outcome = distributions[call.name] if call in route.places else None
            if len(earlier) >= checked:
                self._show(call, Sighting(len(self._paths) - 1, earlier, outcome, exact))
            if call.suspicion or (call.rule.blur and outcome is not None):  # these count each sighting
                self._familiar.pop((path.layout.key, path.whole), None)
            if call is route.last and not path.whole:
                break
            if outcome is not None:
                earlier[call.name] = point[call.name]
                exact = exact and outcome.size < math.inf

    def _show(self, call: _Call, new: Sighting) -> None:
        if not call.rule.absorb(new):
            self._explain(call, new)
        if call.suspicion:
            self._weigh(call, call.suspicion, new)
        if call.rule.is_stale:
            self._space = None

    def _explain(self, call: _Call, new: Sighting) -> None:
        """Mends a rule that `new`, the latest sighting, contradicts."""
        if new.outcome is None:  # a new parameter is not in every branch after all
            call.outdated.pop(None, None)
        former, sightings = call.rule, self._sightings(call)
        expected = former.predict(new.earlier)
        old = [s for s in sightings[:-1] if former.blur.applied_to(s) == expected]
        lasted = call.edited_at is None or sum(s.position >= call.edited_at for s in old) > 1
        disproved = [s for s in sightings if s.outcome != new.outcome and s.earlier == new.earlier]
        if disproved:
            last = disproved[-1].position
            if lasted or last < max(self._run_start, call.edited_at or 0):
                cutoff = self._run_start if last < self._run_start else new.position
                skipped = [self._paths[s.position].layout.names for s in disproved if s.outcome is None]
                self._note_edit(call, call.outdated, [*skipped, *(s.outcome for s in disproved)], cutoff)
                return
        elif not new.exact and lasted and not self._fit(call, sightings, most_parents=1):
            self._note_edit(call, call.guessed, (s.outcome for s in old), new.position)
            return
        elif new.outcome in call.guessed or not (new.exact or lasted):
            call.guessed.clear()
            sightings = self._sightings(call)
        elif old and old[-1].position < self._run_start and not call.suspicion:
            call.suspicion = _Suspicion(former, expected, [])
        self._refit(call, sightings)

    def _weigh(self, call: _Call, suspicion: _Suspicion, new: Sighting) -> None:
        """A real branch is unlikely to have had all the cases of one side before any of the other."""
        if new.outcome == suspicion.outcome or len(suspicion.points) > _LONGEST_SUSPICION:
            call.suspicion = None
        elif suspicion.former.predict(new.earlier) == suspicion.outcome:
            suspicion.points.append(dict(new.earlier))
            before = sum(outcome == suspicion.outcome for outcome in call.rule.cases.values())
            since = len(set(map(call.rule.case_of, suspicion.points)))
            if math.comb(before + since, since) >= _ODDS_OF_AN_EDIT:
                self._note_edit(call, call.guessed, [suspicion.outcome], new.position)

    def _note_edit(
        self, call: _Call, cutoffs: dict[Outcome | _Names, int], outcomes: Iterable[Outcome | _Names], cutoff: int
    ) -> None:
        cutoffs.update(dict.fromkeys(outcomes, cutoff))
        call.edited_at, call.suspicion = cutoff, None
        self._refit(call, self._sightings(call))
        for other in self._calls:
            if other is not call and call.name in other.rule.parents:
                self._refit(other, self._sightings(other))

    def _review(self) -> None:
        for call in self._calls:
            if call.rule.blur < Blur.RANGE and (call.rule.blur or len(call.rule.cases) > len(self._standing) / 4):
                self._refit(call, self._sightings(call))

    def _sightings(self, call: _Call) -> list[Sighting]:
        """What the paths show of a call, less those that today's objective could not have taken so far."""
        above = self._calls[: self._calls.index(call)]
        edited, early = [other for other in above if other.outdated or other.guessed], {None, *above}
        names_above: dict[_Names, set[str]] = {}
        sightings = []
        for position in self._standing:
            path = self._paths[position]
            names, distributions = path.layout.names, path.layout.distributions
            route = self._order.route(names)
            outcome, ends_early = distributions[call.name] if call in route.places else None, route.last in early
            # A new parameter may be in just one branch. Another that goes on past it will show by itself if it
            # has it too, but one that ends before it has to be tried again.
            reasons = [outcome] if outcome is not None else [names, None] if ends_early else [names]
            cutoff = max(call.guessed.get(outcome, 0), *(call.outdated.get(reason, 0) for reason in reasons))
            if (ends_early and not path.whole) or position < cutoff:
                continue
            if names not in names_above:
                names_above[names] = {*self._declared, *(other.name for other in above if other in route.places)}
            wanted = names_above[names]
            earlier = {name: cell for name, cell in zip(names, path.cells, strict=True) if name in wanted}
            if not any(self._rules_out(other, position, earlier) for other in edited):
                exact = path.layout.discrete or all(distributions[name].size < math.inf for name in earlier)
                sightings.append(Sighting(position, earlier, outcome, exact))
        return sightings

    def _rules_out(self, edited: _Call, position: int, point: Point) -> bool:
        if edited.rule.blur or position >= (edited.edited_at or 0):
            return False
        layout = self._paths[position].layout
        then = layout.distributions[edited.name] if edited in self._order.route(layout.names).places else None
        now = edited.rule.cases.get(edited.rule.case_of(point), then)
        return (now is None) != (then is None) or (now is not None and not now.holds(point[edited.name]))

    def _refit(self, call: _Call, sightings: list[Sighting]) -> None:
        """Takes the rule that gives up least."""
        all_exact = all(sighting.exact for sighting in sightings)
        for blur in Blur:
            rule = self._fit(call, sightings, _FEW_PARENTS, blur)
            if rule and len(rule.parents) > 1 and len(rule.cases) > len(sightings) / 2:
                rule = None  # so many cases would fit anything
            if rule is None and (all_exact or blur >= Blur.PRESENCE_AFTER_FLOATS):
                rule = self._fit(call, sightings, None, blur)
            if rule is not None:
                call.rule, self._space = rule, None
                self._familiar.clear()
                return

    def _fit(
        self, call: _Call, sightings: list[Sighting], most_parents: int | None, blur: Blur = Blur.NOTHING
    ) -> Rule | None:
        """With a limit on their number, only parents with few values are considered."""
        above = [*self._declared, *(other.name for other in self._calls[: self._calls.index(call)])]
        candidates = [
            name
            for name in reversed(above)
            if name in self._discrete and (most_parents is None or self._discrete[name].size <= _FEW_VALUES)
        ]
        # Branches mostly hang on a choice, and on one that was asked shortly before.
        candidates.sort(key=lambda name: not isinstance(self._discrete[name], Categorical))
        return fit(sightings, dict.fromkeys(candidates), most_parents or len(candidates), blur)
