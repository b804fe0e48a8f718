"""How much a point promises, given a normal belief about its loss."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr


def log_expected_improvement(mean: np.ndarray, std: np.ndarray, best: float | np.ndarray) -> np.ndarray:
    """Stays finite, and keeps its order, where the improvement itself would round to zero."""
    z = np.maximum((best - mean) / std, -1e6)
    capped = np.minimum(z, 20.0)  # beyond this the improvement is certain
    ratio = 1.0 + capped * np.sqrt(np.pi / 2) * erfcx(-capped / np.sqrt(2))
    log_gain = np.log(np.maximum(ratio, 1e-300)) - 0.5 * capped**2 - 0.5 * np.log(2 * np.pi)
    return np.log(std) + log_gain + np.log(np.maximum(z, 20.0) / 20.0)


def log_probability_below(mean: np.ndarray, std: np.ndarray, level: float) -> np.ndarray:
    return log_ndtr((level - mean) / std)


class HypervolumeImprovement:
    """The expected gain in the hypervolume of a front, for objectives that are independent and normal.

    What the front leaves undominated is cut into boxes. The gain in a box is a product with one factor an
    objective, each the difference of two expected improvements.
    """

    def __init__(self, front: np.ndarray, reference: np.ndarray, bounds: np.ndarray) -> None:
        """Nothing is gained below `bounds`, which may be minus infinity."""
        lows, highs = bounds[None].copy(), reference[None].astype(float)
        for point in front[np.argsort(front[:, 0])]:
            hit = (point < highs).all(axis=1)
            rest_low, rest_high, kept = lows[hit], highs[hit], [(lows[~hit], highs[~hit])]
            for column, value in enumerate(point):
                below = rest_low[:, column] < value
                piece_high = rest_high[below]
                piece_high[:, column] = value
                kept.append((rest_low[below], piece_high))
                rest_low[below, column] = value
            lows, highs = (np.vstack(side) for side in zip(*kept, strict=True))
        self._boxes = len(lows)
        self._levels = [np.unique(ends, return_inverse=True) for ends in np.vstack([lows, highs]).T]

    def log_expected(self, means: list[np.ndarray], stds: list[np.ndarray]) -> np.ndarray:
        gains = np.ones((self._boxes, len(means[0])))
        for mean, std, (levels, index) in zip(means, stds, self._levels, strict=True):
            z = np.maximum((levels[:, None] - mean) / std, -30.0)
            improvements = std * (z * ndtr(z) + np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi))
            gains *= improvements[index[self._boxes :]] - improvements[index[: self._boxes]]
        return np.log(np.maximum(gains.sum(axis=0), 1e-300))
