"""The points that a sampler tries before it has results to go by."""

import numpy as np

from trimtab.history import History
from trimtab.samplers.base import Context
from trimtab.samplers.warm_start import count_of_starts, opening_turn
from trimtab.space import Space
from trimtab.space.encoding import Encoding


def own_turn(space: Space, history: History, context: Context) -> int:
    """0 for the first trial after those that the user, the defaults and earlier studies chose."""
    return opening_turn(space, history, context) - count_of_starts(history)


def opening_units(encoding: Encoding, history: History, context: Context, stretch: float = 1.0) -> np.ndarray:
    """First the centre, as users tend to put their ranges around a good guess. Then random positions.

    The second lies `stretch` times as far from the centre. Only one does, as many would pile up at the bounds.
    """
    units, turn = context.rng.random(len(encoding.names)), own_turn(encoding.space, history, context)
    if turn > 1:
        return units
    return np.where(encoding.is_choice, units, (0.5 + (stretch if turn == 1 else 0.0) * (units - 0.5)).clip(0.0, 1.0))
