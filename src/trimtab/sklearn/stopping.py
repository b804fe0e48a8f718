"""Early stopping for LightGBM and XGBoost, on rows taken from the training fold."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from trimtab.sklearn.pipelines import Step, steps_of
from trimtab.sklearn.problem import Folds, Params, Problem, Row, Split
from trimtab.sklearn.trees import library_of, stopping_names

_SHARE = 0.1


def stops_early(problem: Problem, params: Params) -> bool:
    """Whether the candidate asks for early stopping, and the user gave it no rows for that."""
    if any(name.rpartition("__")[2] in ("eval_set", "eval_X") for name in problem.fit_params):
        return False
    return bool(stopping_names(steps_of(problem.configured(params))[-1].model))


def with_validation(problem: Problem, folds: Folds, groups: Any) -> Folds:
    labels = np.ravel(problem.y) if is_classifier(problem.estimator) else None
    if labels is not None and len(labels) != len(problem.y):
        labels = None
    splits = folds.splits
    is_in_time_order = len(splits) > 1 and all(split.train.max() < split.test.min() for split in splits)
    divided = []
    for train, test, _ in splits:
        train = np.flatnonzero(train) if train.dtype == bool else train
        if is_in_time_order:
            held = np.arange(len(train)) >= len(train) - max(1, round(_SHARE * len(train)))
        elif groups is not None and len(np.unique(own := np.asarray(groups)[train])) > 1:
            distinct = np.random.default_rng(0).permutation(np.unique(own))
            held = np.isin(own, distinct[: max(1, round(_SHARE * len(distinct)))])
        else:
            held = _stratified(np.zeros(len(train)) if labels is None else labels[train])
        if labels is not None:  # a booster cannot be scored on a class that it has not seen
            held &= np.isin(labels[train], labels[train][~held])
        divided.append(Split(train[~held], test, train[held]))
    return Folds(divided, folds.tag + " stopping")


def _stratified(labels: np.ndarray) -> np.ndarray:
    """Evenly spaced picks from the rows, shuffled and then sorted by class."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    order, count = shuffled[np.argsort(labels[shuffled], kind="stable")], max(1, round(_SHARE * len(labels)))
    return np.isin(np.arange(len(labels)), order[((np.arange(count) + 0.5) * len(labels) / count).astype(int)])


def fit_and_stop(step: Step, train: tuple[Any, Any], valid: tuple[Any, Any], weights: Any) -> int:
    """Gives the number of rounds that scored best."""
    model, keywords = step.model, step.metadata["fit"]
    listed = None if weights is None else [weights]
    if library_of(model) == "xgboost":
        model.fit(*train, **{"verbose": False, **keywords}, eval_set=[valid], sample_weight_eval_set=listed)
        return int(model.best_iteration) + 1
    with warnings.catch_warnings():  # LightGBM 4.7 prefers eval_y, but does not encode the class labels in that
        warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
        model.fit(*train, **keywords, eval_set=[valid], eval_sample_weight=listed)
    return int(model.best_iteration_ or model.n_estimators)


def settled_params(problem: Problem, row: Row) -> Params:
    """Values for a plain ``fit``: the folds' mean number of rounds takes the place of early stopping."""
    counts = [fit.trees for fit in row.fits.values() if fit.trees]
    if not counts:
        return row.params
    last = steps_of(problem.configured(row.params))[-1]
    settled = dict.fromkeys(stopping_names(last.model)) | {"n_estimators": round(sum(counts) / len(counts))}
    return row.params | {last.name_of(name): value for name, value in settled.items()}
