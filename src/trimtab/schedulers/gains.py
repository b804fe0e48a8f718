"""A time-varying Gaussian process of what an interval of training gains."""

import numpy as np

from trimtab.history import Ending, History
from trimtab.history.rows import encode, moved_inside
from trimtab.numerics import gp
from trimtab.numerics.warping import warp
from trimtab.schedulers.curves import last_step
from trimtab.schedulers.roster import Roster, loss_at
from trimtab.space.encoding import Encoding, Features

_INTERVALS_WANTED, _MOST_INTERVALS, _FEWEST_GENERATIONS = 40, 150, 3
_NOISE_A_GENERATION = 0.15
_LEADING = -1.0
"""The standing of a good member, which a fork begins with."""


class GainModel:
    """Its inputs are an interval's age, the member's standing as it began, and the values.

    Gains are measured against the other members' in the same interval, since all gain less as training goes on.
    The past fades in two ways: age has a length scale of its own, and it adds noise.
    """

    def __init__(self, history: History, roster: Roster, encoding: Encoding, interval: int, generation: int) -> None:
        self._span = max(_INTERVALS_WANTED // len(roster.holders), _FEWEST_GENERATIONS)
        past = range(max(generation - self._span, 0), generation)
        table = np.vstack([_intervals(history, roster, interval, earlier) for earlier in past])[-_MOST_INTERVALS:]
        numbers, ages, standings, gains = table[:, 0].astype(int).tolist(), generation - table[:, 1], *table[:, 2:].T
        members = sorted(roster.holders.values())[-_MOST_INTERVALS:]
        rows = moved_inside(encoding, encode(encoding, history, numbers + members))
        self._features = features = Features(encoding, rows, np.zeros(rows.shape[1]), np.ones(rows.shape[1]))
        geometry = gp.Geometry(
            np.r_[0, 1, features.groups + 2], np.r_[False, False, features.group_is_choice], features.numbers + 2
        )
        x, y = self._inputs(rows[: len(numbers)], ages, standings), gains / (gains.std() or 1.0)
        noise = _NOISE_A_GENERATION * (ages - 1)
        theta = gp.Evidence(geometry, x, y, noise).improve(geometry.prior()[0], steps=5)
        posterior = gp.Posterior(geometry, theta, x, y, noise)
        # What the members will try anyway is nothing to be curious about.
        pending = self._inputs(rows[len(numbers) :], 0.0, _LEADING)
        self._posterior = posterior.supposing(pending, posterior.predict(pending)[0])

    def predict(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of a fork's gain in the coming interval."""
        return self._posterior.predict(self._inputs(rows, 0.0, _LEADING))

    def _inputs(self, rows: np.ndarray, age: np.ndarray | float, standing: np.ndarray | float) -> np.ndarray:
        """All run from about -0.5 to 0.5."""
        ones = np.ones(len(rows))
        return np.column_stack([ones * (0.5 - age / self._span), ones * standing / 3.5, self._features(rows)])


def _intervals(history: History, roster: Roster, interval: int, generation: int) -> np.ndarray:
    """A row for each trial that trained from that generation to the next: number, generation, standing, gain."""
    start, end = generation * interval - 1, (generation + 1) * interval - 1
    numbers, ends = [], []
    for number, seat in roster.seats.items():
        ending, reached = history.endings[number], last_step(history, number)
        if seat.generation > generation or ending in (Ending.INTERRUPTED, Ending.ERROR):  # a retry has its reports
            continue
        has_failed = ending is Ending.BAD and start <= reached < end
        if has_failed or reached > start:
            numbers.append(number)
            ends.append(np.inf if has_failed else loss_at(history, number, end))
    if not numbers:
        return np.empty((0, 4))
    starts = [loss_at(history, number, start) for number in numbers]
    if generation == 0:
        gains = -_levelled(ends)
    else:
        before, after = np.split(_levelled(starts + ends), 2)
        gains = before - after
    return np.column_stack([numbers, [generation] * len(numbers), _levelled(starts), gains - gains.mean()])


def _levelled(losses: list[float]) -> np.ndarray:
    """With mean 0 and variance 1, and with a diverged member drawn in, so that it does not hide the rest."""
    finite = [loss for loss in losses if np.isfinite(loss)] or [0.0]
    low, high = min(finite) / 4, max(finite) / 4
    return warp(np.clip(np.array(losses) / 4, low, high + ((high - low) or abs(high) or 1.0)), 0.5)
