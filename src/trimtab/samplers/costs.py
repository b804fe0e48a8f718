"""Under a timeout, what a trial's likely duration takes from its promise."""

from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from trimtab.history import History
from trimtab.history.rows import encode
from trimtab.numerics import gp
from trimtab.samplers.window import evenly
from trimtab.space.encoding import Encoding, Features

_NEGLIGIBLE_SECONDS = 0.1
_FEWEST_TRIALS, _MOST_TRIALS = 5, 60
_LEAST_RATIO = 1.5
_LEAST_ODDS = 10.0
_FADES_FROM = 1 / 3


def toll_for(encoding: Encoding, history: History, time_left: float) -> Callable[[np.ndarray], np.ndarray] | None:
    """What to take from the log of each encoded row's promise. None until durations clearly depend on the point.

    It fades as the time runs out, since time that is saved then buys nothing.
    """
    numbers = evenly(history.timed, _MOST_TRIALS)
    if len(numbers) < _FEWEST_TRIALS:
        return None
    seconds = np.array([(history.end_times[n] or 0.0) - (history.start_times[n] or 0.0) for n in numbers])
    costs = np.log(np.maximum(seconds, 0.0) + _NEGLIGIBLE_SECONDS)
    if np.ptp(np.sort(costs)[1:-1]) < np.log(_LEAST_RATIO):  # one odd trial, such as a cold start, shows nothing
        return None
    rows, whole = encode(encoding, history, numbers), np.ones(len(encoding.names))
    features = Features(encoding, rows, 0 * whole, whole)
    x, y, no_slack = features(rows), (costs - costs.mean()) / costs.std(), np.zeros(len(costs))
    if _log_odds_of_a_slope(x, y) < np.log(_LEAST_ODDS):
        return None
    geometry = gp.Geometry(features.groups, features.group_is_choice, features.numbers)
    theta = gp.Evidence(geometry, x, y, no_slack).improve(geometry.prior()[0], steps=6)
    belief, weight = gp.Posterior(geometry, theta, x, y, no_slack), min(time_left / _FADES_FROM, 1.0) * costs.std()
    return lambda rows: weight * belief.mean(features(rows)).clip(y.min(), y.max())


def _log_odds_of_a_slope(x: np.ndarray, y: np.ndarray) -> float:
    """That standardised `y` follows one or two columns, and is not noise: the mean Bayes factor under a g-prior.

    One or two parameters set most of a cost, so this needs fewer trials than a test of the whole model would.
    """
    x, count, g = x[:, np.ptp(x, axis=0) > 0], len(y), 3.0 * len(y)
    if not x.size:
        return -np.inf
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    alone, between = y @ x / count, x.T @ x / count
    added = (alone - between * alone[:, None]) ** 2 / np.maximum(1 - between**2, 1e-3)

    def log_odds(explained: np.ndarray, columns: int) -> float:
        factors = (count - 1 - columns) * np.log1p(g) - (count - 1) * np.log1p(g * np.maximum(1 - explained, 0.0))
        return logsumexp(factors / 2) - np.log(2 * factors.size)

    return float(np.logaddexp(log_odds(alone**2, 1), log_odds(alone[:, None] ** 2 + added, 2)))
