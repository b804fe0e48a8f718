"""Gaussian processes whose fitted hyperparameters carry over from trial to trial, in the sampler's note."""

import zlib
from typing import Any

import numpy as np

from trimtab.numerics import gp
from trimtab.space.encoding import Features

_NOISE_FOR_SLACK = 0.05
_SPIKES_SHOW_FROM = 9
_SPIKE_VARIANCES = 6.0
_ALWAYS_REFIT_UNTIL = 50
_MOST_TRIALS_BETWEEN_FITS = 40


class GaussianProcesses:
    """Each named model is refitted less often as a study grows, since its length scales settle. Updates `note`."""

    def __init__(self, features: Features, note: dict[str, Any], trials: int, doubts_spikes: bool) -> None:
        self._geometry = gp.Geometry(features.groups, features.group_is_choice, features.numbers)
        self._trials, self._doubts_spikes = trials, doubts_spikes
        self._signature = zlib.crc32(repr(features.group_names).encode())
        is_own = note.get("signature") == self._signature
        self._fits: dict[str, tuple[int, list[float]]] = dict(note["fits"]) if is_own else {}
        self._note = note

    def fit(self, name: str, x: np.ndarray, y: np.ndarray, slack: np.ndarray) -> gp.Posterior:
        extra_noise = _NOISE_FOR_SLACK * slack**2
        fitted_at, theta = self._fits.get(name) or (None, self._geometry.prior()[0].tolist())
        if self._doubts_spikes and len(y) >= _SPIKES_SHOW_FROM:
            spikes = _spike_noise(gp.Posterior(self._geometry, np.array(theta), x, y, extra_noise))
            extra_noise = extra_noise + spikes * (slack > 0)
        interval = min((self._trials - _ALWAYS_REFIT_UNTIL) // 4, _MOST_TRIALS_BETWEEN_FITS)
        if fitted_at is None or self._trials - fitted_at > max(interval, 0):
            evidence = gp.Evidence(self._geometry, x, y, extra_noise)
            # Rounded before use, so that a resumed study goes on from the very same numbers.
            theta = evidence.improve(np.array(theta), steps=5 if fitted_at is None else 2).round(2).tolist()
            self._fits[name] = self._trials, theta
            self._note.update(signature=self._signature, fits=self._fits)
        return gp.Posterior(self._geometry, np.array(theta), x, y, extra_noise)


def _spike_noise(belief: gp.Posterior) -> np.ndarray:
    """A result far worse than all the others predict was likely an accident, such as a run that diverged."""
    return np.maximum(np.maximum(belief.misses(), 0.0) ** 2 - _SPIKE_VARIANCES * belief.miss_variances(), 0.0)
