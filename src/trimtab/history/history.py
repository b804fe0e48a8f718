"""Folds a study's events into its columns."""

import bisect
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from trimtab.history import events
from trimtab.history.columns import Checkpoint, Columns, Earlier, Origin, Progress, Round
from trimtab.history.events import Ending, Event, StudyDirection, TrialState
from trimtab.space import Cell, Space
from trimtab.space.layout import EMPTY_LAYOUT, distribution_from_json
from trimtab.space.learning import Path, SpaceLearner
from trimtab.space.overrides import Overrides

MAX_RETRIES = 2
_LEADERS = 200
_STATES = {Ending.COMPLETE: TrialState.COMPLETE, Ending.PRUNED: TrialState.PRUNED}
_JUDGED = frozenset({Ending.COMPLETE, Ending.PRUNED, Ending.BAD})
_ENDINGS = {ending.value: (ending, _STATES.get(ending, TrialState.FAIL)) for ending in Ending}


class History(Columns):
    """What is known of a study. Samplers and schedulers read it; only `fold` changes it."""

    def fold(self, event: Event) -> None:
        _FOLDS[type(event)](self, event)

    def _add_path(self, path: Path) -> None:
        self.paths.append(path)
        if self.rounds and self.rounds[-1].overrides.unbound:
            self.rounds[-1].overrides.bind(path.layout, path.run)

    def _add_row(self) -> None:
        self.states.append(TrialState.WAITING)
        self.endings.append(None)
        self.values.append(None)
        self.losses.append(math.nan)
        self.layouts.append(EMPTY_LAYOUT)
        self.start_times.append(None)
        self.end_times.append(None)

    def _set_cells(self, number: int, layout_key: str, cells: Sequence[Cell]) -> None:
        if self.layouts[number] is not EMPTY_LAYOUT:
            self.visited.unplan(number)
            for name in self.layouts[number].names:
                self._columns[name][number] = None
        self.layouts[number] = layout = self.known_layouts[layout_key]
        for column, cell in zip(self._columns_of[layout_key], cells, strict=True):
            if len(column) == number:
                column.append(cell)
            else:
                column.extend([None] * (number + 1 - len(column)))
                column[number] = cell
        self.visited.plan(number, layout, cells)

    def _configured(self, event: events.Configured) -> None:
        self.settings |= event.settings
        self.directions = [StudyDirection[name.upper()] for name in self.settings["directions"]]
        self._sign = self.directions[0].sign
        if "seed" in event.settings:
            self._seeds.append((event.settings["seed"], len(self)))
        if "earlier" in event.settings:
            self.earlier = [Earlier(**one) for one in event.settings["earlier"]]
        if "space" in event.settings:
            self.declared = self._own_declared or Space.from_json(event.settings["space"])
            self.paths, self._learner = [], SpaceLearner(self.declared)

    def _round_began(self, event: events.RoundBegan) -> None:
        ranges = {name: distribution_from_json(described) for name, described in event.ranges.items()}
        first = next(iter(self.waiting), len(self))
        self.rounds.append(Round(first, ranges, event.automatic, event.note, Overrides(ranges, event.replaced)))

    def _layout_defined(self, event: events.LayoutDefined) -> None:
        self.known_layouts[event.key] = layout = self.known_layouts[event.base or EMPTY_LAYOUT.key].plus(
            event.distributions
        )
        self._columns_of[event.key] = [self._columns.setdefault(name, []) for name in layout.names]

    def _queued(self, event: events.Queued) -> None:
        self._add_row()
        self.queued[event.number] = event.labels
        self.waiting[event.number] = None

    def _started(self, event: events.Started) -> None:
        number = event.number
        if number == len(self.states):
            self._add_row()
        else:
            del self.waiting[number]
        self.states[number], self.start_times[number] = TrialState.RUNNING, event.time
        # Each is kept for good, so one copy serves all: of the run's name, and of a trial's cells.
        self.running[number], cells = sys.intern(event.run), tuple(event.cells)
        layout = self.known_layouts[event.layout]
        if 0 < number == len(self.states) - 1 and self.layouts[number - 1] is layout:  # its columns all end here
            for column, cell in zip(self._columns_of[event.layout], cells, strict=True):
                column.append(cell)
            self.layouts[number] = layout
            self.visited.plan(number, layout, cells)
        else:
            self._set_cells(number, event.layout, cells)
        self.progress[number] = Progress(0, len(self.judged))
        if event.note is not None:
            self.note = event.note
        if event.confirms is not None:
            self.confirms[number] = event.confirms
        if event.schedule_note is not None:
            self.schedule_notes[number] = event.schedule_note
        if event.retry_of is not None:
            self.retry_of[number] = event.retry_of
            self.to_retry.pop(event.retry_of, None)
            self._retries_in_vain[number] = self._retries_in_vain.get(event.retry_of, 0) + 1
            self._drop_checkpoints(event.retry_of)
            for inherited in (self.queued, self.schedule_notes):
                if event.retry_of in inherited:
                    inherited[number] = inherited[event.retry_of]

    def _inherited(self, event: events.Inherited) -> None:
        number, source, step, key = event
        self.checkpoints[number] = self.last_saved[number] = Checkpoint(step, key)
        self.resumed_at[number] = step
        self.reports[number] = {at: value for at, value in self.reports.get(source, {}).items() if at <= step}
        if source in self.step_counts:
            self.step_counts[number] = self.step_counts[source]
        origin = self.origins.get(source) if number in self.retry_of else Origin(source, step)
        if origin is not None:
            self.origins[number] = origin

    def _drop_checkpoints(self, number: int) -> None:
        self.checkpoints.pop(number, None)
        self.last_saved.pop(number, None)
        self.resumed_at.pop(number, None)

    def _replanned(self, event: events.Replanned) -> None:
        self._set_cells(event.number, event.layout, event.cells)
        asked = self.known_layouts[event.layout].first(event.asked)
        self._add_path(Path(asked, event.cells[: event.asked], False, self.running[event.number]))
        judged_before = self.progress[event.number].judged_before
        if event.asked and (reports := self.reports.get(event.number)):
            self._asks_late |= max(reports) > self.resumed_at.get(event.number, -1)
        if not event.asked:  # it starts again, and what it recorded belongs to other values
            judged_before = len(self.judged)
            for column in (self.trial_attrs, self.reports, self.constraints, self.gradients, self.origins):
                column.pop(event.number, None)
            self._drop_checkpoints(event.number)
        self.progress[event.number] = Progress(event.asked, judged_before)

    def _paused(self, event: events.Paused) -> None:
        number = event.number
        self._set_cells(number, event.layout, event.cells)
        self._add_path(Path(self.layouts[number], event.cells, not self._asks_late, self.running.pop(number)))
        del self.progress[number]
        self.states[number], self.paused[number] = TrialState.WAITING, None

    def _resumed(self, event: events.Resumed) -> None:
        number = event.number
        self.states[number], self.running[number] = TrialState.RUNNING, event.run
        self.endings[number] = self.end_times[number] = None
        self.progress[number] = Progress(0, len(self.judged))
        self.failures.pop(number, None)
        self.to_retry.pop(number, None)
        if number in self.paused:
            del self.paused[number]
            self.resumed_at[number] = self.checkpoints[number].step
        else:
            self.visited.plan(number, self.layouts[number], tuple(self.point(number).values()))

    def _probed(self, event: events.Probed) -> None:
        self._add_path(Path(self.known_layouts[event.layout], event.cells, event.whole, event.run))

    def _reported(self, event: events.Reported) -> None:
        self.reports.setdefault(event.number, {})[event.step] = event.value

    def _curve(self, event: events.Curve) -> None:
        self.reports.setdefault(event.number, {}).update(zip(event.steps, event.values, strict=True))

    def _steps_counted(self, event: events.StepsCounted) -> None:
        self.step_counts[event.number] = event.total

    def _saved(self, event: events.Saved) -> None:
        self.last_saved[event.number] = Checkpoint(event.step, event.key)
        if event.step + 1 < self.step_counts.get(event.number, math.inf):
            if event.step > self.resumed_at.get(event.number, -1):
                self._retries_in_vain.pop(event.number, None)
            self.checkpoints[event.number] = self.last_saved[event.number]

    def _constrained(self, event: events.Constrained) -> None:
        self.constraints.setdefault(event.number, {}).update(event.values)

    def _gradient_set(self, event: events.GradientSet) -> None:
        self.gradients.setdefault(event.number, {}).update(event.gradient)

    def _attr_set(self, event: events.AttrSet) -> None:
        attrs = self.user_attrs if event.number is None else self.trial_attrs.setdefault(event.number, {})
        attrs[event.key] = event.value

    def _annotated(self, event: events.Annotated) -> None:
        self.system_attrs.setdefault(event.number, {}).update(event.attrs)

    def _finished(self, event: events.Finished) -> None:
        number, (ending, state) = event.number, _ENDINGS[event.ending]
        if event.layout is not None and event.cells is not None:
            self._set_cells(number, event.layout, event.cells)
        run, layout = "", self.layouts[number]
        if number in self.paused:
            del self.paused[number]
        else:
            run = self.running.pop(number)
            del self.progress[number]
        cells = self.visited.settle(number, cut_short=event.whole is False, ending=ending)
        if event.whole is not None:
            self._add_path(Path(layout, cells, event.whole, run))
        self.states[number] = state
        self.endings[number], self.values[number], self.end_times[number] = ending, event.values, event.time
        if event.metrics:
            self.metrics[number] = event.metrics
        if event.reason is not None:
            self.failures[number] = event.reason, event.traceback

        if number not in self.confirms:
            self._judge(number, ending, has_a_point=bool(cells))
        is_timed = run != events.ADDED_RUN and not events.is_asked(run) and number not in self.resumed_at
        if is_timed and ending is Ending.COMPLETE:
            self.timed.append(number)
        if self.last_saved and number not in self.to_retry:
            self._keep_only_best_checkpoints(number)

    def _judge(self, number: int, ending: Ending, has_a_point: bool) -> None:
        if ending is Ending.COMPLETE and (values := self.values[number]):
            self._rank(number, values[0] * self._sign)
        elif ending is Ending.BAD:
            self.losses[number] = math.inf
        if ending in _JUDGED:
            self.judged.append(number)
        elif ending is not Ending.WITHDRAWN:
            is_worth_it = has_a_point or number in self.queued or number in self.checkpoints
            if is_worth_it and self._retries_in_vain.get(number, 0) < MAX_RETRIES:
                self.to_retry[number] = None

    def _keep_only_best_checkpoints(self, ended: int) -> None:
        self.checkpoints.pop(ended, None)
        self.resumed_at.pop(ended, None)
        winners = {self.best} if len(self.directions) == 1 else set(self.front)
        for number in {ended, *self._winners} - winners:
            self.last_saved.pop(number, None)
        self._winners = winners & self.last_saved.keys()

    def _rank(self, number: int, loss: float) -> None:
        self.losses[number] = loss
        if number in self.constraints and self.violation(number) > 0:
            return
        if len(self.leaders) < _LEADERS or loss < self.leaders[-1][0]:
            bisect.insort(self.leaders, (loss, number))
            del self.leaders[_LEADERS:]


_FOLDS: Mapping[type, Callable[[History, Any], None]] = {
    events.Configured: History._configured,
    events.RoundBegan: History._round_began,
    events.LayoutDefined: History._layout_defined,
    events.Queued: History._queued,
    events.Started: History._started,
    events.Replanned: History._replanned,
    events.Inherited: History._inherited,
    events.Paused: History._paused,
    events.Resumed: History._resumed,
    events.Probed: History._probed,
    events.Reported: History._reported,
    events.Curve: History._curve,
    events.StepsCounted: History._steps_counted,
    events.Saved: History._saved,
    events.Constrained: History._constrained,
    events.GradientSet: History._gradient_set,
    events.AttrSet: History._attr_set,
    events.Annotated: History._annotated,
    events.Finished: History._finished,
}
