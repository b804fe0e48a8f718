"""Every private name that we import from scikit-learn. Each is needed to split, score or fail just as it does."""

from typing import Any

from sklearn.metrics._scorer import _BaseScorer, _MultimetricScorer, _PassthroughScorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._search_successive_halving import HalvingGridSearchCV, HalvingRandomSearchCV
from sklearn.model_selection._validation import _score as score
from sklearn.model_selection._validation import _warn_or_raise_about_fit_failures as tell_failures
from sklearn.utils import _safe_indexing as take
from sklearn.utils.metaestimators import _safe_split as rows_of
from sklearn.utils.validation import _check_method_params as metadata_for
from sklearn.utils.validation import _num_samples as count_rows

__all__ = [
    "BaseSearchCV",
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
    "count_rows",
    "metadata_for",
    "only_predicts",
    "rows_of",
    "score",
    "scorer_settings",
    "take",
    "tell_failures",
    "unwrapped",
]


def unwrapped(scorer: Any) -> Any:
    """A scorer, or a dict of them by name."""
    return scorer._scorers if isinstance(scorer, _MultimetricScorer) else scorer


def only_predicts(scorer: Any) -> bool:
    """Whether it is one of scikit-learn's, which look at nothing but an estimator's predictions or own score."""
    scorers = unwrapped(scorer)
    listed = scorers.values() if isinstance(scorers, dict) else [scorers]
    return all(isinstance(one, _BaseScorer | _PassthroughScorer) for one in listed)


def scorer_settings(scorer: Any) -> Any:
    """What tells a scorer from others."""
    if isinstance(scorers := unwrapped(scorer), dict):
        return {name: scorer_settings(one) for name, one in scorers.items()}
    if isinstance(scorer, _BaseScorer):
        return scorer._score_func, scorer._sign, scorer._kwargs, scorer._response_method
    return None if isinstance(scorer, _PassthroughScorer) else scorer
