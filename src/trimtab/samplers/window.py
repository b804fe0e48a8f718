"""The trials that a model is fitted to: all of them at first, and later a bounded selection."""

from typing import NamedTuple

import numpy as np

from trimtab.history import History
from trimtab.history.rows import encode, is_inside
from trimtab.samplers.base import Context
from trimtab.samplers.unfinished import telling_pauses
from trimtab.space.encoding import Encoding

_MAX_PENDING = 256
_CLOSE_UPS_FROM = 24


class Window(NamedTuple):
    is_close_up: bool
    numbers: list[int]
    rows: np.ndarray
    low: np.ndarray
    """With `high`, the box that the window describes."""
    high: np.ndarray


def pending_rows(encoding: Encoding, history: History, own_number: int) -> np.ndarray:
    numbers = [number for number in history.running if number != own_number and history.layouts[number].names]
    return encode(encoding, history, numbers[-_MAX_PENDING:]) if numbers else np.empty((0, len(encoding.names)))


def choose(encoding: Encoding, history: History, context: Context) -> Window:
    """Later trials take turns between the whole space and, while that still pays, the best trial's surroundings."""
    trials, dimensions = len(history.judged), len(encoding.names)
    size = min(max(100, 3 * dimensions), 400)
    if history.best is not None and trials >= min(8 + 4 * dimensions, _CLOSE_UPS_FROM):
        stalled = context.number - history.best > 30 + 5 * dimensions
        if context.rng.random() < (0.15 if stalled else 0.3 if trials < 60 and dimensions < 16 else 0.5):
            near = close_up(encoding, history, min(max(4 * dimensions + 10, 20), size, trials * 2 // 3))
            if near is not None:
                return near
    return overview(encoding, history, size)


def overview(encoding: Encoding, history: History, size: int) -> Window:
    """The best trials, the latest, an even selection of the rest, and paused ones."""
    numbers = history.judged
    if len(numbers) > size:
        best = [number for _, number in history.leaders[: size // 8]]
        if len(history.directions) > 1:
            best = evenly(history.front, size // 2)
        spread = evenly(numbers, (size - len(best)) // 3)
        numbers = list(dict.fromkeys([*best, *spread, *numbers[: -size - 1 : -1]]))[:size]
    return whole_space(encoding, history, numbers + telling_pauses(history, size // 3))


def whole_space(encoding: Encoding, history: History, numbers: list[int]) -> Window:
    dimensions = len(encoding.names)
    return Window(False, numbers, encode(encoding, history, numbers), np.zeros(dimensions), np.ones(dimensions))


def close_up(encoding: Encoding, history: History, size: int) -> Window | None:
    """The trials nearest to the best, in a box around it that shrinks as they gather."""
    best = [number for _, number in history.leaders[:size]]
    numbers = list(dict.fromkeys([*best, *history.judged[-size:], *telling_pauses(history, size // 3)]))
    rows = encode(encoding, history, numbers)
    usable = np.flatnonzero(is_inside(rows[: len(best)]))
    if not len(usable):
        return None
    filled = np.where(np.isnan(rows), 0.5, rows)
    centre = filled[usable[0]]
    offsets = np.where(encoding.is_choice, 0.5 * (filled != centre), np.abs(filled - centre))
    nearest = np.argsort(np.einsum("ij,ij->i", offsets, offsets), kind="stable")[:size]
    reach = np.sqrt(np.mean(offsets[nearest] ** 2, axis=0)) * 1.5
    reach = np.maximum(np.maximum(reach, 0.2 * np.mean(reach) + 1e-9), 1.5 / encoding.sizes)
    reach[encoding.is_choice] = 1.0
    low, high = np.maximum(centre - reach, 0.0), np.minimum(centre + reach, 1.0)
    return Window(True, [numbers[i] for i in nearest], rows[nearest], low, high)


def evenly(numbers: list[int], count: int) -> list[int]:
    return numbers if len(numbers) <= count else [numbers[i * len(numbers) // count] for i in range(count)]
