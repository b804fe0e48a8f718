"""Predicts the final loss of a learning curve from its start, given some whole curves.

Everything is measured against the best whole curve. At each of a few rungs, a Gaussian process maps how far a curve
lags, how fast that lag changes, and how far its settings lie from the best's, to how far behind it will end. Its
prior, that a lag partly lasts, is enough to begin with one whole curve, and a few more overrule it.
"""

from typing import NamedTuple

import numpy as np

_RUNG_RATIO = 1.45
_EARLY_RUNG_RATIO = 4.0
_EARLY_SHARE = 0.02
_SAMPLES_A_RUNG = 16

# The prior, for lags in units of `_unit` and on an arcsinh scale. It widens with the log of the time that is left.
_DRIFT, _DRIFT_POWER, _LEAST_VARIANCE = 0.2, 1.3, 0.003
_LASTING, _LASTING_STD = 0.84, 0.18
_TREND, _TREND_STD, _TREND_REACH = 0.45, 0.58, 1.3
_OFFSET_STD = 3.0
_SLOPES_VARIANCE, _MATERN_VARIANCE, _MATERN_SCALE = 16.0, 7.3, 0.19
_NOISE_FOR_LAG = 0.3
_NOISE_FOR_CLOSING = 0.0
_PRIOR_WEIGHT = 1.5


class Rungs:
    """Times, evenly spread on a log scale, at which curves are compared. A curve is its values at `samples`."""

    def __init__(self, times: np.ndarray) -> None:
        """`times` are those of a whole curve, ascending and above 0."""
        elapsed = times - times[0] + min(times[0], times[1] - times[0] if len(times) > 1 else 1.0)
        shares, ends = elapsed / elapsed[-1], [len(times) - 1]
        while ends[0]:
            share = shares[ends[0]]
            wanted = share / (_RUNG_RATIO if share > _EARLY_SHARE else _EARLY_RUNG_RATIO)
            ends.insert(0, int(np.abs(shares[: ends[0]] - wanted).argmin()))
        self.times: list[float] = times[ends].tolist()
        self.shares = shares[ends]
        """How much of the training each rung comes after."""
        spans = zip([-1, *ends], ends, strict=False)
        picks = [np.arange(end, start, (start - end) // _SAMPLES_A_RUNG)[::-1] for start, end in spans]
        self.samples = times[np.concatenate(picks)]
        self.means = np.repeat(np.diag([1 / len(pick) for pick in picks]), list(map(len, picks)), axis=1)
        """One row a rung, which averages the samples since the rung before."""
        earlier = np.maximum(np.arange(len(ends)) - 2, 0)
        self.changes = self.means - self.means[earlier]
        self.spans = np.log(self.shares / self.shares[earlier])
        """The log time that each of `changes` covers."""


class Forecast(NamedTuple):
    loss: float
    """Always above the best loss, as a guess must not pass for a win."""
    high: float
    """One standard deviation worse."""
    deficit: float
    """How many standard deviations behind the best it is expected to end."""


class CurveModel:
    def __init__(
        self, rungs: Rungs, curves: np.ndarray, losses: np.ndarray, offsets: np.ndarray, is_same_metric: bool
    ) -> None:
        """One row a whole curve, best first. `offsets` are its settings less the best's, as shares of their ranges.

        With `is_same_metric`, the curves are of the loss itself. Otherwise the relation is learned, even its sign.
        Raises ValueError if there is nothing to learn from.
        """
        self._rungs, self._best, self._end = rungs, losses[0], curves[0, -1]
        gaps, end_gaps = losses - losses[0], curves[:, -1] - self._end
        movement = (np.abs(curves[:3] - curves[:3, -1:]) @ rungs.means[rungs.shares >= 0.1].T).mean()
        if is_same_metric:
            self._unit = self._loss_unit = movement + 0.5 * _typical(gaps)
            agreement, mismatch = 1.0, 0.0
        elif gaps.any() and end_gaps.any():
            self._unit = movement + 0.5 * _typical(np.abs(end_gaps))
            self._loss_unit = self._unit * _typical(gaps) / _typical(np.abs(end_gaps))
            agreement = np.corrcoef(np.arcsinh(end_gaps / self._unit), np.arcsinh(gaps / self._loss_unit))[0, 1]
            mismatch = 1.0 / len(losses)
        else:
            self._unit = 0.0
        if not self._unit > 0:
            raise ValueError("The curves show no differences")
        self._reference = np.arcsinh((curves[0] - self._end) / self._unit)
        self._offsets = offsets / max(offsets.shape[1], 1) ** 0.5
        self._squares = (self._offsets**2).sum(axis=1)

        left = -np.log(rungs.shares)
        reach = np.minimum(left / np.maximum(rungs.spans, 1e-9), _TREND_REACH)
        prior = _DRIFT**2 * left**_DRIFT_POWER + _LEAST_VARIANCE + 0.05 * mismatch
        self._weights = agreement * np.column_stack([0.0 * left, _LASTING**left, _TREND * reach])
        stds = [_OFFSET_STD * prior**0.5, _LASTING_STD * left**0.9 + 0.05 + 2 * mismatch, _TREND_STD * reach + 0.05]
        self._stds = np.column_stack(stds) / prior[:, None] ** 0.5

        lags = self._lags(curves).T
        features = np.stack([np.ones((len(left), len(losses))), rungs.means @ lags, rungs.changes @ lags], axis=2)
        surprises = np.arcsinh(gaps / self._loss_unit) - (features * self._weights[:, None]).sum(axis=2)
        self._basis = features * self._stds[:, None]
        kernels = self._basis @ self._basis.transpose(0, 2, 1) + np.array([self._kernel(x) for x in self._offsets])
        kernels += _noise(features[..., 1], features[..., 2])[..., None] * np.eye(len(losses))
        self._inverses = np.linalg.inv(kernels)
        self._alphas = (self._inverses @ surprises[..., None])[..., 0]
        # The kernel's size is learned at each rung, so a rung that has misled is trusted less.
        misfits = (self._alphas * surprises).sum(axis=1)
        self._variances = (_PRIOR_WEIGHT * prior + misfits) / (_PRIOR_WEIGHT + len(losses) - 1)

    def _lags(self, curves: np.ndarray) -> np.ndarray:
        return np.arcsinh((curves - self._end) / self._unit) - self._reference

    def _kernel(self, offset: np.ndarray) -> np.ndarray:
        products = self._offsets @ offset
        distances = np.sqrt(np.abs(self._squares + offset @ offset - 2.0 * products)) / _MATERN_SCALE
        return _SLOPES_VARIANCE * products + _MATERN_VARIANCE * (1.0 + distances) * np.exp(-distances)

    def forecast(self, curve: np.ndarray, rung: int, offset: np.ndarray) -> Forecast:
        """What `curve` holds beyond that rung is not used."""
        lags, offset = self._lags(curve), offset / max(len(offset), 1) ** 0.5
        lag, change = float(self._rungs.means[rung] @ lags), float(self._rungs.changes[rung] @ lags)
        features = np.array([1.0, lag, change])
        basis = features * self._stds[rung]
        cross = self._basis[rung] @ basis + self._kernel(offset)
        mean = float(features @ self._weights[rung] + cross @ self._alphas[rung])
        own = basis @ basis + _SLOPES_VARIANCE * (offset @ offset) + _MATERN_VARIANCE
        unexplained = max(own - cross @ self._inverses[rung] @ cross, 0.0) + _noise(lag, change)
        std = float(self._variances[rung] * unexplained) ** 0.5
        behind = max(mean, 0.25 * std)
        loss, high = self._best + self._loss_unit * np.sinh(np.minimum([behind, behind + std], 100.0))
        return Forecast(float(loss), float(high), mean / std)


def _noise(lag: np.ndarray | float, change: np.ndarray | float) -> np.ndarray:
    """A curve is harder to foresee the further it is from the best, and the faster that distance shrinks."""
    return 1.0 + lag * lag * (
        _NOISE_FOR_LAG + _NOISE_FOR_CLOSING * np.minimum(lag * change, 0.0) ** 2 / (lag * lag + 1e-9)
    )


def _typical(gaps: np.ndarray) -> float:
    """The median or, where most are ties, the smallest that is not."""
    ordered = np.sort(gaps)
    median = (ordered[len(gaps) // 2] + ordered[(len(gaps) - 1) // 2]) / 2
    return float(median or ordered[(ordered > 0).argmax()])
