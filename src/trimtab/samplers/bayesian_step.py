"""One step of Bayesian optimisation: fit a surrogate to a window of trials, and maximise an acquisition."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trimtab.history import History
from trimtab.numerics.maximiser import Region, ranked_candidates
from trimtab.numerics.threads import one_thread
from trimtab.samplers import window as windows
from trimtab.samplers.acquiring import Acquisition
from trimtab.samplers.base import Context, Proposal
from trimtab.samplers.costs import toll_for
from trimtab.samplers.guided import Guided
from trimtab.samplers.hunches import hunches_for
from trimtab.samplers.prospects import Prospects, Surrogate
from trimtab.samplers.rivals import rival_trials
from trimtab.space import Space
from trimtab.space.encoding import Encoding, Features

SurrogateMaker = Callable[[Features, dict[str, Any]], Surrogate]
_ANCHORS = 5
_MOST_CANDIDATES_TRIED = 300


def propose(
    space: Space, history: History, context: Context, make: SurrogateMaker, acquisition: Acquisition, is_smooth: bool
) -> Proposal:
    encoding, old_note = Encoding(space), history.note if isinstance(history.note, dict) else {}
    note = dict(old_note)
    rival = rival_trials(history, context.number, len(space), note) if is_smooth else None
    if rival == []:
        return Proposal(encoding.point(context.rng.random(len(space)), context.fixed), note)
    window = windows.whole_space(encoding, history, rival) if rival else windows.choose(encoding, history, context)
    pending = windows.pending_rows(encoding, history, context.number)
    features = Features(encoding, np.vstack([window.rows, pending]), window.low, window.high)
    if not len(features.groups) or not np.isfinite(history.objectives(window.numbers)).all(axis=1).any():
        return Proposal(encoding.point(context.rng.random(len(space)), context.fixed))
    region = _region(encoding, window, context)
    batch = 128 if len(history.judged) <= 100 else 64
    climbs = 3 if is_smooth and len(space) > 12 else 0

    def search(acquisition: Acquisition) -> np.ndarray:
        score = acquisition.score(prospects)
        leading = prospects.leading_rows[: _ANCHORS * len(history.directions) ** 2]
        if guided is not None:
            leading = np.vstack([leading, *guided.favourites])
        anchors = region.clip(np.where(np.isnan(leading), 0.5, leading))

        def worth(units: np.ndarray) -> np.ndarray:
            rows = encoding.legalise(units)
            # A confidence bound is not the log of a gain, so no cost can be set against it.
            return score(locate(rows)) - (0.0 if toll is None or acquisition.name == "ucb" else toll(rows))

        return ranked_candidates(worth, region, anchors, context.rng, batch, climbs)

    with one_thread():
        surrogate, hunches = make(features, {} if rival else note), hunches_for(context.number, encoding, history)
        guided = Guided(surrogate, features, hunches) if hunches else None
        locate: Any = features if guided is None else guided.coordinates
        prospects = Prospects(guided or surrogate, locate, window, pending, history, context.number)
        toll = None if context.time_left is None else toll_for(encoding, history, context.time_left)
        candidates = (acquisition._replace(xi=0.0) if window.is_close_up else acquisition).choose(
            search,
            lambda units: prospects.objectives[0].predict(locate(encoding.legalise(units)))[0],
            note,
            context.rng,
        )
    for units in candidates[:_MOST_CANDIDATES_TRIED]:
        point = encoding.point(units, context.fixed)
        if context.is_new(point):
            break
    return Proposal(point, None if note == old_note else note)


def _region(encoding: Encoding, window: windows.Window, context: Context) -> Region:
    pinned = encoding.partial_row(context.fixed)
    free, pinned = np.isnan(pinned), np.clip(pinned, 0.0, 1.0)
    low, high = np.where(free, window.low, pinned), np.where(free, window.high, pinned)
    return Region(low, high, encoding.sizes, encoding.is_choice)
