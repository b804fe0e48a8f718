"""The default pruner."""

import itertools
import math
from dataclasses import dataclass

from trimtab.history import History
from trimtab.history.forecast import Forecaster, Forecasts, forecasts
from trimtab.schedulers.base import Pruner, Review

# Stopping any sooner saves next to nothing more, and stopping any later gives up a result that is mostly paid for.
_FIRST_SHARE, _LAST_SHARE = 0.03, 0.5
_MARGIN = 0.5
_MARGIN_FOR_EXAMPLES, _MOST_EXAMPLES = 0.3, 30
_MARGIN_FOR_A_STOP = 0.07
_STOPS_AN_EXAMPLE = 8


@dataclass
class AutoPruner(Pruner):
    """Stops a trial that is unlikely to beat the best, by what the study's complete trials show of their curves.

    It needs no settings, and the reported metric may differ from the returned one. With several objectives it
    stops nothing, as a trial that is poor in the reported one may still be on the front.
    """

    def review(self, history: History, number: int) -> Review:
        reports = history.reports.get(number)
        if not reports or len(history.directions) > 1:
            return Review.CONTINUE
        known = forecasts(history)
        forecaster = known.forecaster(history)
        if forecaster is None:
            return Review.CONTINUE
        if math.isfinite(reports[step := next(reversed(reports))]):
            deficit = _deficit(history, number, forecaster)
            is_hopeless = deficit > _MARGIN and deficit > _margin(known)  # the first test is quicker
        else:  # twice in a row, and well past any step at which that has happened to a complete trial
            is_hopeless = step >= 2 * forecaster.last_gap and _has_diverged(reports)
        return Review.STOP if is_hopeless and not forecaster.has_won(history, number) else Review.CONTINUE


def _deficit(history: History, number: int, forecaster: Forecaster) -> float:
    rung = forecaster.rung(history, number)
    share = forecaster.shares[rung]
    # The first rung shows no trend, so the second counts however late it is.
    if rung < 1 or not _FIRST_SHARE <= share < (_LAST_SHARE if rung > 1 else 1.0):
        return -math.inf
    forecast = forecaster.forecast(history, number, rung)
    return -math.inf if forecast is None else forecast.deficit


def _has_diverged(reports: dict[int, float]) -> bool:
    return len(reports) > 1 and not any(map(math.isfinite, itertools.islice(reversed(reports.values()), 2)))


def _margin(known: Forecasts) -> float:
    """How many standard deviations behind the best a trial must be heading.

    Bold at first, when better trials are easy to find. A stopped trial never shows that the forecast was wrong, so
    each stop in a row raises the margin, until a trial runs to the end and puts the model to the test.
    """
    if known.pruned_in_a_row >= _STOPS_AN_EXAMPLE * known.examples:
        return math.inf
    experience = math.log(min(known.examples, _MOST_EXAMPLES))
    return _MARGIN + _MARGIN_FOR_EXAMPLES * experience + _MARGIN_FOR_A_STOP * known.pruned_in_a_row
