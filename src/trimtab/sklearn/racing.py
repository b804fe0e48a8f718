"""Decides from a candidate's first folds whether it can still win.

A score is taken to be the candidate's level, plus an effect of the fold, plus noise. The best complete candidates
show the effects and the noise, so one fold is enough to judge by.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

REFERENCES = 5
_STANDARD_ERRORS = 0.25  # trying more candidates gains more than making sure of each


class Outlook(NamedTuple):
    estimate: float
    """Of the mean over all folds."""
    can_win: bool


def outlook(scores: np.ndarray, done: Sequence[int], best: Sequence[np.ndarray]) -> Outlook:
    """`scores` are those of the folds in `done`. `best` has every fold of the best complete candidates."""
    if not best or not np.isfinite(scores).all():
        return Outlook(float(scores.mean()), not best)
    leaders = np.array(best)
    (count, folds), known = leaders.shape, len(done)
    centred = leaders - leaders.mean(axis=1, keepdims=True)
    effects = centred.mean(axis=0)
    levels = scores - effects[list(done)]
    # Until there are pairs to compare, the spread between folds stands in for the noise, which it seldom exceeds.
    squares = effects.var() / count**2 + ((centred - effects) ** 2).sum() + known * levels.var()
    noise = squares / (1 + (count - 1) * (folds - 1) + known - 1)
    error = np.sqrt(noise * (1 / known - 1 / folds) * (1 + 1 / count))
    estimate = float(levels.mean())
    return Outlook(estimate, bool(estimate + _STANDARD_ERRORS * error > leaders.mean(axis=1).max()))
