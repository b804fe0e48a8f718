"""One step of Bayesian optimisation: fit a surrogate to a window of trials, and maximise an acquisition."""

import numpy as np
from scipy.special import log_ndtr
from threadpoolctl import ThreadpoolController

from trimtab.history import History
from trimtab.numerics.acquisition import log_expected_improvement
from trimtab.numerics.maximiser import Region, ranked_candidates
from trimtab.numerics.warping import warp
from trimtab.samplers import window as windows
from trimtab.samplers.base import Context, Proposal
from trimtab.samplers.gp_surrogate import GaussianProcesses
from trimtab.space import Space
from trimtab.space.encoding import Encoding, Features

_WARPS = (0.7, 8.0), (0.3, 1.0)
_MARGIN = 0.1
_ANCHORS = 5
_MOST_CANDIDATES_TRIED = 300
_libraries = ThreadpoolController()


def propose(space: Space, history: History, context: Context) -> Proposal:
    # Threads slow matrices this small down, and their number would change the rounding.
    with _libraries.limit(limits=1, user_api="blas"):
        return _propose(Encoding(space), history, context)


def _propose(encoding: Encoding, history: History, context: Context) -> Proposal:
    rng, trials, dimensions = context.rng, len(history.judged), len(encoding.names)
    window = windows.choose(encoding, history, context)
    losses = np.array([history.losses[number] for number in window.numbers])
    failed = losses == np.inf
    pending = windows.pending_rows(encoding, history, context.number)
    features = Features(encoding, np.vstack([window.rows, pending]), window.low, window.high)
    if not len(features.groups) or not np.isfinite(losses).any():
        return Proposal(encoding.point(rng.random(dimensions), context.fixed))
    x = features(window.rows)
    losses = np.where(np.isnan(losses), losses[np.isfinite(losses)].max(), losses)[~failed]
    turn = context.number % len(_WARPS)
    surrogate = GaussianProcesses(features, history.note, trials)
    model = surrogate.fit(f"{window.name}{turn}", x[~failed], warp(losses, *_WARPS[turn]))
    rows = window.rows[~failed]
    order = np.argsort(model.fitted + 100.0 * ~windows.is_inside(rows))
    best = model.fitted[order[0]]
    risk = None
    if failed.any():
        risk = surrogate.fit(f"{window.name} risk", x, np.where(failed, 1.0, -1.0), forgiving=False)
    if failed.any() or len(pending):
        unknown = np.vstack([x[failed], features(pending)])
        model = model.supposing(unknown, np.maximum(model.predict(unknown)[0], best))
    target = best - (0.0 if window.name == "near" else _MARGIN)

    def score(units: np.ndarray) -> np.ndarray:
        at = features(encoding.legalise(units))
        gain = log_expected_improvement(*model.predict(at), target)
        if risk is not None:
            mean, std = risk.predict(at)
            gain += 3.0 * log_ndtr(-(mean + 0.3) / std)
        return gain

    pinned = encoding.partial_row(context.fixed)
    free, pinned = np.isnan(pinned), np.clip(pinned, 0.0, 1.0)
    low, high = np.where(free, window.low, pinned), np.where(free, window.high, pinned)
    region = Region(low, high, encoding.sizes, encoding.is_choice)
    anchors = region.clip(np.nan_to_num(rows[order[:_ANCHORS]], nan=0.5))
    candidates = ranked_candidates(score, region, anchors, rng, 128 if trials <= 100 else 64, 3 * (dimensions > 12))
    for units in candidates[:_MOST_CANDIDATES_TRIED]:
        point = encoding.point(units, context.fixed)
        if context.is_new(point):
            break
    return Proposal(point, surrogate.note)
