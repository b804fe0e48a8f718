"""Once a search has settled, every other trial goes to a rival: a new search that sees only its own results.

A model that is sure of a wrong basin or branch never looks elsewhere. A rival that does better ends the lull.
"""

import math
from typing import Any

from trimtab.history import History

_FEWEST_RESULTS = 3
_OPENING = 10
_FROM_TRIAL = 45
_LEAST_GAIN = 0.02
_SHORTEST_LIFE, _OWN_PATIENCE = 20, 8
_REMEMBERED = 150


def rival_trials(history: History, number: int, dimensions: int, note: dict[str, Any]) -> list[int] | None:
    """The trials that the rival goes by, which are none at first. None if that trial is not a rival's.

    `note` keeps the trial at which the rival began. One that has settled in its turn makes way for another.
    """
    if len(history.judged) < max(_FROM_TRIAL, 2 * dimensions) or history.best is None or history.constraints:
        return None
    least_gain = _least_gain(history)
    if not _has_settled(history, dimensions, least_gain):
        note.pop("rival", None)
        return None
    if number % 2 == 0:
        return None
    first, recent = note.setdefault("rival", number), history.judged[-_REMEMBERED:]
    own = [n for n in recent if n >= first and n % 2 and math.isfinite(history.losses[n])]
    losses = [history.losses[n] for n in own]
    if len(own) > _SHORTEST_LIFE and min(losses[:-_OWN_PATIENCE]) - min(losses) <= least_gain:
        note["rival"], own = number, []
    failed = [n for n in recent if history.losses[n] == math.inf]
    return own + failed if len(own) >= _FEWEST_RESULTS else []


def _least_gain(history: History) -> float:
    """A small share of the way from a usual result to the best."""
    usual = sorted(loss for n in history.judged[:_OPENING] if math.isfinite(loss := history.losses[n]))
    return _LEAST_GAIN * (usual[len(usual) // 2] - history.leaders[0][0]) if usual else 0.0


def _has_settled(history: History, dimensions: int, least_gain: float) -> bool:
    """The model still finds other basins by itself for a good while, but seldom another branch."""
    has_branches = len({frozenset(history.layouts[n].names) for n in history.judged[:_FROM_TRIAL]}) > 1
    recent = set(history.judged[-(max(15, dimensions) if has_branches else 100 + 10 * dimensions) :])
    if any(math.isnan(history.losses[n]) for n in recent):  # a pruner would stop all of a rival's trials
        return False
    earlier = next((loss for loss, n in history.leaders if n not in recent), math.inf)
    return earlier - history.leaders[0][0] <= least_gain
