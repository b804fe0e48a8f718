"""Cross-validation as a study's objective, for searches in which a sampler chooses each candidate."""

import bisect
import itertools
import math
import numbers
import threading
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import check_random_state

from trimtab.exceptions import TrialPruned
from trimtab.execution.trial import Trial
from trimtab.history import Ending
from trimtab.sklearn.base import Work
from trimtab.sklearn.ensemble import MOST_CANDIDATES
from trimtab.sklearn.ledger import Entry, reason_of
from trimtab.sklearn.problem import Folds, Row
from trimtab.sklearn.racing import REFERENCES, outlook
from trimtab.sklearn.sharing import Planner
from trimtab.sklearn.spaces import estimator_params
from trimtab.sklearn.stopping import stops_early, with_validation
from trimtab.space import Point, Space
from trimtab.space.labels import ObjectLabel

_MOST_LOOKS = 10


class FitFailed(Exception):
    """Fails a trial without ending the search."""


def seed_from(random_state: Any) -> int | None:
    if random_state is None or isinstance(random_state, numbers.Integral):
        return random_state if random_state is None else int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


class CrossValidation:
    """The objective. With `races`, a candidate is dropped as soon as it fails, or its folds show that it will lose."""

    def __init__(self, work: Work, space: Space, races: bool) -> None:
        self._work, self._races, self._config = work, races, sklearn.get_config()
        self._rows: dict[int, Row] = {}
        self._leaders: list[tuple[float, int]] = []
        """The negated mean and the number of each complete trial, best first."""
        self._lock = threading.Lock()
        self._lag, self._first, self._at_once = 0, 0, 1
        continuous = {n: None for n, p in space.parameters.items() if any(d.size == math.inf for d in p.distributions)}
        work.engine.planner = Planner(work.problem, estimator_params(continuous))
        if races:
            work.ledger.mark_reports_as_estimates()
        for number, point in work.ledger.judged():
            params = work.ledger.study._desk.record(number, deepcopy=False).params
            fits = work.ledger.known(point, work.n_splits)
            if fits and not any(isinstance(value, ObjectLabel) for value in params.values()):
                is_pruned = work.ledger.history.endings[number] is Ending.PRUNED
                self._add(number, Row(estimator_params(params), fits), is_pruned or len(fits) < work.n_splits)

    def optimize(self, at_once: int, is_repeatable: bool, shows_progress: bool, **options: Any) -> None:
        """Trials run in threads, which only wait for the engine's workers."""
        if at_once > 1:
            options |= {"n_jobs": at_once, "backend": "threads", "deterministic": is_repeatable}
        self._lag, self._first = at_once if is_repeatable else 0, len(self._work.ledger.history)
        self._at_once = at_once
        bar = None if shows_progress else False
        try:
            self._work.ledger.study.optimize(self, catch=FitFailed, show_progress_bar=bar, **options)
        finally:
            self._work.rows = [row for _, row in sorted(self._rows.copy().items())]

    def __call__(self, trial: Trial) -> float:
        work, row = self._work, Row(estimator_params(trial.params))
        point: Point = dict(trial._cells)
        with sklearn.config_context(**self._config):
            was_dropped = self._race(trial, row, point)
        self._add(trial.number, row, was_dropped)
        if not row.mean(work.metric) < math.inf:
            raise FitFailed(reason_of(row))
        if was_dropped:
            raise TrialPruned
        return row.mean(work.metric)

    def _race(self, trial: Trial, row: Row, point: Point) -> bool:
        """Whether the candidate was dropped."""
        work, folds = self._work, self._folds_for(row)
        known = work.ledger.known(point, work.n_splits)
        batch = max(math.ceil(work.n_splits / _MOST_LOOKS), work.engine.workers // self._at_once)
        batch = batch if self._races else work.n_splits
        # If all began with the same fold, the sampler would learn what suits that one.
        order = sorted(np.roll(range(work.n_splits), -trial.number).tolist(), key=lambda fold: fold not in known)
        for start in range(0, work.n_splits, batch):
            wanted = order[start : start + batch]
            row.fits |= {fold: known[fold] for fold in wanted if fold in known}
            self.fill(trial, row, folds, [fold for fold in wanted if fold not in known])
            if not self._races:
                continue
            if math.isnan(row.mean(work.metric)):
                if np.isfinite(np.nan if work.problem.error_score == "raise" else work.problem.error_score):
                    continue  # its mean is still a number, which needs every fold
                return len(row.fits) < work.n_splits
            estimate, can_win = outlook(row.scores(work.metric), sorted(row.fits), self._leading_scores(trial.number))
            trial.report(estimate, len(row.fits))
            if not can_win and len(row.fits) < work.n_splits:
                return True
        return False

    def _leading_scores(self, number: int) -> list[np.ndarray]:
        """In a repeatable run, only of trials that are sure to have finished."""
        latest = max(number - self._lag, self._first - 1) if self._lag else math.inf
        with self._lock:
            best = list(itertools.islice((own for _, own in self._leaders if own <= latest), REFERENCES))
        return [self._rows[own].scores(self._work.metric) for own in best]

    def run_whole(self, entry: Entry, row: Row) -> None:
        """For a candidate that the search itself chose."""
        work = self._work
        row.fits |= work.ledger.known(entry.point, work.n_splits)
        self.fill(entry, row, self._folds_for(row), [fold for fold in range(work.n_splits) if fold not in row.fits])
        work.ledger.close(entry, row, work.metric)
        assert entry.number is not None
        self._add(entry.number, row, was_dropped=False)
        work.rows.append(row)

    def fill(self, trial: Trial | Entry | None, row: Row, folds: Folds, missing: list[int]) -> None:
        for _, fold, fit in self._work.engine.run([row.params], folds, [missing]):
            if trial is not None:
                self._work.ledger.note(trial, row.params, fold, fit)
            row.fits[fold] = fit

    def leaders_with_predictions(self) -> list[Row]:
        """The best complete candidates. A storage holds no predictions, so those of earlier runs are made again."""
        leaders = []
        for row in (self._rows[number] for _, number in self._leaders[:MOST_CANDIDATES]):
            again = Row(row.params, dict(row.fits))
            self.fill(None, again, self._folds_for(row), [f for f, fit in row.fits.items() if fit.predictions is None])
            leaders.append(again)
        return leaders

    def _add(self, number: int, row: Row, was_dropped: bool) -> None:
        row.was_dropped, mean = was_dropped, row.mean(self._work.metric)
        if self._races:
            row.columns = {"n_folds": len(row.fits)}
        with self._lock:
            self._rows[number] = row
            outsiders = [number]
            if not was_dropped and math.isfinite(mean):
                bisect.insort(self._leaders, (-mean, number))
                place = max(bisect.bisect_left(self._leaders, (-mean, number)), MOST_CANDIDATES)
                outsiders = [own for _, own in self._leaders[place : place + 1]]
            for other in (self._rows[own] for own in outsiders):  # so that few predictions are held
                other.fits = {fold: fit._replace(predictions=None) for fold, fit in other.fits.items()}

    def _folds_for(self, row: Row) -> Folds:
        return self._stopping_folds if stops_early(self._work.problem, row.params) else self._work.folds

    @cached_property
    def _stopping_folds(self) -> Folds:
        return with_validation(self._work.problem, self._work.folds, self._work.groups)
