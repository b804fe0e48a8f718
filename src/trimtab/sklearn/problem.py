"""What a search works on, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone

from trimtab.sklearn.internals import only_predicts

Params = dict[str, Any]
Scores = float | dict[str, float]


@dataclass(frozen=True)
class Problem:
    """All that the fits of one search have in common."""

    estimator: Any
    x: Any
    y: Any
    scorer: Any
    fit_params: Params
    score_params: Params
    error_score: Any
    scores_train: bool
    keeps_predictions: bool = False
    classes: np.ndarray | None = None
    """Of a classifier whose predictions are kept."""

    def configured(self, params: Params) -> Any:
        return clone(self.estimator).set_params(**clone(params, safe=False))

    @property
    def needs_whole_model(self) -> bool:
        """Whether scoring needs the pipeline and raw rows, where its last step and transformed rows would not do."""
        return not only_predicts(self.scorer) or bool(self.score_params and get_config()["enable_metadata_routing"])


class Split(NamedTuple):
    train: Any
    test: Any
    valid: Any = None
    """Rows taken out of the training fold, on which a booster decides when to stop."""


class Folds(NamedTuple):
    splits: Sequence[Split]
    tag: str = ""
    """Differs between any two lists of splits in one search."""


class Fit(NamedTuple):
    """One candidate on one fold. The times are what it would have taken without sharing."""

    fit_time: float
    score_time: float = 0.0
    test: Scores | None = None
    train: Scores | None = None
    error: str | None = None
    trees: int | None = None
    """Where early stopping found its best score."""
    predictions: np.ndarray | None = None

    def score(self, metric: str | None, kind: str = "test") -> float:
        """Of several metrics, the first serves where none is named. NaN for a failure."""
        scores = getattr(self, kind)
        if isinstance(scores, dict):
            return float(scores[metric] if metric in scores else next(iter(scores.values())))
        return np.nan if scores is None else float(scores)


@dataclass(eq=False)
class Row:
    """A line of ``cv_results_``."""

    params: Params
    fits: dict[int, Fit] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    """Further entries, such as the rung."""
    was_dropped: bool = False

    def scores(self, metric: str | None) -> np.ndarray:
        return np.array([self.fits[fold].score(metric) for fold in sorted(self.fits)])

    def mean(self, metric: str | None) -> float:
        return float(self.scores(metric).mean())

    @property
    def error(self) -> str | None:
        return next((fit.error for fit in self.fits.values() if fit.error), None)
