"""Reshapes losses for a model, so that a few terrible ones do not hide the differences among the good."""

import numpy as np


def warp(losses: np.ndarray, quantile: float, stretch: float = 1.0, of: np.ndarray | None = None) -> np.ndarray:
    """Linear from the lowest loss to `stretch` times the gap to that quantile, and logarithmic beyond.

    The result has mean 0 and variance 1, whatever the losses' unit and offset. With `of`, those values are
    put on that same scale.
    """
    gaps = losses / 2 - losses.min() / 2  # the full difference may overflow
    if not gaps.any():
        return gaps
    knee = np.interp(quantile * (len(gaps) - 1), np.arange(len(gaps)), np.sort(gaps)) or gaps[gaps > 0].min()

    def bent(gaps: np.ndarray) -> np.ndarray:
        return np.log1p(np.minimum(gaps, 1e100 * min(knee, 1e200)) / knee / stretch)

    warped = bent(gaps)
    return ((warped if of is None else bent(of / 2 - losses.min() / 2)) - warped.mean()) / warped.std()


def warp_constraint(values: np.ndarray) -> tuple[np.ndarray, float]:
    """Values with mean 0, variance 1 and their outliers drawn in; and where the limit of 0 now lies."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    scale = 2.0 * min(float(np.sort(sizes)[len(sizes) // 2]), 1e300) if len(sizes) else 1.0
    worst = min(2.0 * float(sizes.max()), 1e100 * scale, 1e300) if len(sizes) else 1.0
    warped = np.arcsinh(np.clip(np.where(np.isnan(values), worst, values), -worst, worst) / scale)
    # A constraint that is exactly 0 whenever it is met would otherwise look like a toss-up there.
    warped[warped == 0] = 0.0 if (warped < 0).any() else -(warped.max() or 1.0)
    spread = warped.std() or abs(warped.mean())
    return (warped - warped.mean()) / spread, float(-warped.mean() / spread)
