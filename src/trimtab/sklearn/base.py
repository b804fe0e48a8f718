"""The ``fit`` that every search estimator shares."""

import contextlib
import inspect
import logging
import numbers
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv
from sklearn.utils import indexable

from trimtab.exceptions import StorageError
from trimtab.logging import logger, warn
from trimtab.sklearn import internals
from trimtab.sklearn.engine import Engine
from trimtab.sklearn.fingerprints import fingerprint
from trimtab.sklearn.ledger import Ledger, open_study
from trimtab.sklearn.problem import Folds, Params, Problem, Row, Split
from trimtab.sklearn.stopping import settled_params
from trimtab.sklearn.table import metric_names, results_table, some_rows
from trimtab.storage import InMemoryStorage
from trimtab.study import Study, copy_study, load_study


@dataclass
class Work:
    """One call of ``fit``."""

    problem: Problem
    folds: Folds
    groups: Any
    engine: Engine
    metric: str | None
    """Of several, the one that guides the search."""
    rows: list[Row] = field(default_factory=list)
    ledger: Ledger = field(init=False)

    @property
    def n_splits(self) -> int:
        return len(self.folds.splits)


class BaseSearch(internals.BaseSearchCV):  # type: ignore[misc]
    """Prediction, scoring, tags and metadata routing are inherited from scikit-learn."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **internals.BaseSearchCV._parameter_constraints,
        "cache_size": [numbers.Real],
    }

    def __init_subclass__(cls, **keywords: Any) -> None:
        """scikit-learn 1.5 asks which arguments have no default."""
        super().__init_subclass__(**keywords)
        _, *arguments = inspect.signature(cls.__init__).parameters.values()
        cls._required_parameters = [argument.name for argument in arguments if argument.default is argument.empty]

    def _keep(self, arguments: Mapping[str, Any]) -> None:
        """Stores the constructor's arguments, given as its ``locals()``."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    @abstractmethod
    def _search(self, work: Work) -> None:
        """Opens the study with `_open`, and adds to ``work.rows``."""

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search, and refit the best candidate on all the data.

        If it is interrupted, ``cv_results_``, ``best_params_`` and ``study_`` hold what had finished.

        Args:
            X: The training data, or a square precomputed kernel.
            y: The targets, if any.
            **params: ``groups`` for the splitter, and metadata such as ``sample_weight``, as in scikit-learn.
        """
        self._validate_params()
        if getattr(self, "_skl_callbacks", None):
            warn("trimtab's search estimators do not call scikit-learn's callbacks. Use verbose=1 for progress.")
        for name in [name for name in vars(self) if name.endswith("_") and not name.startswith("_")]:
            delattr(self, name)
        work = self._work(X, y, params)
        try:
            with contextlib.nullcontext() if self.verbose else _quiet():
                self._search(work)
        except BaseException:
            if hasattr(work, "ledger"):
                with contextlib.suppress(Exception):  # the first error matters more
                    self._publish(work)
                with contextlib.suppress(StorageError):
                    work.ledger.withdraw_unfinished()
            raise
        fits = [{"fit_error": fit.error} for row in work.rows for fit in row.fits.values()]
        if not fits:
            raise ValueError("No fits were performed: there were no candidates, or the timeout came before the first")
        internals.tell_failures(fits, self.error_score)
        self._publish(work)
        if self.refit:
            began = time.perf_counter()
            model = self._best_model(work)
            problem = work.problem
            model.fit(problem.x, *([] if y is None else [problem.y]), **problem.fit_params)
            self.best_estimator_, self.refit_time_ = model, time.perf_counter() - began
            if hasattr(model, "feature_names_in_"):
                self.feature_names_in_ = model.feature_names_in_
        self.scorer_ = internals.unwrapped(work.problem.scorer)
        return self

    def _work(self, x: Any, y: Any, params: Params) -> Work:
        if not self.cache_size >= 0:
            raise ValueError(f"cache_size must be a number of megabytes from 0 up, not {self.cache_size!r}")
        x, y = indexable(x, y)
        routed = self._get_routed_params_for_fit(internals.metadata_for(x, params))
        cv, split_params = check_cv(self.cv, y, classifier=is_classifier(self.estimator)), routed.splitter.split
        splits = [Split(np.asarray(train), np.asarray(test)) for train, test in cv.split(x, y, **split_params)]
        if not splits:
            raise ValueError("No fits were performed: the cv iterator is empty")
        self.n_splits_ = len(splits)
        scorer, metadata = self._get_scorers()[0], (dict(routed.estimator.fit), dict(routed.scorer.score))
        problem = self._problem(self.estimator, x, y, scorer, *metadata, self.error_score, self.return_train_score)
        engine = Engine(problem, self.n_jobs, getattr(self, "pre_dispatch", "2*n_jobs"), self.cache_size * 2**20)
        metric = self.refit if isinstance(self.refit, str) else None
        return Work(problem, Folds(splits), split_params.get("groups"), engine, metric)

    def _problem(self, *fields: Any) -> Problem:
        return Problem(*fields)

    def _open(self, work: Work, method: Any = None, **settings: Any) -> None:
        """`method` holds the search's own arguments on which stored results depend."""
        problem, prints = work.problem, {}
        if self.storage is not None:
            parts = {
                "data": (problem.x, problem.y, problem.fit_params, problem.score_params),
                "folds": (work.folds.splits, work.groups),
                "scorer": (internals.scorer_settings(problem.scorer), work.metric, problem.scores_train),
                "estimator": problem.estimator,
                "search method": (type(self).__name__, method),
            }
            prints = {what: fingerprint(part) for what, part in parts.items()}
        self.study_ = open_study(self.storage, self.study_name, prints, **settings)
        work.ledger = Ledger(self.study_, self.verbose)
        if self.storage is not None and "space" in settings:
            parameters = settings["space"].parameters.items()
            work.ledger.require_same_choices((name, one) for name, own in parameters for one in own.distributions)

    def _publish(self, work: Work) -> None:
        rows = work.rows = [row for row in work.rows if row.was_dropped or len(row.fits) == work.n_splits]
        if not rows:
            return
        params = [settled_params(work.problem, row) for row in rows]
        results = results_table(rows, params, work.n_splits, self.error_score, self.return_train_score)
        self.cv_results_, names = results, metric_names(rows)
        self.multimetric_ = names is not None
        if names is not None:
            self._check_refit_for_multimetric(names)
        if self.refit or names is None:
            metric = "score" if names is None else self.refit
            # A function that takes the argmax of the means would choose the NaN of a dropped candidate.
            whole = [index for index, row in enumerate(rows) if not row.was_dropped] or list(range(len(rows)))
            offered = results if len(whole) == len(rows) else some_rows(results, whole)
            self.best_index_ = whole[self._select_best_index(self.refit, metric, offered)]
            self.best_params_ = params[self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]

    def _best_model(self, work: Work) -> Any:
        return work.problem.configured(self.best_params_)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import get_tags  # like this method, new in scikit-learn 1.6

        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.target_tags.multi_output = inner.target_tags.multi_output
        tags.input_tags.allow_nan, tags.array_api_support = inner.input_tags.allow_nan, False
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "scorer_")

    def __getstate__(self) -> dict[str, Any]:
        """The study travels as a copy in memory, so that a fitted search loads where its storage is not."""
        state = dict(super().__getstate__())
        if "study_" in state:
            state["study_"] = _in_memory(state["study_"])
        return state


def _in_memory(study: Study) -> Study:
    storage = InMemoryStorage()
    copy_study(from_study_name=study.study_name, from_storage=study._journal.storage, to_storage=storage)
    copied = load_study(storage=storage)
    copied._desk.objects.update(study._desk.objects)
    return copied


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Holds back this thread's log lines, and no other search's."""
    thread = threading.get_ident()

    def is_shown(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_shown)
    try:
        yield
    finally:
        logger.removeFilter(is_shown)
