"""Predicts the final loss of a learning curve from its start, given some whole curves.

Everything is measured against the best whole curve. At each of a few rungs, a Gaussian process maps how far a curve
lags, signs that it is catching up, and its settings, to how far behind it will end. The prior is enough to begin
with one whole curve, and a few more overrule it.
"""

import bisect
import math
from typing import NamedTuple

import numpy as np

_RUNG_RATIO = 1.45
_EARLY_RUNG_RATIO = 4.0
_EARLY_SHARE = 0.02
_SAMPLES_A_RUNG = 16

# The prior, on the scale of `_levels`. It widens with the log of the time that is left.
_DRIFT, _LEAST_VARIANCE = 0.13, 0.001
_LASTING, _LASTING_STD = 0.86, 0.14
_TREND, _TREND_STD, _TREND_REACH = 0.45, 0.58, 1.3
_MOMENTUM, _REPLAY, _CATCHING_UP_STD = 0.3, 0.8, 0.3
_SETTINGS_VARIANCE, _SETTINGS_SCALE = 8.0, 0.21
_NOISE = np.array([1.0, 0.3, 2.0, 1.0, 1.0])  # for the square of each feature
_PRIOR_WEIGHT = 1.5
_DISTRUST_FOR_CROSSING = 2.0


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
        self.means = np.repeat(np.diag([1 / len(pick) for pick in picks]), list(map(len, picks)), axis=0)
        """One column a rung, which averages the samples since the rung before."""
        self.left = -np.log(self.shares)
        """The log time from each rung to the end."""
        earlier = np.maximum(np.arange(len(ends)) - 2, 0)
        self.earlier: list[int] = earlier.tolist()
        """The rung from which each one's trend is measured."""
        self.horizons: list[float] = (self.left / np.maximum(self.left[earlier] - self.left, 1e-9)).tolist()
        """The log time that is left, as a multiple of that over which the trend is measured."""


class Forecast(NamedTuple):
    loss: float
    """A little pessimistic, and always above the best loss, as a guess must not pass for a win."""
    high: float
    """One standard deviation worse."""
    deficit: float
    """How many standard deviations behind the best it is expected to end. Fewer where curves have crossed."""


class CurveModel:
    def __init__(
        self, rungs: Rungs, curves: np.ndarray, losses: np.ndarray, offsets: np.ndarray, is_same_metric: bool
    ) -> None:
        """One row a whole curve, best first. `offsets` are its settings less the best's, as shares of their ranges.

        With `is_same_metric`, the curves are of the loss itself. Otherwise the relation is learned, even its sign.
        Raises ValueError if there is nothing to learn from.
        """
        self._rungs, self._best, self._end, self._offsets = rungs, losses[0], curves[0, -1], offsets
        gaps, end_gaps = losses - losses[0], curves[:, -1] - self._end
        # How much the leading curves still move, and how far apart curves end, set the size of a lag that matters.
        movement = (np.abs(curves[:3] - curves[:3, -1:]) @ rungs.means[:, rungs.shares >= 0.1]).mean()
        self._unit = self._loss_unit = movement + 0.25 * _typical(gaps if is_same_metric else np.abs(end_gaps))
        if not (self._unit > 1e-100 if is_same_metric else min(_typical(gaps), _typical(np.abs(end_gaps))) > 1e-100):
            raise ValueError("The curves show no differences")
        agreement, mismatch = 1.0, 0.0
        if not is_same_metric:
            self._loss_unit *= _typical(gaps) / _typical(np.abs(end_gaps))
            agreement = float(_correlations(np.arcsinh(end_gaps / self._unit), np.arcsinh(gaps / self._loss_unit)))
            mismatch = 1.0 / len(losses)
            if agreement < 0:  # so that a falling curve is an improving one
                self._unit, agreement = -self._unit, -agreement

        left, ones = rungs.left, np.ones(len(rungs.left))
        levels = self._levels(curves)
        self._reference: list[float] = levels[0].tolist()
        # The log time at which the best curve first rose to each height. Before its start, it keeps its first slope.
        heights = -np.minimum.accumulate(levels[0]) - 1e-6 * left
        slope = max(heights[min(2, len(left) - 1)] - heights[0], 0.05)
        self._heights: list[float] = [float(heights[0] - 1e4 * slope), *heights.tolist()]
        self._log_times: list[float] = [float(-left[0] - 1e4), *(-left).tolist()]
        rows = levels.tolist()
        features = np.array([[self._features(row, rung) for row in rows] for rung in range(len(left))])
        behind = np.arcsinh(gaps / self._loss_unit)

        # Where those that led have ended behind, the prior is wrong, and is given up sooner than its width would allow.
        crossing = np.maximum(-_correlations(features[..., 1], behind), 0.0) * (1.0 - 1.0 / len(losses))
        self._distrust = _DISTRUST_FOR_CROSSING * float(crossing.max())
        reach = np.minimum(rungs.horizons, _TREND_REACH)
        prior = (_DRIFT * left) ** 2 + _LEAST_VARIANCE + 0.05 * mismatch
        means = [0.0 * ones, _LASTING**left, _TREND * reach, _MOMENTUM * ones, _REPLAY * ones]
        stds = [prior**0.5, _LASTING_STD * left + 0.05 + 2 * mismatch + crossing, _TREND_STD * reach + 0.05]
        self._weights = agreement * (1.0 - crossing[:, None]) * np.column_stack(means)
        self._stds = np.column_stack([*stds, *[_CATCHING_UP_STD * ones] * 2]) / prior[:, None] ** 0.5

        surprises = behind - (features * self._weights[:, None]).sum(axis=2)
        self._basis = features * self._stds[:, None]
        kernels = self._basis @ self._basis.swapaxes(1, 2) + self.likeness(offsets[:, None])
        self._inverses = np.linalg.inv(kernels + (features**2 @ _NOISE)[..., None] * np.eye(len(losses)))
        self._alphas = (self._inverses @ surprises[..., None])[..., 0]
        # The kernel's size is learned at each rung, so a rung that has misled is trusted less.
        misfits = (self._alphas * surprises).sum(axis=1)
        self._variances = (_PRIOR_WEIGHT * prior + misfits) / (_PRIOR_WEIGHT + len(losses) - 1)

    def _levels(self, curves: np.ndarray) -> np.ndarray:
        """At each rung, the distance from where the best curve ends: linear nearby, and logarithmic far away."""
        return np.arcsinh((curves - self._end) / self._unit).dot(self._rungs.means)

    def _features(self, levels: list[float], rung: int) -> tuple[float, ...]:
        """1, the lag, its trend, and how much of it two extrapolations make up. On floats, which is faster."""
        earlier, horizon = self._rungs.earlier[rung], self._rungs.horizons[rung]
        now, before = levels[rung], levels[earlier]
        lag = now - self._reference[rung]
        trend = lag - before + self._reference[earlier]
        if lag <= 0:
            return 1.0, lag, trend, 0.0, 0.0
        # The curve keeps its slope in log time...
        raw = math.sinh(now)
        coasting = max(math.asinh(raw + (raw - math.sinh(before)) * horizon), -0.3)
        # ...or it follows the best curve's path at its own pace, as a slow learner does.
        reached = _interpolate(-now, self._heights, self._log_times)
        progress = (reached - _interpolate(-before, self._heights, self._log_times)) * horizon
        progress = min(max(progress, 0.0), -1.2 * self._log_times[rung + 1])
        following = -_interpolate(reached + progress, self._log_times, self._heights)
        onset = math.tanh(10.0 * lag)
        return 1.0, lag, trend, onset * min(coasting - lag, 0.0), onset * min(following - lag, 0.0)

    def likeness(self, offsets: np.ndarray) -> np.ndarray:
        """A Matérn kernel: trials with like settings stray from their forecasts alike."""
        differences = self._offsets - offsets
        distances = np.sqrt((differences * differences).sum(axis=-1) / max(offsets.shape[-1], 1)) / _SETTINGS_SCALE
        return _SETTINGS_VARIANCE * (1.0 + distances) * np.exp(-distances)

    def forecast(self, curve: np.ndarray, rung: int, likeness: np.ndarray) -> Forecast:
        """What `curve` holds beyond that rung is not used."""
        features = np.array(self._features(self._levels(curve).tolist(), rung))
        basis = features * self._stds[rung]
        cross = self._basis[rung].dot(basis) + likeness
        mean = float(features.dot(self._weights[rung]) + cross.dot(self._alphas[rung]))
        unexplained = max(basis.dot(basis) + _SETTINGS_VARIANCE - cross.dot(self._inverses[rung]).dot(cross), 0.0)
        std = math.sqrt(self._variances[rung] * (unexplained + (features * features).dot(_NOISE)))
        behind = max(mean, 0.0) + 0.2 * std
        loss, high = (float(self._best + self._loss_unit * math.sinh(min(z, 100.0))) for z in (behind, behind + std))
        return Forecast(loss, high, mean / std - self._distrust)


def _interpolate(x: float, xs: list[float], ys: list[float]) -> float:
    """As `np.interp`, which is slow for one number."""
    after = bisect.bisect(xs, x)
    if not 0 < after < len(xs):
        return ys[-1 if after else 0]
    return ys[after] + (ys[after - 1] - ys[after]) * (xs[after] - x) / (xs[after] - xs[after - 1])


def _correlations(rows: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Drawn towards 0 where either hardly varies."""
    rows, other = rows - rows.mean(axis=-1, keepdims=True), other - other.mean()
    return rows @ other / np.sqrt(((rows * rows).sum(axis=-1) + 0.1) * (other @ other + 0.1))


def _typical(gaps: np.ndarray) -> float:
    """The median or, where most are ties, the smallest that is not."""
    ordered = np.sort(gaps)
    median = (ordered[len(gaps) // 2] + ordered[(len(gaps) - 1) // 2]) / 2
    return float(median or ordered[(ordered > 0).argmax()])
