"""How much a point promises, given a normal belief about its loss."""

import numpy as np
from scipy.special import erfcx


def log_expected_improvement(mean: np.ndarray, std: np.ndarray, best: float) -> np.ndarray:
    """Stays finite, and keeps its order, where the improvement itself would round to zero."""
    z = np.maximum((best - mean) / std, -1e6)
    capped = np.minimum(z, 20.0)  # beyond this the improvement is certain
    ratio = 1.0 + capped * np.sqrt(np.pi / 2) * erfcx(-capped / np.sqrt(2))
    log_gain = np.log(np.maximum(ratio, 1e-300)) - 0.5 * capped**2 - 0.5 * np.log(2 * np.pi)
    return np.log(std) + log_gain + np.log(np.maximum(z, 20.0) / 20.0)
