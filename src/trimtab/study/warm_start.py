"""Takes from earlier studies what a new one keeps of them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from trimtab.history import Ending, History
from trimtab.logging import warn
from trimtab.samplers.window import evenly

MAX_STUDIES = 100
_BEST_KEPT, _TRIALS_KEPT = 50, 200


def copies(histories: Iterable[tuple[str, History]]) -> list[dict[str, Any]]:
    """As JSON data, so that the new study does not depend on the earlier ones being there."""
    kept = []
    for count, (name, history) in enumerate(histories):
        if count == MAX_STUDIES:
            raise ValueError(f"warm_start takes at most {MAX_STUDIES} studies")
        if history.leaders:
            numbers = _selection(history)
            losses = np.where(history.violations(numbers)[:, None] > 0, math.inf, history.objectives(numbers))
            kept.append({"points": [history.point(number) for number in numbers], "losses": losses.tolist()})
        else:
            warn(f"Study {name!r} has no complete trial, so it is left out of the warm start.")
    return kept


def _selection(history: History) -> list[int]:
    """The best trials, and an even selection of the rest."""
    leading = history.front if len(history.directions) > 1 else [number for _, number in history.leaders]
    best = dict.fromkeys(leading[:_BEST_KEPT])
    rest = [n for n in history.judged if n not in best and history.endings[n] is not Ending.PRUNED]
    return [*best, *evenly(rest, _TRIALS_KEPT - len(best))]
