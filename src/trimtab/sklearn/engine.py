"""Runs candidates on folds, over joblib, doing shared work once."""

import contextlib
import copy
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

import joblib
from sklearn.utils.parallel import Parallel, delayed

from trimtab.sklearn.fitting import fit_family, fit_prefix
from trimtab.sklearn.problem import Fit, Folds, Params, Problem
from trimtab.sklearn.sharing import Planner, PrefixCache, Unit

Job = tuple[Unit, int]
"""With its fold."""
_JOBS_A_WORKER = 4


class Engine:
    """Several threads may use it at once."""

    def __init__(self, problem: Problem, n_jobs: int | None, pre_dispatch: int | str, cache_bytes: float) -> None:
        self.problem, self.planner, self.cache = problem, Planner(problem), PrefixCache(cache_bytes)
        self.workers: int = joblib.effective_n_jobs(n_jobs)
        self._backend = joblib.parallel.get_active_backend()[0]
        self._n_jobs, self._pre_dispatch, self._thread = n_jobs, pre_dispatch, threading.get_ident()
        self._claims: dict[Hashable, threading.Lock] = {}

    def run(
        self, candidates: Sequence[Params], folds: Folds, missing: Sequence[Sequence[int]]
    ) -> Iterator[tuple[int, int, Fit]]:
        """Fits each candidate on its `missing` folds. Yields its index, the fold and the result, as they finish."""
        indices = [index for index, own in enumerate(missing) if own]
        wanted = [set(missing[index]) for index in indices]
        candidates = [candidates[index] for index in indices]

        def task(job: Job) -> tuple[Any, ...]:
            unit, fold = job
            members = [member for member in unit.members if fold in wanted[member]]
            start, params = self.cache.latest(_keys(job, folds)), [candidates[member] for member in members]
            return (members, fold), fit_family, self.problem, params, unit.count_name, folds.splits[fold], start

        units = self.planner.units(candidates)
        jobs = [(unit, fold) for unit in units for fold in sorted(set().union(*(wanted[m] for m in unit.members)))]
        for block in self._blocks(jobs):
            self._prepare(block, candidates, folds)
            for (members, fold), fits in self._map(map(task, block)):
                yield from ((indices[member], fold, fit) for member, fit in zip(members, fits, strict=True))

    def _blocks(self, jobs: list[Job]) -> Iterator[list[Job]]:
        """As few prefixes at a time as will keep the workers busy, so that they fit in the cache."""
        enough = 1 if self.workers == 1 else _JOBS_A_WORKER * self.workers
        block: list[Job] = []
        for job in jobs:
            if len(block) >= enough and job[0].prefixes != block[-1][0].prefixes:
                yield block
                block = []
            block.append(job)
        if block:
            yield block

    def _prepare(self, block: list[Job], candidates: Sequence[Params], folds: Folds) -> None:
        """Fits the prefixes that the cache lacks, the shorter first."""
        users = {key: job for job in block for key in _keys(job, folds)}

        def task(key: Any) -> tuple[Any, ...]:
            job, depth = users[key], len(key[-1])
            params, start = candidates[job[0].members[0]], self.cache.latest(_keys(job, folds, depth))
            return key, fit_prefix, self.problem, params, folds.splits[job[1]], start, depth

        for depth in sorted({len(key[-1]) for key in users}):
            keys = [key for key in users if len(key[-1]) == depth and self.cache.lacks(key)]
            with contextlib.ExitStack() as stack:
                for key in keys:  # another thread may be fitting it
                    stack.enter_context(self._claims.setdefault(key, threading.Lock()))
                if keys := list(filter(self.cache.lacks, keys)):
                    for key, stage in self._map(map(task, keys)):
                        self.cache.put(key, stage, users)

    def _map(self, tasks: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, Any]]:
        """Each task is a label, a function and its arguments."""
        if self.workers == 1:
            return (_labelled(*task) for task in tasks)
        if threading.get_ident() != self._thread:
            return self._map_beside_others(tasks)
        return_as = "generator_unordered" if self._backend.supports_return_generator else "list"
        parallel = Parallel(self._n_jobs, pre_dispatch=self._pre_dispatch, return_as=return_as)
        return parallel(delayed(_labelled)(*task) for task in tasks)

    def _map_beside_others(self, tasks: Iterable[tuple[Any, ...]]) -> Iterator[tuple[Any, Any]]:
        """joblib's settings are those of one thread, and an error in a task would end every thread's workers."""
        parallel = Parallel(self.workers, backend=copy.copy(self._backend), pre_dispatch=self._pre_dispatch)
        for result in parallel(delayed(_labelled_or_error)(*task) for task in tasks):
            if isinstance(result, Exception):
                raise result
            yield result


def _keys(job: Job, folds: Folds, below: float = float("inf")) -> list[Any]:
    unit, fold = job
    return [(folds.tag, fold, prefix) for prefix in unit.prefixes if len(prefix) < below]


def _labelled(label: Any, function: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
    return label, function(*arguments)


def _labelled_or_error(*task: Any) -> tuple[Any, Any] | Exception:
    try:
        return _labelled(*task)
    except Exception as error:
        return error
