"""What the trials say about each parameter's range, with the evidence."""

import itertools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from trimtab.analysis import ranges
from trimtab.analysis.observations import outcomes
from trimtab.analysis.ranges import LOW, SIDE_NAMES, Range
from trimtab.history import History
from trimtab.seeds import keyed_rng
from trimtab.space import Categorical, Cell, Distribution, Int, Space

if TYPE_CHECKING:
    from trimtab.analysis.survey import Effect, Survey

Action = Literal["keep", "narrow", "drop", "widen", "needs limits", "refine", "no effect", "unknown"]
_LEAST_ACTIVE = 8
_STRETCHES, _MOST_CHOICES = 12, 100
_LEAST_CUT = 0.15
_FEW_VALUES = 12
_NEGLIGIBLE, _MOST_HIDDEN = 0.03, 0.5  # effects, in standard deviations of the results


@dataclass(frozen=True)
class Finding:
    """The advice on one parameter."""

    name: str
    action: Action
    current: Distribution | None
    """None where the range varies from trial to trial."""
    proposed: Distribution | None
    evidence: str
    odds: float = 0.0
    """The estimated chance that the best point needs a value which `proposed` leaves out."""
    needs_limits: tuple[float, float] | None = None
    """The `limits` to give, where the range should be widened and may not be."""


def trials_needed(space: Space) -> int:
    varied = sum(distribution is None or distribution.size > 1 for distribution in space.values())
    wanted = max(12, 3 * varied)
    return int(min(wanted, space.size)) if varied else wanted


class _Uses(NamedTuple):
    """The trials that have a parameter, best first."""

    numbers: np.ndarray
    units: np.ndarray
    losses: np.ndarray
    has_old_choice: np.ndarray


class Examination:
    """One model of the trials in and near `space`, from which each parameter's finding is drawn."""

    def __init__(self, history: History, space: Space, objective: int, size: int = 300) -> None:
        self._history, self._space = history, space
        self._sign = history.directions[objective].sign
        seen = outcomes(history, space, objective).near()
        self._seen = seen = seen.take(seen.best_first)
        self._columns = {name: column for column, name in enumerate(space)}
        self._has_old_choice = np.count_nonzero((seen.rows < 0) & (seen.encoding.is_choice > 0), axis=1) > 0
        self._modelled = seen.thinned(size, share_of_good=0.4)
        self.trials = int(np.isfinite(seen.losses).sum())

    def findings(self, risk: float, only_cuts: bool = False) -> list[Finding]:
        """All that they leave out together holds the best point with odds of at most `risk`."""
        from trimtab.analysis.survey import Survey
        from trimtab.numerics.threads import one_thread

        names, rng = list(self._space), keyed_rng(len(self._history.judged), "advice")
        settled = {name: finding for name in names if (finding := self._without_a_model(name))}
        if len(settled) == len(names):
            return list(settled.values())
        with one_thread():
            survey = Survey(self._modelled, rng)
            effects = {name: survey.effect(column) for column, name in enumerate(names) if name not in settled}
            settled |= {name: self._undetected(name, e, survey) for name, e in effects.items() if not _is_detected(e)}
            for name in sorted(set(effects) - set(settled), key=lambda name: (effects[name].size, name)):
                settled[name] = self._finding(name, survey, risk / (len(names) - len(settled)), only_cuts)
                risk -= settled[name].odds
        return [settled[name] for name in names]

    def _uses(self, name: str) -> _Uses:
        units = self._seen.rows[:, self._columns[name]]
        columns: list[np.ndarray] = [self._seen.numbers, units, self._seen.losses, self._has_old_choice]
        return _Uses(*(column[~np.isnan(units)] for column in columns))

    def unchanged(self, name: str, action: Action, evidence: str) -> Finding:
        return Finding(name, action, self._space[name], self._space[name], evidence)

    def _without_a_model(self, name: str) -> Finding | None:
        distribution, column = self._space[name], self._columns[name]
        if distribution is not None and distribution.size == 1:
            return self.unchanged(name, "keep", "it has one value")
        uses = self._uses(name)
        if uses.has_old_choice.all():
            return self.unchanged(name, "unknown", "no trial with the present choices used it")
        if (complete := np.isfinite(uses.losses).sum()) < min(_LEAST_ACTIVE, self._space.size):
            return self.unchanged(name, "unknown", f"only {complete} complete trials used it")
        if not np.fmax.reduce(self._modelled.rows[:, column]) > np.fmin.reduce(self._modelled.rows[:, column]):
            return self.unchanged(name, "unknown", "the trials hardly varied it")
        if np.ptp(uses.losses) == 0:
            return self.unchanged(name, "no effect", f"no detectable effect: all {complete:,} trials gave one result")
        return None

    def _undetected(self, name: str, effect: "Effect", survey: "Survey") -> Finding:
        """Beside the poor results of another branch or an earlier round, even the main effect would seem none."""
        spread = survey.spread_among_users(self._columns[name])
        bound = math.hypot(effect.size, 2 * effect.doubt) / spread if spread else math.inf
        if bound > _MOST_HIDDEN:
            return self.unchanged(name, "unknown", "its effect is not clear yet")
        count = len(self._uses(name).numbers)
        evidence = f"no detectable effect in {count:,} trials: under {max(bound, 0.01):.0%} of the results' spread"
        return self.unchanged(name, "no effect", evidence)

    def _finding(self, name: str, survey: "Survey", risk: float, only_cuts: bool) -> Finding:
        current = self._space[name]
        best: Any = self._history.cells(name, [self._uses(name).numbers[0]])[0]
        if not isinstance(current, Range | Categorical):
            return self.unchanged(name, "keep", "it matters, and has no fixed range to change")
        proposed, odds, evidence = self._cut(name, current, best, survey, risk)
        action: Action = "keep" if proposed is current else "drop" if isinstance(current, Categorical) else "narrow"
        if only_cuts:
            return Finding(name, action, current, proposed, "".join(evidence), odds)
        needs_limits = None
        if isinstance(proposed, Range) and isinstance(current, Range):
            side, column = ranges.edge_of(current, best, ranges.NEAR_EDGE), self._columns[name]
            if side and survey.slope(column, side).certainty > (0.0 if ranges.edge_of(current, best) else 1.0):
                limits = ranges.limits_of(self._history.own_space[name], current)
                action, proposed, needs_limits, remark = _at_edge(current, proposed, limits, best, side, action)
                evidence.insert(0, remark)
            elif proposed.size <= _FEW_VALUES and (finer := ranges.finer(proposed)):
                action, proposed = "refine", finer
                evidence.insert(0, f"one step beside the best, {_shown(best)}, is a large part of the range")
        elif (numbers := ranges.numbers_among(current)) and current.value(best) in (numbers[0], numbers[-1]):
            evidence.insert(0, f"the best, {best}, is the last choice on its side: add some beyond it")
        return Finding(
            name, action, current, proposed, "; ".join(evidence) or "no part can be ruled out", odds, needs_limits
        )

    def _cut(
        self, name: str, current: Range | Categorical, best: Cell | None, survey: "Survey", risk: float
    ) -> tuple[Range | Categorical, float, list[str]]:
        """What is left once the least promising values are gone, the odds that this is wrong, and the evidence."""
        is_choice, column = isinstance(current, Categorical), self._columns[name]
        if is_choice and current.size > _MOST_CHOICES:
            return current, 0.0, [f"it matters, but over {_MOST_CHOICES} choices are too many to judge"]
        bounds, uses = _bounds(current), self._uses(name)
        widths, units = np.diff(bounds), uses.units
        odds = survey.odds_of_holding_the_best(column, bounds)
        # Should the model be wrong altogether, the best point may be anywhere.
        wrong = min((1.0 + 12.0 * survey.misfit) / len(survey.seen.numbers) * len(self._seen.numbers) / len(units), 1.0)
        odds = (1 - wrong) * odds + wrong * widths
        front = self._history.front if len(self._history.directions) > 1 else []
        spared = current.units([best, *self._history.cells(name, front)])
        is_spared = np.isin(np.arange(len(odds)), np.searchsorted(bounds[1:-1], spared[~np.isnan(spared)]))
        proposed: Range | Categorical
        if isinstance(current, Categorical):
            is_spared |= np.histogram(units, bounds)[0] < 2
            order = np.argsort(np.where(is_spared, np.inf, odds), kind="stable")[: np.sum(~is_spared)]
            kept = ~np.isin(np.arange(len(odds)), order[np.cumsum(odds[order]) <= risk])
            proposed = current.only(list(itertools.compress(current.labels, kept))) or current
        else:
            kept = _shortest_run(odds, widths, is_spared, risk)
            low, high = bounds[:-1][kept][0], bounds[1:][kept][-1]
            ends: Any = current.at(low and low + 1e-9), current.at(high if high == 1 else high - 1e-9)
            proposed = ranges.between(current, ends[0], ends[1], (current.low, current.high))
        if kept.all() or (not is_choice and widths[~kept].sum() < _LEAST_CUT) or proposed == current:
            return current, 0.0, []
        cells = self._history.cells(name, uses.numbers.tolist())
        is_out = np.array([cell is not None and current.holds(cell) and not proposed.holds(cell) for cell in cells])
        return proposed, float(odds[~kept].sum()), [self._left_out(uses, is_out)]

    def _left_out(self, uses: _Uses, is_out: np.ndarray) -> str:
        if not is_out.any():
            return "no trial was in the part left out, but results worsen towards it"
        there = f"{is_out.sum():,} trial{'s' * int(is_out.sum() > 1)} in the part left out"
        if np.isnan(uses.losses[is_out]).all():
            return f"{there} gave no usable result"
        out, best = self._sign * np.nanmin(uses.losses[is_out]), self._sign * uses.losses[0]
        digits = next((n for n in range(4, 16) if f"{out:.{n}g}" != f"{best:.{n}g}"), 4)
        return f"{there} reached {out:.{digits}g} at best, against {best:.{digits}g}"


def _shown(number: float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.4g}"


def _is_detected(effect: "Effect") -> bool:
    return effect.size > max(1.5 * effect.doubt, _NEGLIGIBLE)


def _at_edge(
    current: Range, cut: Range, limits: ranges.Limits, best: Any, side: int, action: Action
) -> tuple[Action, Range, tuple[float, float] | None, str]:
    where = f"the best, {_shown(best)}, is {'at' if ranges.edge_of(current, best) else 'near'} the {SIDE_NAMES[side]}"
    if ranges.has_room(current, side, limits):
        wide = ranges.widened(current, side, limits)
        ends = (min(wide.low, best), cut.high) if side == LOW else (cut.low, max(wide.high, best))
        return "widen", ranges.between(cut, *ends, limits), None, f"{where} edge"
    if ranges.is_at_limit(current, side):
        return action, cut, None, f"{where} limit"
    # A positive number is likely to need to stay so.
    floor = 1 if isinstance(current, Int) and (current.log or current.low > 0) else -1e300
    floor = max(floor, 1e-300 if current.log else current.low / 10 if current.low > 0 else floor)
    if not ranges.has_room(current, side, (floor, 1e300)):
        return action, cut, None, f"{where} edge"
    wide = ranges.widened(current, side, (floor, 1e300))
    needed = min(wide.low, limits[0]), max(wide.high, limits[1])
    return "needs limits", cut, needed, f"{where} edge: to widen, give limits={needed}"


def _bounds(distribution: Range | Categorical) -> np.ndarray:
    """The positions that divide a range into stretches: one for each value, if there are few."""
    if isinstance(distribution, Categorical):
        return np.linspace(0.0, 1.0, distribution.size + 1)
    if distribution.size == math.inf:
        return np.linspace(0.0, 1.0, _STRETCHES + 1)
    few = distribution.size <= 1.5 * _STRETCHES
    cells: Any = distribution.cells() if few else map(distribution.at, np.arange(_STRETCHES) / _STRETCHES)
    starts = [cell - distribution.step / 2 for cell in dict.fromkeys(cells)]
    return np.array([0.0, *distribution.units(starts[1:]), 1.0])


def _shortest_run(odds: np.ndarray, widths: np.ndarray, is_spared: np.ndarray, risk: float) -> np.ndarray:
    """The neighbouring stretches to keep: those spared, one more on each side, and enough for the risk."""
    index, spared = np.arange(len(odds)), np.flatnonzero(is_spared)
    firsts, lasts = range(max(spared[0], 1)), range(min(spared[-1] + 1, len(odds) - 1), len(odds))
    runs = [(index >= first) & (index <= last) for first in firsts for last in lasts]
    safe = (run for run in runs if odds[~run].sum() <= risk)
    return min(safe, key=lambda run: (round(widths[run].sum(), 9), odds[~run].sum()))
