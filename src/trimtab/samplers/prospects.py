"""What the trials in a window say about untried points: how good, and how likely to fail or miss a constraint."""

from typing import Protocol

import numpy as np

from trimtab.history import History
from trimtab.history.rows import is_inside
from trimtab.numerics.acquisition import HypervolumeImprovement, log_probability_below
from trimtab.numerics.pareto import best_first, is_on_front
from trimtab.numerics.warping import warp, warp_constraint
from trimtab.samplers.unfinished import filled_in
from trimtab.samplers.window import Window
from trimtab.space.encoding import Features

# Trials take turns between nearly raw losses, which show the broad shape, and ones that magnify the best.
_WARPS = (0.7, 8.0), (0.7, 1.0), (0.3, 1.0)
# Trials also take turns between filling the gaps in a front, and pushing its ends out.
_REFERENCE_MARGINS = 0.3, 1.0, 5.0
# And between giving pruned trials their forecasts' whole variance as noise, and nearly believing the forecasts.
_SLACKS_FOR_DOUBT = 4.5, 1.5
_MOST_CONSTRAINT_MODELS = 8
_FRONT_SIZES = {2: 60, 3: 40, 4: 16, 5: 10}  # the boxes around a front multiply with each objective


class Belief(Protocol):
    fitted: np.ndarray
    """The mean at each observation."""

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation at each row."""

    def supposing(self, x: np.ndarray, y: np.ndarray) -> "Belief":
        """The belief after these observations too."""


Hazard = tuple[Belief, float, float]
"""A belief, the level that it must stay below, and how much the odds of that weigh."""


class Surrogate(Protocol):
    def fit(self, name: str, x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> Belief:
        """`name` is the same for the same target in later trials.

        `slack` says how far each result is from mattering. Following the cliffs among poor results exactly
        would blur the model near the good ones.
        """


class Prospects:
    """A failed trial has no loss to fit, so a model of its own learns where trials fail."""

    def __init__(
        self, surrogate: Surrogate, features: Features, window: Window, pending: np.ndarray, history: History, turn: int
    ) -> None:
        self._margin = _REFERENCE_MARGINS[turn % len(_REFERENCE_MARGINS)]
        doubt = _SLACKS_FOR_DOUBT[turn % len(_SLACKS_FOR_DOUBT)]
        prefix = "near " if window.is_close_up else ""
        x, losses = features(window.rows), history.objectives(window.numbers)
        failed = (losses == np.inf).any(axis=1)
        numbers = [number for number, is_failed in zip(window.numbers, failed, strict=True) if not is_failed]
        losses = losses[~failed]
        complete = ~np.isnan(losses[:, 0])
        losses, highs = filled_in(history, numbers, losses)
        turn = turn % len(_WARPS) if losses.shape[1] == 1 else 0
        y = np.column_stack([warp(column, *_WARPS[turn]) for column in losses.T])
        violations = history.violations(numbers)
        slack = _slack(y, complete & (violations == 0))
        if highs is not None:
            slack = np.hypot(slack, doubt * (warp(losses[:, 0], *_WARPS[turn], of=highs) - y[:, 0]))
        self.objectives = [surrogate.fit(f"{prefix}{i}.{turn}", x[~failed], y[:, i], slack) for i in range(y.shape[1])]

        self._hazards: list[Hazard] = []
        for name, values in _constraint_columns(history, numbers).items():
            known = np.array([value is not None for value in values])
            levels, limit = warp_constraint(np.array(values, dtype=float)[known])
            at, key = x[~failed][known], f"{prefix}limit {name}"
            if len(np.unique(levels)) == 2 < len(levels) and levels.min() <= limit < levels.max():
                self._hazards.append(_yes_or_no(surrogate, key, at, levels > limit))
            else:
                self._hazards.append((surrogate.fit(key, at, levels, np.maximum(levels - limit, 0.0)), limit, 1.0))
        if failed.any():
            self._hazards.append(_yes_or_no(surrogate, f"{prefix}risk", x, failed))

        rows = window.rows[~failed]
        fitted = self.objectives[0].fitted[:, None] if y.shape[1] == 1 else y
        order = best_first(fitted + 100.0 * ~is_inside(rows)[:, None], np.where(complete, violations, np.inf))
        self.leading_rows = rows[order]
        feasible = order[(violations[order] == 0) & complete[order]]
        inside = feasible[is_inside(rows[feasible])]
        self.attained = fitted[inside if len(inside) else feasible]
        """The feasible results to improve on, best first."""
        self._reference_span = fitted.max(axis=0) - fitted.min(axis=0)
        # A lowest value that was reached twice is likely a hard limit, such as an error rate of 0.
        self._bounds = np.where((y <= y.min(axis=0) + 1e-6).sum(axis=0) > 1, y.min(axis=0), -np.inf)
        if failed.any() or len(pending):
            self._expect(np.vstack([x[failed], features(pending)]), len(pending))

    def _expect(self, unknown: np.ndarray, pending: int) -> None:
        """Takes running and failed trials to give what is expected, so that nothing is left to learn there."""
        floor = self.attained.min(axis=0) if len(self.attained) else -np.inf
        guesses = np.column_stack([belief.predict(unknown)[0] for belief in self.objectives])
        if guesses.shape[1] == 1:
            guesses = np.maximum(guesses, floor)
        elif len(self.attained) and pending:
            self.attained = np.vstack([guesses[-pending:], self.attained])
        self.objectives = [b.supposing(unknown, guess) for b, guess in zip(self.objectives, guesses.T, strict=True)]

    def log_safety(self, x: np.ndarray) -> np.ndarray | float:
        """About the log of the chance that a trial at each row gives a feasible result."""
        return sum(weight * log_probability_below(*belief.predict(x), limit) for belief, limit, weight in self._hazards)

    def hypervolume_improvement(self) -> HypervolumeImprovement:
        front = self.attained[is_on_front(self.attained)]
        reference = front.max(axis=0) + self._margin * self._reference_span + 1e-6
        size = _FRONT_SIZES.get(len(reference), 4 if len(reference) < 9 else 2)
        return HypervolumeImprovement(front[:size], reference, self._bounds)


def _yes_or_no(surrogate: Surrogate, name: str, x: np.ndarray, missed: np.ndarray) -> Hazard:
    """Cautious, since a miss that does not say by how much teaches little."""
    return surrogate.fit(name, x, np.where(missed, 1.0, -1.0), np.zeros(len(x))), -0.3, 3.0


def _slack(y: np.ndarray, feasible: np.ndarray) -> np.ndarray:
    """By how much the good feasible results beat each result, in every objective."""
    good = y[feasible]
    if not len(good):
        return np.zeros(len(y))
    good = np.sort(good, axis=0)[None, len(good) // 4] if y.shape[1] == 1 else good[is_on_front(good)]
    return np.maximum((y[:, None] - good).min(axis=2).max(axis=1), 0.0)


def _constraint_columns(history: History, numbers: list[int]) -> dict[str, list[float | None]]:
    """Each constraint's values, with None where a trial did not set it. Too many are merged into their worst."""
    if not history.constraints:
        return {}
    rows = [history.constraints.get(number, {}) for number in numbers]
    names = sorted({name for row in rows for name in row})
    if len(names) > _MOST_CONSTRAINT_MODELS:
        return {"": [np.max(list(row.values())) if row else None for row in rows]}
    return {name: [row.get(name) for row in rows] for name in names}
