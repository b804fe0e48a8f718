"""Reshapes losses for a model, so that a few terrible ones do not hide the differences among the good."""

import numpy as np


def warp(losses: np.ndarray, quantile: float, stretch: float = 1.0) -> np.ndarray:
    """Linear from the lowest loss to `stretch` times the gap to that quantile, and logarithmic beyond.

    The result has mean 0 and variance 1, whatever the losses' unit and offset.
    """
    gaps = losses / 2 - losses.min() / 2  # the full difference may overflow
    if not gaps.any():
        return gaps
    knee = np.interp(quantile * (len(gaps) - 1), np.arange(len(gaps)), np.sort(gaps)) or gaps[gaps > 0].min()
    warped = np.log1p(np.minimum(gaps, 1e100 * min(knee, 1e200)) / knee / stretch)
    return (warped - warped.mean()) / warped.std()
