"""Successive halving, on scikit-learn's schedule. A candidate that fails on a small rung gets a larger one."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import joblib
import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import resample
from sklearn.utils.multiclass import check_classification_targets

from trimtab.sklearn import internals
from trimtab.sklearn.base import BaseSearch, Work
from trimtab.sklearn.listed import Grid, ListedSearch, evaluate
from trimtab.sklearn.problem import Folds, Params, Row, Split
from trimtab.storage import StorageLike

_ROWS = "n_samples"


class Ladder:
    """Runs candidates, given by index, on one rung after another. Each is one trial, with a report for each rung."""

    def __init__(self, search: "Halving", work: Work, candidates: Sequence[Params], random_state: Any) -> None:
        self._search, self._work, self._candidates, self._random_state = search, work, candidates, random_state
        self._entries = search._entries(work, candidates, search._declared())
        self._latest: dict[int, tuple[str, Row]] = {}

    def start_rung(self, resources: int) -> None:
        work, self._resources = self._work, resources
        self._search.n_resources_.append(resources)
        self._search.n_candidates_.append(0)
        self._folds, self._rung = work.folds, f" with {resources}"
        if self._search.resource == _ROWS:
            share = resources / internals.count_rows(work.problem.x)
            splits = [Split(self._some(s.train, share), self._some(s.test, share)) for s in work.folds.splits]
            self._rung += f" rows {joblib.hash(splits)[:8]}"
            self._folds = Folds(splits, self._rung)

    def _some(self, rows: Any, share: float) -> Any:
        return resample(rows, replace=False, random_state=self._random_state, n_samples=int(share * len(rows)))

    def run(self, indices: Sequence[int]) -> tuple[list[int], list[int]]:
        """Gives those that were scored, worst first, and those that failed."""
        search, work = self._search, self._work
        extra = {} if search.resource == _ROWS else {search.resource: self._resources}
        columns = {"iter": len(search.n_resources_) - 1, "n_resources": self._resources}
        rows = []
        for index in indices:
            rung, row = self._latest.get(index, (None, None))
            fits = dict(row.fits) if row and rung == self._rung else {}  # aggressive elimination repeats a rung
            rows.append(Row(self._candidates[index] | extra, fits, columns))
        search.n_candidates_[-1] += len(rows)
        work.rows += rows
        entries = [self._entries[index] for index in indices]
        for place in evaluate(work, entries, rows, self._folds, self._rung):
            self._latest[indices[place]] = self._rung, rows[place]
            work.ledger.report(entries[place], self._resources, rows[place].mean(work.metric))
        means = np.array([row.mean(work.metric) for row in rows])
        failed = np.isnan(means)
        scored = [indices[place] for place in np.argsort(means) if not failed[place]]
        return scored, [indices[place] for place in np.flatnonzero(failed).tolist()]

    def close(self, indices: Sequence[int], is_final: bool) -> None:
        for index in indices:
            self._work.ledger.close(self._entries[index], self._latest[index][1], self._work.metric, is_final)


class Halving(ListedSearch):
    min_resources_: int
    max_resources_: int

    @abstractmethod
    def _declared(self) -> Grid: ...

    @abstractmethod
    def _candidates(self, random_state: Any) -> list[Params]: ...

    @property
    def all_cv_results_(self) -> dict[str, Any]:
        """The results of every rung, by their name in scikit-learn 1.10. Here ``cv_results_`` holds them too."""
        return self.cv_results_

    def _search(self, work: Work) -> None:
        self._set_bounds(work)
        schedule = self.resource, self.factor, self.min_resources, self.max_resources, self.aggressive_elimination
        self._open(work, schedule)
        random_state = self._random_state(work)
        candidates = self._candidates(random_state)
        if any(self.resource in params for params in candidates):
            raise ValueError(f"Cannot use parameter {self.resource} as the resource since it is also searched")
        if candidates:
            self.n_resources_: list[int] = []
            self.n_candidates_: list[int] = []
            with self._showing_progress(work, len(candidates)):
                self._climb(Ladder(self, work, candidates, random_state), len(candidates))
            self.n_iterations_ = len(self.n_resources_)

    def _climb(self, ladder: Ladder, count: int) -> None:
        *early, last = self._schedule(count)
        alive = list(range(count))
        for resources in early:
            ladder.start_rung(resources)
            scored, failed = ladder.run(alive)
            count = math.ceil(count / self.factor)
            ladder.close(scored[:-count], is_final=False)
            alive = [*scored[-count:], *failed]
        ladder.start_rung(last)
        finalists, failed = ladder.run(alive)
        self.n_remaining_candidates_ = count = math.ceil(count / self.factor)
        while failed and last < self.max_resources_:
            last = min(math.ceil(last * self.factor), self.max_resources_)
            ladder.start_rung(last)
            revived, failed = ladder.run(failed)
            if revived:  # only then is it worth giving the leaders this rung too
                ladder.close(finalists[:-count], is_final=False)
                leaders, lost = ladder.run(finalists[-count:])
                ladder.close(lost, is_final=True)
                finalists, count = [*revived, *leaders], len(revived) + len(leaders)
        ladder.close([*finalists, *failed], is_final=True)

    def _set_bounds(self, work: Work) -> None:
        problem, by_rows = work.problem, self.resource == _ROWS
        if not self.factor > 1:
            raise ValueError(f"factor must be above 1, not {self.factor!r}")
        if not by_rows and self.resource not in self.estimator.get_params():
            kind = type(self.estimator).__name__
            raise ValueError(f"Cannot use resource={self.resource} which is not supported by estimator {kind}")
        if self.max_resources == "auto" and not by_rows:
            raise ValueError("resource can only be 'n_samples' when max_resources='auto'")
        rows = internals.count_rows(problem.x)
        self.max_resources_ = rows if self.max_resources == "auto" else self.max_resources
        self.min_resources_ = self.min_resources
        if isinstance(self.min_resources, str):
            self.min_resources_ = 2 * work.n_splits if by_rows else 1
            if by_rows and is_classifier(self.estimator):
                if problem.y is None:
                    raise ValueError("A classifier requires y to be passed, but the target y is None")
                check_classification_targets(problem.y)
                self.min_resources_ *= len(np.unique(problem.y))
        if self.min_resources_ > self.max_resources_:
            raise ValueError(
                f"min_resources_={self.min_resources_} is greater than max_resources_={self.max_resources_}."
            )

    def _schedule(self, count: int) -> list[int]:
        """Sets the attributes that describe it. The arithmetic is scikit-learn's, rounding included."""
        factor, most = self.factor, self.max_resources_
        required = self.n_required_iterations_ = 1 + math.floor(math.log(count, factor))
        if self.min_resources == "exhaust":
            self.min_resources_ = max(self.min_resources_, most // factor ** (required - 1))
        possible = self.n_possible_iterations_ = 1 + math.floor(math.log(most // self.min_resources_, factor))
        powers: Sequence[int] = range(min(required, possible))
        if self.aggressive_elimination:
            powers = [max(0, rung - required + possible) for rung in range(required)]
        return [min(int(factor**power * self.min_resources_), most) for power in powers]


def _constraints(reference: Any) -> dict[str, Any]:
    """Unlike scikit-learn's, ours take several metrics."""
    merged = reference._parameter_constraints | BaseSearch._parameter_constraints
    return {name: rule for name, rule in merged.items() if name != "pre_dispatch"}


class HalvingGridSearchCV(Halving):
    """scikit-learn's `HalvingGridSearchCV`, with the additions of `GridSearchCV`. The winner has rank 1."""

    _parameter_constraints: ClassVar[dict[str, Any]] = _constraints(internals.HalvingGridSearchCV)

    def __init__(
        self,
        estimator: Any,
        param_grid: Grid,
        *,
        factor: float = 3,
        resource: str = _ROWS,
        max_resources: int | str = "auto",
        min_resources: int | str = "exhaust",
        aggressive_elimination: bool = False,
        cv: Any = 5,
        scoring: Any = None,
        refit: Any = True,
        error_score: float | str = np.nan,
        return_train_score: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        storage: StorageLike = None,
        study_name: str | None = None,
        cache_size: float = 1024,
    ) -> None:
        self._keep(locals())

    def _declared(self) -> Grid:
        return self.param_grid

    def _candidates(self, random_state: Any) -> list[Params]:
        return list(ParameterGrid(self.param_grid))


class HalvingRandomSearchCV(Halving):
    """scikit-learn's `HalvingRandomSearchCV`, with the additions of `GridSearchCV`. The winner has rank 1."""

    _parameter_constraints: ClassVar[dict[str, Any]] = _constraints(internals.HalvingRandomSearchCV)

    def __init__(
        self,
        estimator: Any,
        param_distributions: Grid,
        *,
        n_candidates: int | str = "exhaust",
        factor: float = 3,
        resource: str = _ROWS,
        max_resources: int | str = "auto",
        min_resources: int | str = "smallest",
        aggressive_elimination: bool = False,
        cv: Any = 5,
        scoring: Any = None,
        refit: Any = True,
        error_score: float | str = np.nan,
        return_train_score: bool = True,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        storage: StorageLike = None,
        study_name: str | None = None,
        cache_size: float = 1024,
    ) -> None:
        self._keep(locals())

    def _declared(self) -> Grid:
        return self.param_distributions

    def _candidates(self, random_state: Any) -> list[Params]:
        if self.n_candidates == self.min_resources == "exhaust":
            raise ValueError("n_candidates and min_resources cannot be both set to 'exhaust'.")
        count = self.max_resources_ // self.min_resources_ if self.n_candidates == "exhaust" else self.n_candidates
        return list(ParameterSampler(self.param_distributions, count, random_state=random_state))
