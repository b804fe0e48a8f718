"""Greedy ensemble selection with replacement (Caruana et al., 2004), over out-of-fold predictions."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from trimtab.sklearn import internals
from trimtab.sklearn.pipelines import steps_of
from trimtab.sklearn.problem import Fit, Folds, Problem, Row

MOST_CANDIDATES = 12
_ROUNDS = 12


def predictions_of(model: Any, x: Any, classes: np.ndarray | None) -> np.ndarray:
    """A regressor's values, or a column for each class: probabilities, or else a vote."""
    if classes is None:
        return np.asarray(model.predict(x), dtype=float)
    if not hasattr(model, "predict_proba"):
        return (np.ravel(model.predict(x))[:, None] == classes).astype(float)
    known = np.asarray(model.predict_proba(x), dtype=float)
    every = np.zeros((len(known), len(classes)))  # a fold may lack a rare class
    every[:, np.searchsorted(classes, model.classes_)] = known / known.sum(axis=1, keepdims=True)
    return every


class Ensemble(BaseEstimator):  # type: ignore[misc]
    """A weighted mean of several models' predictions. The fitted ones are in ``estimators_``."""

    def __init__(self, estimators: Sequence[Any], weights: Sequence[float]) -> None:
        self.estimators, self.weights = estimators, weights

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        self.estimators_ = [clone(estimator).fit(X, y, **params) for estimator in self.estimators]
        if isinstance(self, ClassifierMixin):
            self.classes_ = np.unique(y)
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(self.estimators_[0], name):
                setattr(self, name, getattr(self.estimators_[0], name))
        return self

    def _mean(self, x: Any) -> np.ndarray:
        check_is_fitted(self)
        each = [predictions_of(model, x, getattr(self, "classes_", None)) for model in self.estimators_]
        return np.average(each, axis=0, weights=self.weights)

    def predict(self, X: Any) -> np.ndarray:
        mean = self._mean(X)
        return self.classes_[mean.argmax(axis=1)] if isinstance(self, ClassifierMixin) else mean

    @available_if(lambda self: isinstance(self, ClassifierMixin))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._mean(X)

    @available_if(lambda self: isinstance(self, ClassifierMixin))  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self._mean(X))

    @available_if(lambda self: isinstance(self, ClassifierMixin))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's probability; for two classes, the second's lead."""
        mean = self._mean(X)
        return mean[:, 1] - mean[:, 0] if mean.shape[1] == 2 else mean


class ClassifierEnsemble(ClassifierMixin, Ensemble):  # type: ignore[misc]
    pass


class RegressorEnsemble(RegressorMixin, Ensemble):  # type: ignore[misc]
    pass


def ensemble_of(problem: Problem, estimators: Sequence[Any], weights: Sequence[float]) -> Ensemble:
    return (RegressorEnsemble if problem.classes is None else ClassifierEnsemble)(estimators, weights)


def require_usual_score(problem: Problem, folds: Folds, row: Row, predictions: Sequence[np.ndarray]) -> None:
    """An ensemble's ``score`` is accuracy or R². A model's may be another, such as the deviance of a Poisson model."""
    kind = type(steps_of(problem.configured(row.params))[-1].model)
    is_inherited = kind.score in (ClassifierMixin.score, RegressorMixin.score)
    if not is_inherited and not np.isclose(select(problem, folds, None, [predictions])[1], row.mean(None)):
        raise ValueError(f"{kind.__name__} has a score method of its own. Name a metric in scoring")


def select(
    problem: Problem, folds: Folds, metric: str | None, predictions: Sequence[Sequence[np.ndarray]]
) -> tuple[np.ndarray, float]:
    """A weight for each candidate, best first, given its predictions by fold; and the mean score that they give."""
    stand_in: Any = ensemble_of(problem, [], [])
    if problem.classes is not None:
        stand_in.classes_ = problem.classes
    cases = [
        (
            *internals.rows_of(problem.estimator, problem.x, problem.y, split.test, split.train),
            internals.metadata_for(problem.x, problem.score_params, split.test),
        )
        for split in folds.splits
    ]
    by_fold = [np.array(own) for own in zip(*predictions, strict=True)]

    def score(counts: np.ndarray) -> float:
        total = 0.0
        for (x, y, keywords), each in zip(cases, by_fold, strict=True):
            stand_in._mean = lambda _, each=each: np.tensordot(counts / counts.sum(), each, axes=1)
            total += Fit(0.0, test=internals.score(stand_in, x, y, problem.scorer, keywords, "raise")).score(metric)
        return total / len(cases)

    def best_of(options: np.ndarray) -> tuple[np.ndarray, float]:
        scores = np.nan_to_num([score(option) for option in options], nan=-np.inf)
        return options[scores.argmax()], float(scores.max())

    # It starts from the best few together, as one more vote seldom changes what a single model says.
    path = [best_of(np.tri(len(predictions)))]
    for _ in range(_ROUNDS if len(predictions) > 1 else 0):
        path.append(best_of(path[-1][0] + np.eye(len(predictions))))
    counts, best = max(path, key=lambda step: step[1])
    return counts / counts.sum(), best
