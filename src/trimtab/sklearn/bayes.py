"""`BayesSearchCV`, with scikit-optimize's arguments."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import OptimizeResult

from trimtab.history import TrialState
from trimtab.logging import warn
from trimtab.samplers import AutoSampler, BoostingSampler, ForestSampler, PartialFixedSampler, RandomSampler, Sampler
from trimtab.sklearn.adaptive import CrossValidation, seed_from
from trimtab.sklearn.base import BaseSearch, Work
from trimtab.sklearn.presets import preset
from trimtab.sklearn.spaces import SUBSPACE, estimator_params, flatten
from trimtab.space import Categorical, Float, Int, Space
from trimtab.space.declare import naming
from trimtab.space.distributions import is_number
from trimtab.storage import StorageLike
from trimtab.study import Study

_SURROGATES = {"GP": AutoSampler, "RF": ForestSampler, "ET": ForestSampler, "GBRT": BoostingSampler, "DUMMY": None}
_ACQUISITIONS: dict[str, Any] = {"EI": "ei", "PI": "pi", "LCB": "ucb", "gp_hedge": "hedge"}


class BayesSearchCV(BaseSearch):
    """scikit-optimize's `BayesSearchCV` on trimtab's samplers, with the additions of `GridSearchCV`.

    A space takes scikit-optimize's dimensions and tuples, SciPy's distributions and trimtab's. A list always means
    choices. A candidate that fails gets `error_score`, and the search goes on.

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> search = BayesSearchCV(SVC(), {"C": (1e-3, 1e3, "log-uniform")}, n_iter=6, random_state=0)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.96)
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BaseSearch._parameter_constraints,
        "search_spaces": [dict, list],
        "optimizer_kwargs": [dict, None],
        "fit_params": [dict, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        estimator: Any,
        search_spaces: Any,
        optimizer_kwargs: Mapping[str, Any] | None = None,
        n_iter: int = 50,
        scoring: Any = None,
        fit_params: Mapping[str, Any] | None = None,
        n_jobs: int | None = 1,
        n_points: int = 1,
        iid: Any = "deprecated",
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        *,
        storage: StorageLike = None,
        study_name: str | None = None,
        cache_size: float = 1024,
    ) -> None:
        self._keep(locals())

    @property
    def total_iterations(self) -> int:
        """How many candidates all the spaces get together."""
        return sum(count for _, count in self._spaces())

    def fit(self, X: Any, y: Any = None, *, callback: Any = None, **params: Any) -> Self:
        """As for `GridSearchCV`.

        `callback` is a function, or a list of them. After each candidate it gets an ``OptimizeResult`` with ``x``,
        ``fun``, ``x_iters`` and ``func_vals``, which hold negated scores. It ends that space by returning True.
        """
        self._callbacks: list[Callable[[Any], Any]] = [callback] if callable(callback) else list(callback or ())
        try:
            return super().fit(X, y, **{**(self.fit_params or {}), **params})
        finally:
            del self._callbacks

    def _spaces(self) -> list[tuple[Any, int]]:
        given = self.search_spaces if isinstance(self.search_spaces, list) else [self.search_spaces]
        spaces = [one if isinstance(one, tuple) else (one, self.n_iter) for one in given]
        for one in spaces:
            if len(one) != 2 or not isinstance(one[0], Mapping):
                raise ValueError(f"A search space is a dict, or a pair of a dict and its n_iter, not {one!r}")
            _require_count("n_iter", one[1])
        return spaces

    def _search(self, work: Work) -> None:
        _require_count("n_points", self.n_points)
        spaces, sampler, seed = (
            self._spaces(),
            _sampler(dict(self.optimizer_kwargs or {})),
            seed_from(self.random_state),
        )
        declared = [{name: _dimension(name, entry) for name, entry in one.items()} for one, _ in spaces]
        space = Space(flatten(declared, self.estimator, preset))
        self._open(work, space=space, sampler=sampler, seed=seed)
        objective = CrossValidation(work, space, races=False)
        self.optimizer_results_ = []
        for index, (_, count) in enumerate(spaces):
            if len(spaces) > 1:
                self.study_.sampler = PartialFixedSampler({SUBSPACE: index}, sampler)

            def call_back(study: Study, _: Any, index: int = index) -> None:
                result = _result(study, index)
                if any([callback(result) for callback in self._callbacks]):  # noqa: C419 (each is called)
                    study.stop()

            objective.optimize(
                self.n_points if work.engine.workers > 1 else 1,
                is_repeatable=seed is not None,
                shows_progress=bool(self.verbose),
                n_trials=max(count - len(_result(self.study_, index).x_iters), 0),
                callbacks=[call_back] if self._callbacks else None,
            )
            self.optimizer_results_.append(_result(self.study_, index))


def _require_count(name: str, value: Any) -> None:
    if not isinstance(value, numbers.Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number from 1 up, not {value!r}")


def _result(study: Study, subspace: int) -> OptimizeResult:
    trials = [
        trial
        for trial in study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.FAIL))
        if trial.params.get(SUBSPACE, 0) == subspace and not trial.system_attrs.get("inconclusive")
    ]
    points = [[value for _, value in sorted(estimator_params(trial.params).items())] for trial in trials]
    losses = np.array([np.inf if trial.value is None else -trial.value for trial in trials])
    best = {"x": points[losses.argmin()], "fun": losses.min()} if trials else {}
    return OptimizeResult(x_iters=points, func_vals=losses, **best)


def _dimension(name: str, entry: Any) -> Any:
    """scikit-optimize's classes are told by name, so that it need not be installed."""
    with naming(name):
        if type(entry).__module__.partition(".")[0] == "skopt":
            if hasattr(entry, "categories"):
                return Categorical(entry.categories)
            kind = Int if type(entry).__name__ == "Integer" else Float
            return kind(entry.low, entry.high, log=entry.prior == "log-uniform")
        if not isinstance(entry, tuple):
            return entry
        prior = entry[2] if len(entry) > 2 else "uniform"
        if not (2 <= len(entry) <= 4 and all(map(is_number, entry[:2])) and isinstance(prior, str)):
            return Categorical(entry)
        if prior not in ("uniform", "log-uniform"):
            raise ValueError(f"the prior must be 'uniform' or 'log-uniform', not {prior!r}")
        kind = Int if all(isinstance(end, numbers.Integral) for end in entry[:2]) else Float
        return kind(entry[0], entry[1], log=prior == "log-uniform")


def _sampler(keywords: dict[str, Any]) -> Sampler:
    surrogate, acquisition = keywords.pop("base_estimator", "GP"), keywords.pop("acq_func", "EI")
    if not isinstance(surrogate, str) or surrogate.upper() not in _SURROGATES:
        raise ValueError(f"base_estimator must be one of {list(_SURROGATES)}, not {surrogate!r}")
    if acquisition not in _ACQUISITIONS:
        raise ValueError(f"acq_func must be one of {list(_ACQUISITIONS)}, not {acquisition!r}")
    own = {
        name: value for name, value in (keywords.pop("acq_func_kwargs", None) or {}).items() if name in ("xi", "kappa")
    }
    if "n_initial_points" in keywords:
        own["n_startup_trials"] = keywords.pop("n_initial_points")
    if keywords:
        warn(f"These optimizer_kwargs have no effect: {', '.join(keywords)}.")
    kind = _SURROGATES[surrogate.upper()]
    return RandomSampler() if kind is None else kind(acquisition=_ACQUISITIONS[acquisition], **own)
