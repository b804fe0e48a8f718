"""How every sampler treats a pruned or paused trial, whichever scheduler stopped it.

It counts as the final loss that its curve predicts, which is never the best. Where nothing can be predicted, as with
several objectives, it counts as worse than every complete trial.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from trimtab.history import History
from trimtab.history.forecast import forecasts
from trimtab.numerics.curves import Forecast
from trimtab.numerics.results import BAD, PRUNED


def filled_in(history: History, numbers: Sequence[int], losses: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """For models: `losses` without NaN, and if any is a forecast, how bad each may well be. One must be known."""
    unknown = np.isnan(losses[:, 0])
    if not unknown.any():
        return losses, None
    losses, highs = losses.copy(), np.full(len(losses), np.nan)
    for index in np.flatnonzero(unknown).tolist():
        if (forecast := _forecast(history, numbers[index], as_it_ended=False)) is not None:
            losses[index], highs[index] = forecast.loss, forecast.high
    losses = np.where(np.isnan(losses), np.nanmax(losses, axis=0), losses)
    return losses, None if np.isnan(highs).all() else np.fmax(highs, losses[:, 0])


def comparable(history: History, numbers: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """For methods that rank judged trials: the losses and shortfalls of `Results`, which later trials never change.

    Among pruned trials without a forecast, the one that lasted longer is better, and then the one that reported better.
    """
    losses = history.objectives(numbers)
    shortfalls = np.log1p(np.nan_to_num(history.violations(numbers)))
    shortfalls[(losses == np.inf).any(axis=1)] = BAD
    for index in np.flatnonzero(np.isnan(losses[:, 0])).tolist():
        if (forecast := _forecast(history, numbers[index], as_it_ended=True)) is not None:
            losses[index] = forecast.loss
        else:
            step, value = max(history.reports.get(numbers[index], {}).items(), default=(-1, math.nan))
            shortfalls[index] = PRUNED + 1 / (3 + step)
            losses[index] = math.inf if math.isnan(value) else history.directions[0].sign * value
    return losses, shortfalls


def telling_pauses(history: History, most: int) -> list[int]:
    """The latest paused trials that have a forecast. The others may be anything, so they count for nothing."""
    latest = itertools.islice(reversed(history.paused), most)
    return [number for number in latest if _forecast(history, number, as_it_ended=False) is not None]


def _forecast(history: History, number: int, as_it_ended: bool) -> Forecast | None:
    if len(history.directions) > 1 or not (reports := history.reports.get(number)):
        return None
    if history.system_attrs.get(None, {}).get("reports_are_estimates"):  # whoever reports has made the forecast
        loss = history.directions[0].sign * reports[max(reports)]
        return Forecast(loss, loss, 0.0) if math.isfinite(loss) else None
    known = forecasts(history)
    return known.as_it_ended(history, number) if as_it_ended else known.of(history, number)
