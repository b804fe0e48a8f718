"""Chooses a trial's values: at its start, and again when its objective asks for something else."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from trimtab.execution.trial import Job, Plan
from trimtab.history import History
from trimtab.history.records import user_values
from trimtab.samplers import Sampler
from trimtab.samplers.random import uninformed
from trimtab.space import Distribution, Point, Space
from trimtab.space.layout import layout_of
from trimtab.study.proposing import defaults_were_tried, inherited_cells, propose


class Choice(NamedTuple):
    plan: Plan
    is_new: bool
    note: Any = None


class Planner(NamedTuple):
    """Plans one trial. It only reads."""

    sampler: Sampler
    history: History
    objects: Mapping[str, Any]
    number: int
    retry_of: int | None
    time_left: float | None = None

    @property
    def is_free(self) -> bool:
        """False where the user, an interrupted trial or the trial's own past has chosen values."""
        history = self.history
        return self.retry_of is None and self.number not in history.queued and self._past is None

    @property
    def _past(self) -> int | None:
        """The trial whose values this one is bound to: itself, once it has a checkpoint, or one that it confirms."""
        return self.number if self.number in self.history.checkpoints else self.history.confirms.get(self.number)

    @property
    def knows_every_point(self) -> bool:
        return self.history.space.is_certain or hasattr(self.sampler, "why_exhausted")

    def searched(self, own: Space) -> Space:
        overrides = self.history.overrides_of(self.number) if self.history.rounds else None
        return own if overrides is None else overrides.over(own)

    def job(self, start_time: float, plan: Plan, heir_of: int | None = None) -> Job:
        """With `heir_of`, it goes on from that trial's checkpoint, which may be its own."""
        history, source = self.history, self.number if self.retry_of is None else self.retry_of
        attrs = history.trial_attrs.get(source, {}) if source in history.queued or source == heir_of else {}
        step = None if heir_of is None else history.checkpoints[heir_of].step
        return Job(self.number, history.seed_of(self.number), start_time, plan, self._given(), attrs, None, step)

    def _given(self) -> dict[str, Any]:
        labels = self.history.queued.get(self.number if self.retry_of is None else self.retry_of)
        return user_values(labels, self.objects) if labels else {}

    def choose(self, own: Space, in_use: Point, wished: Point | None = None) -> Choice:
        """A point that keeps the cells `in_use`, then those that the trial was given, then those `wished` for.

        The plan has the objective's `own` ranges, so a trial needs to know nothing of overrides.
        """
        fixed, space, is_new = in_use, self.searched(own), False
        if not self.is_free:
            source = self.retry_of if self._past is None else self._past
            past = {} if source is None else self.history.point(source)
            fixed = inherited_cells(own, self._given(), past | in_use) | in_use
        elif space.defaults and not defaults_were_tried(self.history, space, self.number):
            first = (wished or {}) | space.defaults | fixed
            (point, note), is_new = propose(self.sampler, space, self.history, self.number, first, self.time_left)
        if not is_new:
            fixed = (wished or {}) | fixed
            (point, note), is_new = propose(self.sampler, space, self.history, self.number, fixed, self.time_left)
        layout = own.layout(point)
        if tuple(point) != layout.names:
            if point.keys() != layout.distributions.keys():
                raise ValueError(f"The sampler proposed {list(point)}, but the parameters are {list(layout.names)}")
            point = {name: point[name] for name in layout.names}
        return Choice(Plan(layout, point), is_new, note)

    def choose_rest(self, asked: dict[str, Distribution], cells: Point) -> Choice:
        """Samples the rest of a trial again, on the smaller space that its calls so far leave."""
        own, old = self.history.own_space.narrowed_to(asked), self.history.point(self.number)
        choice = self.choose(own, cells)
        if choice.is_new or not all(name in old for name in asked):
            return choice
        if cells.items() <= old.items() and not self.searched(own).misfits(old):  # only its own plan is left
            return Choice(Plan(own.layout(old), {name: old[name] for name in own if name in old}), True)
        return choice

    def keep(self, asked: dict[str, Distribution]) -> Choice:
        """The plan as it is, with what was asked for first."""
        layout, old = layout_of(self._with_rest(asked)), self.history.point(self.number)
        return Choice(Plan(layout, {name: old[name] for name in layout.names}, tentative=True), True)

    def adapt(self, asked: dict[str, Distribution], cells: Point) -> Choice:
        """A plan that owes nothing to other trials: the last value asked for keeps its position in its range."""
        wished, name = self.history.point(self.number), next(reversed(asked))
        if (planned := self.history.layouts[self.number].distributions.get(name)) is not None:
            overrides = self.history.overrides_of(self.number)
            before, after = (overrides.applied(name, one) if overrides else one for one in (planned, asked[name]))
            unit = float(before.units([wished.pop(name)])[0])
            if 0 <= unit <= 1:
                wished[name] = after.at(unit)
        planner = self._replace(sampler=uninformed(self.sampler))
        return planner.choose(Space().narrowed_to(self._with_rest(asked)), cells, wished)

    def _with_rest(self, asked: dict[str, Distribution]) -> dict[str, Distribution]:
        return asked | self.history.layouts[self.number].distributions | asked
