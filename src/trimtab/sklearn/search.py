"""`SearchCV`: a sampler, racing over folds, presets and ensembles."""

import dataclasses
import functools
import numbers
import time
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_classifier, is_regressor

from trimtab.logging import warn
from trimtab.samplers import AutoSampler, Sampler
from trimtab.sklearn.adaptive import CrossValidation, seed_from
from trimtab.sklearn.base import BaseSearch, Work
from trimtab.sklearn.ensemble import ensemble_of, require_usual_score, select
from trimtab.sklearn.ledger import Entry
from trimtab.sklearn.presets import preset
from trimtab.sklearn.problem import Problem, Row
from trimtab.sklearn.spaces import SUBSPACE, estimator_params, flatten, own_name
from trimtab.sklearn.stopping import settled_params
from trimtab.space import Categorical, Distribution, Point, Space
from trimtab.space.distributions import is_number
from trimtab.storage import StorageLike
from trimtab.study.options import Options

_DEFAULT_TRIALS = 50
_FEWEST_ROUNDS = 5  # with more trials at once, the sampler would have no results to learn from
_MOST_OPENING_TRIALS = 10
_FEWEST_ROWS_TO_STOP_EARLY = 200


class SearchCV(BaseSearch):
    """Finds an estimator's best parameters in few fits. Other arguments and results are those of `GridSearchCV`.

    Args:
        estimator: As given, it is the first trial, unless that lies outside a `space` of yours.
        space: A declared space, or a list of them. By default the estimator's `preset`. A choice for a step may be a
            pair of an estimator and its own space, or ``"preset"``.
        n_trials: How many candidates to try, stored ones included. By default 50, or no limit with a `timeout`.
        timeout: Start no candidate after this many seconds.
        sampler: `AutoSampler` by default.
        racing: Drop a candidate once its first folds show that it will not win.
        early_stopping: Whether the presets let boosters stop early.
        ensemble: Make ``best_estimator_`` a weighted mean of the best candidates.
        refine: Let the study move ranges, within their limits.
        random_state: Makes the search repeatable, for the same `n_jobs`.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> search = SearchCV(SVC(), n_trials=8, random_state=0, verbose=0).fit(*load_iris(return_X_y=True))
    >>> sorted(search.best_params_), bool(search.best_score_ > 0.96)
    (['C', 'gamma'], True)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearch._parameter_constraints,
        **{name: ["boolean"] for name in ("racing", "early_stopping", "ensemble", "refine")},
        "n_trials": [numbers.Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        space: Any = None,
        *,
        n_trials: int | None = None,
        timeout: float | None = None,
        sampler: Sampler | None = None,
        racing: bool = True,
        early_stopping: bool = True,
        ensemble: bool = False,
        refine: bool = False,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 1,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        storage: StorageLike = None,
        study_name: str | None = None,
        cache_size: float = 1024,
    ) -> None:
        self._keep(locals())

    def _problem(self, *fields: Any) -> Problem:
        problem = Problem(*fields)
        if not self.ensemble:
            return problem
        if not self.refit:
            raise ValueError("ensemble=True needs refit, as the ensemble is what is refitted")
        if problem.y is None:
            raise ValueError("ensemble=True requires y to be passed, but the target y is None")
        if is_regressor(self.estimator):
            return dataclasses.replace(problem, keeps_predictions=True)
        y = np.asarray(problem.y)
        if not is_classifier(self.estimator) or y.size != len(y):
            raise ValueError("ensemble=True needs a regressor, or a classifier with one target")
        return dataclasses.replace(problem, keeps_predictions=True, classes=np.unique(y))

    def _search(self, work: Work) -> None:
        began, timeout = time.monotonic(), Options({"timeout": self.timeout}).timeout
        n_trials = _DEFAULT_TRIALS if self.n_trials is None and timeout is None else self.n_trials
        if n_trials is not None and n_trials < 1:
            raise ValueError(f"n_trials must be at least 1, not {n_trials}")
        space, seed = self._space(work), seed_from(self.random_state)
        round_size = max((n_trials or _DEFAULT_TRIALS) // _FEWEST_ROUNDS, 2)
        # Racing makes a poor candidate cheap and a result noisy, so a wider look before the first model pays.
        default = AutoSampler(n_startup_trials=min(round_size, _MOST_OPENING_TRIALS)) if self.racing else AutoSampler()
        self._open(work, space=space, sampler=self.sampler or default, seed=seed)
        objective = CrossValidation(work, space, self.racing)
        if not work.ledger.history.judged and (first := self._as_given(space)) is not None:
            objective.run_whole(*first)
        objective.optimize(
            min(work.engine.workers, round_size),
            is_repeatable=seed is not None,
            shows_progress=bool(self.verbose),
            total_trials=n_trials,
            timeout=None if timeout is None else max(timeout - (time.monotonic() - began), 0.0),
            refine=self.refine,
        )
        if self.ensemble and (leaders := objective.leaders_with_predictions()):
            self._select_ensemble(work, leaders)

    def _space(self, work: Work) -> Space:
        n_rows, y = min(len(split.train) for split in work.folds.splits), work.problem.y
        can_stop = self.early_stopping and n_rows >= _FEWEST_ROWS_TO_STOP_EARLY
        if can_stop and is_classifier(self.estimator) and y is not None:
            # scikit-learn's boosters make a stratified split of their own, which a rare class breaks.
            counts = np.unique(y, return_counts=True)[1]
            can_stop = counts.min() >= 5 and n_rows >= 10 * len(counts)
        preset_for = functools.partial(preset, n_rows=n_rows, early_stopping=can_stop)
        return Space(
            flatten(preset_for(self.estimator) if self.space is None else self.space, self.estimator, preset_for)
        )

    def _as_given(self, space: Space) -> tuple[Entry, Row] | None:
        """The estimator's own values, as a candidate."""
        subspaces = space.get(SUBSPACE)
        for subspace in range(int(subspaces.size) if subspaces else 1):
            own = self.estimator.get_params() | {SUBSPACE: subspace}
            if (entry := _entry_at(own, space, must_fit=self.space is not None)) is not None:
                return entry, Row(estimator_params({name: own[own_name(name)] for name in entry.point}))
        return None

    def _select_ensemble(self, work: Work, leaders: list[Row]) -> None:
        predictions: Any = [[row.fits[fold].predictions for fold in range(work.n_splits)] for row in leaders]
        try:
            if self.scoring is None:
                require_usual_score(work.problem, work.folds, leaders[0], predictions[0])
            weights, self.ensemble_score_ = select(work.problem, work.folds, work.metric, predictions)
        except Exception as error:  # the search must not be lost to it
            warn(f"The best single model is kept, as an ensemble cannot be scored: {error}")
            weights = np.eye(len(leaders))[0]
        members = [(settled_params(work.problem, row), float(w)) for row, w in zip(leaders, weights, strict=True) if w]
        self.ensemble_ = sorted(members, key=lambda member: -member[1])
        if len(members) == 1 or self.ensemble_score_ <= leaders[0].mean(work.metric):  # votes can lose to a margin
            self.ensemble_ = [(settled_params(work.problem, leaders[0]), 1.0)]
            self.ensemble_score_ = leaders[0].mean(work.metric)

    def _best_model(self, work: Work) -> Any:
        if not hasattr(self, "ensemble_"):
            return super()._best_model(work)
        models = [work.problem.configured(params) for params, _ in self.ensemble_]
        if len(models) == 1:
            return models[0]
        return ensemble_of(work.problem, models, [weight for _, weight in self.ensemble_])


def _entry_at(own: dict[str, Any], space: Space, must_fit: bool) -> Entry | None:
    """A value that its range cannot express, such as ``gamma="scale"``, is recorded as a choice."""
    point: Point = {}
    distributions: dict[str, Distribution] = {}
    for name, parameter in space.parameters.items():
        distribution, value = parameter.given(point), own.get(own_name(name))
        if distribution is None or (own_name(name) not in own and not must_fit):
            continue
        if not isinstance(distribution, Categorical) and not (is_number(value) and abs(value or 0) < np.inf):
            if must_fit:
                return None
            distribution = Categorical([value])
        distributions[name], point[name] = distribution, distribution.cell(value)
        if must_fit and not (own_name(name) in own and distribution.holds(point[name])):
            return None
    return Entry.of({name: own[own_name(name)] for name in point}, distributions)
