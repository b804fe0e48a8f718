"""Quasi-Newton descent in the unit cube: limited-memory BFGS, in a trust region that takes the place of a step size."""

from collections import deque

import numpy as np

from trimtab.numerics.results import BAD, Results

_MEMORY = 20
_FIRST_RADIUS = 0.1
_LARGEST_RADIUS = 0.5
_NEGLIGIBLE = 1e-9
_STALLS_UNTIL_STUCK = 10
_STALLS_UNTIL_RESTART = 20


class Descent:
    """Follows the best trial since the last restart. Each of its results' rows is a position and then a gradient."""

    def __init__(self, dimensions: int) -> None:
        self.position = np.full(dimensions, np.nan)
        self._gradient = np.full(dimensions, np.nan)
        self._score = BAD, np.inf
        self._radius = _FIRST_RADIUS
        self._stalls = 0
        self._pairs: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
        """Moves, and the changes of gradient along them."""

    @property
    def has_slope(self) -> np.ndarray:
        return np.isfinite(self._gradient)

    @property
    def can_step(self) -> bool:
        return self._score[0] == 0 and self._stalls < _STALLS_UNTIL_STUCK and bool(self._free().any())

    @property
    def wants_restart(self) -> bool:
        return self._stalls >= _STALLS_UNTIL_RESTART

    def _free(self) -> np.ndarray:
        """The coordinates that have somewhere to go."""
        slope = np.where(self.has_slope, self._gradient, 0.0)
        return ((slope > 0) & (self.position > 0)) | ((slope < 0) & (self.position < 1))

    def absorb(self, results: Results) -> None:
        for index, row in enumerate(results.rows):
            position, gradient = np.split(row, 2)
            self._absorb(position, gradient, results.score(index))

    def _absorb(self, position: np.ndarray, gradient: np.ndarray, score: tuple[float, float]) -> None:
        sloped, was_stepping = self.has_slope, self.can_step
        move = np.where(sloped, np.nan_to_num(position - self.position), 0.0)
        length = float(np.abs(move).max())
        is_step = length > 0 and np.array_equal(position[~sloped], self.position[~sloped], equal_nan=True)
        has_gradient = score[0] < BAD and np.isfinite(gradient).any()
        if is_step and np.isfinite(gradient[sloped]).all() and length <= 2 * self._radius:
            self._pairs.append((move, np.where(sloped, gradient - np.where(sloped, self._gradient, 0.0), 0.0)))
        if has_gradient and (score < self._score or (self.wants_restart and score[0] == 0)):
            if self.wants_restart or (length > 0 and not (is_step and was_stepping)):
                self._radius, self._stalls = _FIRST_RADIUS, 0
                self._pairs.clear()
            else:
                self._radius = min(max(self._radius, 2 * length), _LARGEST_RADIUS)
                is_crawling = is_step and length < _NEGLIGIBLE
                self._stalls = _STALLS_UNTIL_STUCK if is_crawling else 0
            self.position, self._gradient, self._score = position, gradient, score
        elif sloped.any() and (is_step or not was_stepping):
            self._stalls += 1
            if is_step:
                self._radius = min(self._radius, self._backtrack(move, score) * length)

    def _backtrack(self, move: np.ndarray, score: tuple[float, float]) -> float:
        """The share of a failed move at which the parabola through both ends is lowest."""
        expected = -float(move[self.has_slope] @ self._gradient[self.has_slope])
        if score[0] > 0 or not 0 < expected < np.inf or score < self._score:
            return 0.5
        return min(max(0.5 * expected / (score[1] - self._score[1] + expected), 0.2), 0.5)

    def step(self) -> np.ndarray:
        """The next move from `position`. Only when `can_step`."""
        free = self._free()
        unit = np.abs(self._gradient[free]).max()  # so that no scale of loss overflows
        slope = self._gradient[free] / unit
        with np.errstate(all="ignore"):
            direction = _newton_direction(slope, [(move[free], turn[free] / unit) for move, turn in self._pairs])
        step = np.zeros(len(free))
        if direction is None or not np.isfinite(direction).all():
            step[free] = -self._radius * slope
        else:
            step[free] = direction * self._radius / max(np.abs(direction).max(), self._radius)
        return step


def _newton_direction(slope: np.ndarray, pairs: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray | None:
    """The two-loop recursion. None if the latest move met no curvature that could limit the next."""
    curved = [move @ turn > 1e-8 * np.linalg.norm(move) * np.linalg.norm(turn) for move, turn in pairs]
    if not pairs or not curved[-1]:
        return None
    pairs = [pair for pair, is_curved in zip(pairs, curved, strict=True) if is_curved]
    direction, shares = -slope, []
    for move, turn in reversed(pairs):
        shares.append(move @ direction / (move @ turn))
        direction = direction - shares[-1] * turn
    move, turn = pairs[-1]
    direction = direction * (move @ turn) / (turn @ turn)
    for (move, turn), share in zip(pairs, reversed(shares), strict=True):
        direction = direction + (share - turn @ direction / (move @ turn)) * move
    return direction
