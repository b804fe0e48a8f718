"""The default pruner."""

import itertools
import math
from dataclasses import dataclass

from trimtab.history import History
from trimtab.history.forecast import Forecaster, Forecasts, forecasts
from trimtab.schedulers.base import Pruner, Review

# Stopping any sooner saves next to nothing more, and stopping any later gives up a result that is nearly paid for.
_FIRST_SHARE, _LAST_SHARE = 0.03, 0.7
_MARGIN = 0.6
_MARGIN_FOR_EXAMPLES, _MOST_EXAMPLES = 0.2, 30
_MARGIN_FOR_A_STOP = 0.07


@dataclass
class AutoPruner(Pruner):
    """Stops a trial that is unlikely to beat the best, by what the study's complete trials show of their curves.

    It needs no settings, and the reported metric may differ from the returned one. With several objectives it
    stops nothing, as a trial that is poor in the reported one may still be on the front.
    """

    def review(self, history: History, number: int) -> Review:
        if len(history.directions) > 1 or not history.reports.get(number):
            return Review.CONTINUE
        known = forecasts(history)
        forecaster = known.forecaster(history)
        if forecaster is None:
            return Review.CONTINUE
        if _has_diverged(history.reports[number], forecaster):
            is_hopeless = True
        else:
            rung = forecaster.rung(history, number)
            if rung < 0 or not _FIRST_SHARE <= forecaster.shares[rung] <= _LAST_SHARE:
                return Review.CONTINUE
            forecast = forecaster.forecast(history, number, rung)
            is_hopeless = forecast is not None and forecast.deficit > _margin(known)
        return Review.STOP if is_hopeless and not forecaster.has_won(history, number) else Review.CONTINUE


def _has_diverged(reports: dict[int, float], forecaster: Forecaster) -> bool:
    """Two reports in a row are not finite, well past any that a trial has recovered from."""
    step = next(reversed(reports))
    if math.isfinite(reports[step]) or len(reports) < 2 or step < 2 * forecaster.last_gap:
        return False
    return not any(map(math.isfinite, itertools.islice(reversed(reports.values()), 2)))


def _margin(known: Forecasts) -> float:
    """How many standard deviations behind the best a trial must be heading.

    Bold at first, when better trials are easy to find. A stopped trial never shows that the forecast was wrong, so
    each stop in a row raises the margin, until a trial runs to the end and puts the model to the test.
    """
    experience = math.log(min(known.examples, _MOST_EXAMPLES))
    return _MARGIN + _MARGIN_FOR_EXAMPLES * experience + _MARGIN_FOR_A_STOP * known.pruned_in_a_row
