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
from trimtab.study.proposing import inherited_cells, propose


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

    @property
    def is_free(self) -> bool:
        """False where the user, an interrupted trial or the trial's own past has chosen values."""
        history = self.history
        return self.retry_of is None and self.number not in history.queued and not self._continues

    @property
    def _continues(self) -> bool:
        return self.number in self.history.checkpoints

    def job(self, start_time: float, plan: Plan, heir_of: int | None = None) -> Job:
        """With `heir_of`, it goes on from that trial's checkpoint, which may be its own."""
        history, source = self.history, self.number if self.retry_of is None else self.retry_of
        attrs = history.trial_attrs.get(source, {}) if source in history.queued or source == heir_of else {}
        step = None if heir_of is None else history.checkpoints[heir_of].step
        return Job(self.number, history.seed_of(self.number), start_time, plan, self._given(), attrs, None, step)

    def _given(self) -> dict[str, Any]:
        labels = self.history.queued.get(self.number if self.retry_of is None else self.retry_of)
        return user_values(labels, self.objects) if labels else {}

    def choose(self, space: Space, in_use: Point, wished: Point | None = None) -> Choice:
        """A point that keeps the cells `in_use`, then those that the trial was given, then those `wished` for."""
        fixed = in_use
        if not self.is_free:
            source = self.number if self._continues else self.retry_of
            retried = {} if source is None else self.history.point(source)
            fixed = inherited_cells(space, self._given(), retried | in_use) | in_use
        (point, note), is_new = propose(self.sampler, space, self.history, self.number, (wished or {}) | fixed)
        layout = space.layout(point)
        if tuple(point) != layout.names:
            if point.keys() != layout.distributions.keys():
                raise ValueError(f"The sampler proposed {list(point)}, but the parameters are {list(layout.names)}")
            point = {name: point[name] for name in layout.names}
        return Choice(Plan(layout, point), is_new, note)

    def choose_rest(self, asked: dict[str, Distribution], cells: Point) -> Choice:
        """Samples the rest of a trial again, on the smaller space that its calls so far leave."""
        space, old = self.history.space.narrowed_to(asked), self.history.point(self.number)
        choice = self.choose(space, cells)
        if choice.is_new or not all(name in old and asked[name].holds(old[name]) for name in asked.keys() - cells):
            return choice
        if cells.items() <= old.items() and not space.misfits(old):  # only its own plan is left
            return Choice(Plan(space.layout(old), {name: old[name] for name in space if name in old}), True)
        return choice

    def keep(self, asked: dict[str, Distribution]) -> Choice:
        """The plan as it is, with what was asked for first."""
        layout, old = layout_of(self._with_rest(asked)), self.history.point(self.number)
        return Choice(Plan(layout, {name: old[name] for name in layout.names}, tentative=True), True)

    def adapt(self, asked: dict[str, Distribution], cells: Point) -> Choice:
        """A plan that owes nothing to other trials: the last value asked for keeps its position in its range."""
        wished, name = self.history.point(self.number), next(reversed(asked))
        if (planned := self.history.layouts[self.number].distributions.get(name)) is not None:
            unit = float(planned.units([wished.pop(name)])[0])
            if 0 <= unit <= 1:
                wished[name] = asked[name].at(unit)
        planner = self._replace(sampler=uninformed(self.sampler))
        return planner.choose(Space().narrowed_to(self._with_rest(asked)), cells, wished)

    def _with_rest(self, asked: dict[str, Distribution]) -> dict[str, Distribution]:
        return asked | self.history.layouts[self.number].distributions | asked
