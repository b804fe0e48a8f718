"""Builds ``cv_results_``."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from trimtab.sklearn.problem import Params, Row


def metric_names(rows: Sequence[Row]) -> list[str] | None:
    """None where there is one unnamed metric."""
    scores = next((fit.test for row in rows for fit in row.fits.values() if isinstance(fit.test, dict)), None)
    return None if scores is None else list(scores)


def results_table(
    rows: Sequence[Row], params: Sequence[Params], n_splits: int, error_score: Any, scores_train: bool
) -> dict[str, Any]:
    """A dropped candidate has NaN for the folds that it skipped, and so for its mean score."""
    results: dict[str, Any] = {name: np.array([row.columns[name] for row in rows]) for name in rows[0].columns}
    for name in ("fit_time", "score_time"):
        times = np.full((len(rows), n_splits), np.nan)
        for index, row in enumerate(rows):
            times[index, list(row.fits)] = [getattr(fit, name) for fit in row.fits.values()]
        results[f"mean_{name}"], results[f"std_{name}"] = np.nanmean(times, axis=1), np.nanstd(times, axis=1)
    for name in dict.fromkeys(name for own in params for name in own):
        results[f"param_{name}"] = _column(name, params)
    results["params"] = list(params)
    for metric in metric_names(rows) or ["score"]:
        for kind in ("test", "train") if scores_train else ("test",):
            scores = np.full((len(rows), n_splits), np.nan)
            for index, row in enumerate(rows):
                scores[index, list(row.fits)] = [
                    error_score if fit.error else fit.score(metric, kind) for fit in row.fits.values()
                ]
            results |= {f"split{fold}_{kind}_{metric}": scores[:, fold] for fold in range(n_splits)}
            with np.errstate(invalid="ignore"):
                means = results[f"mean_{kind}_{metric}"] = scores.mean(axis=1)
                results[f"std_{kind}_{metric}"] = scores.std(axis=1)
            if not np.isfinite(means[[not row.was_dropped for row in rows]]).all():
                warnings.warn(f"One or more of the {kind} scores are non-finite: {means}", stacklevel=4)
            if kind == "test":
                results[f"rank_test_{metric}"] = _ranks(rows, means, metric)
    return results


def some_rows(results: dict[str, Any], indices: list[int]) -> dict[str, Any]:
    return {name: [own[i] for i in indices] if name == "params" else own[indices] for name, own in results.items()}


def _column(name: str, params: Sequence[Params]) -> np.ma.MaskedArray:
    values = {index: own[name] for index, own in enumerate(params) if name in own}
    are_numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in values.values())
    cells = np.zeros(len(params), np.array(list(values.values())).dtype if are_numbers else object)
    for index, value in values.items():
        cells[index] = value
    return np.ma.MaskedArray(cells, mask=[name not in own for own in params])


def _ranks(rows: Sequence[Row], means: np.ndarray, metric: str) -> np.ndarray:
    """Whoever got further comes first, as scores on fewer rows or folds do not compare. Failures come last."""

    def standing(row: Row, mean: float) -> tuple[float, ...]:
        score = row.mean(metric) if row.was_dropped else mean
        if np.isnan(score):
            return -1, 0, 0
        return -1 if row.error and "iter" in row.columns else row.columns.get("iter", 0), len(row.fits), score

    standings = [standing(row, mean) for row, mean in zip(rows, means.tolist(), strict=True)]
    places = {own: place for place, own in enumerate(sorted(set(standings), reverse=True))}
    return rankdata([places[own] for own in standings], method="min").astype(np.int32)
