"""The work on one fold, which runs in this process or in a worker."""

import copy
import pickle
import time
import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from trimtab.sklearn import internals
from trimtab.sklearn.ensemble import predictions_of
from trimtab.sklearn.internals import metadata_for, rows_of
from trimtab.sklearn.pipelines import Stage, advance, first_stage, steps_for, steps_of
from trimtab.sklearn.problem import Fit, Params, Problem, Scores, Split
from trimtab.sklearn.stopping import fit_and_stop
from trimtab.sklearn.trees import first_trees


class Trained(NamedTuple):
    """`model` is a whole estimator or, where `parts` has the transformed rows, only its last step."""

    model: Any
    parts: dict[str, Any]
    fit_time: float
    """Of the last step, where the others have their own."""
    prefix_times: tuple[float, float] = 0.0, 0.0
    trees: int | None = None


def fit_prefix(problem: Problem, params: Params, split: Split, start: bytes | None, depth: int) -> bytes | None:
    """A stage, pickled: so its size is known, and no step that works in place can change it for the next user.

    None if that fails. Each candidate then meets the error by itself, just as it would without sharing.
    """
    try:
        estimator = problem.configured(params)
        stage = pickle.loads(start) if start else first_stage(problem, estimator, split)
        steps = steps_for(problem, estimator, split.train)[:depth]
        return cloudpickle.dumps(advance(problem, stage, steps, _targets(problem, split.train)))
    except Exception:
        return None


def fit_family(
    problem: Problem, members: Sequence[Params], count_name: str | None, split: Split, start: bytes | None
) -> list[Fit]:
    """Fits and scores candidates that differ only in `count_name`, their number of trees, by fitting the largest."""
    largest = members[0] if count_name is None else max(members, key=lambda params: params[count_name])
    estimator, began = problem.configured(largest), time.perf_counter()
    is_staged = start is not None or split.valid is not None
    trained = None if is_staged else _raw_rows(problem, estimator, split)  # bad data is an error, not a failed fit
    try:
        if trained is None:
            trained = _train_in_stages(problem, estimator, split, start)
        else:
            x, y = rows_of(estimator, problem.x, None, split.train)[0], _targets(problem, split.train)
            estimator.fit(x, *([] if y is None else [y]), **metadata_for(problem.x, problem.fit_params, split.train))
            trained = trained._replace(fit_time=time.perf_counter() - began)
    except Exception:
        if len(members) > 1 or (start is not None and split.valid is None):
            return [fit_family(problem, [params], None, split, None)[0] for params in members]
        if problem.error_score == "raise":
            raise
        return [Fit(time.perf_counter() - began, error=traceback.format_exc())]
    if count_name is None:
        return [_score(problem, trained, split)]
    return [_score(problem, _cut(trained, p[count_name], largest[count_name]), split, reuses=True) for p in members]


def _targets(problem: Problem, rows: Any) -> Any:
    if type(problem.y) is np.ndarray:  # the general way takes a tenth of the time of a tiny fit
        return problem.y[rows]
    return None if problem.y is None else internals.take(problem.y, rows)


def _raw_rows(problem: Problem, estimator: Any, split: Split) -> Trained:
    names = ("test", "train") if problem.scores_train else ("test",)
    parts = {name: rows_of(estimator, problem.x, None, getattr(split, name), split.train)[0] for name in names}
    return Trained(estimator, parts, 0.0)


def _train_in_stages(problem: Problem, estimator: Any, split: Split, start: bytes | None) -> Trained:
    *transformers, last = steps_for(problem, estimator, split.train)
    y, trees = _targets(problem, split.train), None
    stage: Stage = pickle.loads(start) if start else first_stage(problem, estimator, split)
    stage = advance(problem, stage, transformers, y)
    began = time.perf_counter()
    if split.valid is None:
        last.model.fit(stage.to_fit, y, **last.metadata["fit"])
    else:
        weights = steps_for(problem, estimator, split.valid)[-1].metadata["fit"].get("sample_weight")
        trees = fit_and_stop(last, (stage.to_fit, y), (stage.parts["valid"], _targets(problem, split.valid)), weights)
    seconds = time.perf_counter() - began
    if problem.needs_whole_model:
        whole = _raw_rows(problem, estimator.set_params(**stage.fitted), split)
        return Trained(whole.model, whole.parts, seconds, (stage.fit_time, 0.0), trees)
    return Trained(last.model, stage.parts, seconds, (stage.fit_time, stage.score_time), trees)


def _cut(trained: Trained, count: int, largest: int) -> Trained:
    last = steps_of(trained.model)[-1]
    model = first_trees(last.model, count)
    return trained._replace(model=_with_last(trained.model, model), fit_time=trained.fit_time * count / largest)


def _with_last(estimator: Any, model: Any) -> Any:
    if not steps_of(estimator)[-1].path:
        return model
    *head, (name, last) = estimator.steps
    return type(estimator)([*head, (name, _with_last(last, model))])


def _score(problem: Problem, trained: Trained, split: Split, reuses: bool = False) -> Fit:
    def rows(name: str) -> Any:
        """A model that works in place must not change rows that are needed again."""
        return copy.deepcopy(trained.parts[name]) if reuses or problem.keeps_predictions else trained.parts[name]

    def scores(name: str) -> Scores:
        indices = getattr(split, name)
        keywords, y = metadata_for(problem.x, problem.score_params, indices), _targets(problem, indices)
        found = internals.score(trained.model, rows(name), y, problem.scorer, keywords, problem.error_score)
        return {key: float(value) for key, value in found.items()} if isinstance(found, dict) else float(found)

    began = time.perf_counter()
    test = scores("test")
    times = trained.fit_time + trained.prefix_times[0], time.perf_counter() - began + trained.prefix_times[1]
    fit = Fit(*times, test, scores("train") if problem.scores_train else None, trees=trained.trees)
    if problem.keeps_predictions and not np.isnan(fit.score(None)):
        fit = fit._replace(predictions=predictions_of(trained.model, rows("test"), problem.classes))
    return fit
