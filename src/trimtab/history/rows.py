"""Trials as rows of positions in a space."""

from collections.abc import Sequence

import numpy as np

from trimtab.history.history import History
from trimtab.space.encoding import Encoding


def encode(encoding: Encoding, history: History, numbers: Sequence[int]) -> np.ndarray:
    """One row a trial. A value from an older, wider range lies outside 0 to 1."""
    rows = np.empty((len(numbers), len(encoding.names)))
    for column, (name, sole) in enumerate(zip(encoding.names, encoding.distributions, strict=True)):
        own = [history.layouts[number].distributions.get(name) for number in numbers] if sole is None else ()
        rows[:, column] = encoding.column(name, history.cells(name, numbers), own)
    return np.minimum(np.maximum(rows, -1.0), 2.0)


def is_inside(rows: np.ndarray) -> np.ndarray:
    return ~(np.abs(rows - 0.5) > 0.5 + 1e-9).any(axis=1)


def moved_inside(encoding: Encoding, rows: np.ndarray) -> np.ndarray:
    """Each number at the nearest end of its range, and NaN for a choice that is no longer offered."""
    return np.where(encoding.is_choice & (rows < 0), np.nan, rows.clip(0.0, 1.0))
