"""Searches whose candidates are all known at the start."""

import contextlib
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn import model_selection

from trimtab.sklearn.base import BaseSearch, Work
from trimtab.sklearn.ledger import Entry
from trimtab.sklearn.problem import Folds, Params, Row
from trimtab.space import Categorical, Distribution, Float, Int
from trimtab.space.declare import as_distribution
from trimtab.storage import StorageLike
from trimtab.study.progress import Progress

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class ListedSearch(BaseSearch):
    def _random_state(self, work: Work) -> Any:
        """Without a seed of its own, a stored search must still draw the same again when it resumes."""
        if self.storage is None or isinstance(self.random_state, numbers.Integral):
            return self.random_state
        return np.random.RandomState(work.ledger.history.settings["seed"] % 2**32)

    def _entries(self, work: Work, candidates: Sequence[Params], declared: Grid) -> list[Entry]:
        distributions = _distributions(candidates, [declared] if isinstance(declared, Mapping) else declared)
        if self.storage is not None:
            work.ledger.require_same_choices(distributions.items())
        return [Entry.of(params, distributions) for params in candidates]

    @contextlib.contextmanager
    def _showing_progress(self, work: Work, total: int) -> Iterator[None]:
        left = max(total - len(work.ledger.history.judged), 0)
        work.ledger.progress = Progress(self.study_._desk, left, None, None) if self.verbose else None
        try:
            yield
        finally:
            if work.ledger.progress is not None:
                work.ledger.progress.close()

    def _try_all(self, work: Work, candidates: Sequence[Params], declared: Grid) -> None:
        entries = self._entries(work, candidates, declared)
        work.rows += [Row(params) for params in candidates]
        with self._showing_progress(work, len(candidates)):
            for index in evaluate(work, entries, work.rows, work.folds):
                work.ledger.close(entries[index], work.rows[index], work.metric)


def evaluate(work: Work, entries: Sequence[Entry], rows: Sequence[Row], folds: Folds, rung: str = "") -> Iterator[int]:
    """Gives the rows their fits, stored ones first. Yields the index of each row once it is whole."""
    for entry, row in zip(entries, rows, strict=True):
        row.fits.update(work.ledger.known(entry.point, work.n_splits, rung))
    missing = [[fold for fold in range(work.n_splits) if fold not in row.fits] for row in rows]
    yield from (index for index, own in enumerate(missing) if not own)
    for index, fold, fit in work.engine.run([row.params for row in rows], folds, missing):
        rows[index].fits[fold] = fit
        work.ledger.note(entries[index], rows[index].params, fold, fit, rung)
        if len(rows[index].fits) == work.n_splits:
            yield index


def _distributions(candidates: Sequence[Params], grids: Iterable[Mapping[str, Any]]) -> dict[str, Distribution]:
    """How the study describes each parameter. Nothing is drawn from these."""
    declared, drawn = defaultdict(list), defaultdict(list)
    for grid in grids:
        for name, entry in grid.items():
            declared[name].append(entry)
    for params in candidates:
        for name, value in params.items():
            drawn[name].append(value)

    def distribution(entries: list[Any], values: list[Any]) -> Distribution:
        if len(entries) == 1 and hasattr(entries[0], "ppf"):
            return as_distribution(entries[0])
        if all(hasattr(entry, "rvs") for entry in entries) and all(isinstance(v, numbers.Real) for v in values):
            return (Int if np.asarray(values).dtype.kind == "i" else Float)(min(values), max(values))
        return Categorical({id(value): value for value in values}.values())

    return {name: distribution(declared[name], values) for name, values in drawn.items()}


class GridSearchCV(ListedSearch):
    """scikit-learn's `GridSearchCV`, with the same arguments and scores. Work that candidates share is done once.

    Args:
        storage: A file or a PostgreSQL URL. Each fit is stored as it ends, and ``fit`` resumes from there.
        study_name: Needed where a storage holds several studies.
        cache_size: Megabytes for fitted pipeline prefixes.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> GridSearchCV(SVC(), {"C": [0.01, 10]}).fit(*load_iris(return_X_y=True)).best_params_
    {'C': 10}
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **model_selection.GridSearchCV._parameter_constraints,
        **BaseSearch._parameter_constraints,
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Grid,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        storage: StorageLike = None,
        study_name: str | None = None,
        cache_size: float = 1024,
    ) -> None:
        self._keep(locals())

    def _search(self, work: Work) -> None:
        candidates = list(model_selection.ParameterGrid(self.param_grid))
        self._open(work)
        self._try_all(work, candidates, self.param_grid)


class RandomizedSearchCV(ListedSearch):
    """scikit-learn's `RandomizedSearchCV`, with the same draws and scores, and the additions of `GridSearchCV`."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **model_selection.RandomizedSearchCV._parameter_constraints,
        **BaseSearch._parameter_constraints,
    }

    def __init__(
        self,
        estimator: Any,
        param_distributions: Grid,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        storage: StorageLike = None,
        study_name: str | None = None,
        cache_size: float = 1024,
    ) -> None:
        self._keep(locals())

    def _search(self, work: Work) -> None:
        self._open(work)
        declared = self.param_distributions
        draws = model_selection.ParameterSampler(declared, self.n_iter, random_state=self._random_state(work))
        self._try_all(work, list(draws), declared)
