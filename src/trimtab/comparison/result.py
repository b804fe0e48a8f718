"""What `compare` found."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from trimtab.analysis.columns import aligned
from trimtab.analysis.estimates import Estimate, best_first, level_with
from trimtab.exceptions import needing
from trimtab.history import FrozenTrial, StudyDirection
from trimtab.logging import printable

if TYPE_CHECKING:
    import pandas

BASELINE = "baseline"
_TIMES_IN_A_CURVE = 200


@dataclass(frozen=True, eq=False)
class Run:
    """One sampler's study with one seed."""

    name: str
    seed: int
    study_name: str
    best_values: np.ndarray
    """The best value after each trial, and NaN until there is one."""
    elapsed: np.ndarray
    """The seconds that the study had run when each trial ended, the sampler's included."""
    best_trial: FrozenTrial | None
    held_out: float | None = None

    @property
    def value(self) -> float:
        """The best value: NaN if no trial gave one."""
        return float(self.best_values[-1]) if len(self.best_values) else math.nan

    @property
    def seconds(self) -> float:
        return float(self.elapsed[-1]) if len(self.elapsed) else 0.0


class Row(NamedTuple):
    """One sampler's results, as means over the seeds."""

    name: str
    value: Estimate
    held_out: Estimate | None
    seconds: Estimate
    runs: list[Run]


class Curve(NamedTuple):
    """The mean over seeds of the best value so far, with its 95% interval. NaN until every seed has a value."""

    x: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Prints as a table and a verdict."""

    direction: StudyDirection
    runs: list[Run]
    """The samplers' studies."""
    baseline: Row | None = None

    @cached_property
    def table(self) -> dict[str, Row]:
        """By the samplers' names, from the best mean value."""
        names = dict.fromkeys(run.name for run in self.runs)
        rows = {name: row_of(name, [run for run in self.runs if run.name == name]) for name in names}
        order = best_first({name: row.value for name, row in rows.items()}, self.direction.sign)
        return {name: rows[name] for name in order}

    @cached_property
    def contenders(self) -> list[str]:
        """The sampler with the best mean value, and those that are within noise of it."""
        values = {name: row.value for name, row in self.table.items() if row.value.n}
        leader = next(iter(values), None)
        return [] if leader is None else [leader, *level_with(leader, values)]

    @property
    def winner(self) -> str | None:
        """The sampler that beats every other by more than noise, if one does."""
        return self.contenders[0] if len(self.contenders) == 1 < len(self.table) else None

    def best_by_trial(self) -> dict[str, Curve]:
        """`x` counts trials from 1. A study that ended early keeps its last value."""
        curves = {}
        for name, row in self.table.items():
            counts = np.arange(1, max(len(run.best_values) for run in row.runs) + 1)
            curves[name] = _curve(counts, row.runs, [counts] * len(row.runs))
        return curves

    def best_by_time(self) -> dict[str, Curve]:
        """`x` is in seconds, up to the end of the sampler's slowest study."""
        curves = {}
        for name, row in self.table.items():
            ends = np.sort(np.concatenate([run.elapsed for run in row.runs]))
            times = np.unique(ends[np.linspace(0, len(ends) - 1, min(len(ends), _TIMES_IN_A_CURVE)).astype(int)])
            curves[name] = _curve(times, row.runs, [run.elapsed.searchsorted(times, "right") for run in row.runs])
        return curves

    def dataframe(self) -> "pandas.DataFrame":
        """One row a study, the baseline's too. Needs pandas."""
        with needing("dataframe()", "pandas", "pandas"):
            import pandas

        runs = [*self.runs, *(self.baseline.runs if self.baseline else ())]
        rows = [(run.name, run.seed, run.value, run.held_out, run.seconds, len(run.best_values)) for run in runs]
        return pandas.DataFrame(rows, columns=["sampler", "seed", "value", "held_out", "seconds", "trials"])

    @cached_property
    def verdict(self) -> str:
        """What the table does and does not show, in plain words."""
        if not self.contenders:
            return "No trial gave a result."
        sentences = [self._ranking(), self._against_baseline(), self._on_held_out()]
        if failed := sum(not math.isfinite(run.value) for run in self.runs):
            sentences.append(f"Left out: {failed} of {len(self.runs)} studies, in which no trial gave a result.")
        return "\n".join(map(printable, filter(None, sentences)))

    def _ranking(self) -> str:
        (leader, *level), others = self.contenders, [n for n, row in self.table.items() if row.value.n][1:]
        if self.table[leader].value.n < 2:
            return "One seed cannot tell a difference from noise. Run more seeds."
        if not others:
            return ""
        if not level:
            return f"{leader} is the best, by more than noise."
        if level == others:
            return f"The differences are within noise: {leader} has the best mean, but that may be luck."
        behind = [name for name in others if name not in level]
        return f"{leader} has the best mean, but is within noise of {_listed(level)}. It beats {_listed(behind)}."

    def _against_baseline(self) -> str:
        if self.baseline is None:
            return ""
        leader, baseline = self.contenders[0], self.baseline.value
        if not baseline.n:
            return "The baseline gave no result."
        if (value := self.table[leader].value).n < 2:
            return ""
        if not self.baseline.runs:  # a given number is exact
            baseline = Estimate(baseline.mean, 0.0, 2)
        if level_with(leader, {leader: value, BASELINE: baseline}):
            return f"{leader} is within noise of the baseline."
        if self.direction.sign * (value.mean - baseline.mean) < 0:
            return f"{leader} beats the baseline."
        rivals = {name: row.value for name, row in self.table.items()} | {BASELINE: baseline}
        return f"The baseline beats {leader if level_with(BASELINE, rivals) else 'every sampler'}."

    def _on_held_out(self) -> str:
        scores = {row.name: row.held_out for row in self._rows() if row.held_out and row.held_out.n > 1}
        if len(scores) < 2:
            return ""
        leader, *others = best_first(scores, self.direction.sign)
        level = level_with(leader, scores)
        if behind := [name for name in others if name not in level]:
            return f"On held-out data, {leader} beats {_listed(behind) if level else 'the rest'}."
        return "On held-out data, the differences are within noise."

    def _rows(self) -> list[Row]:
        return [*self.table.values(), *([self.baseline] if self.baseline else [])]

    def __str__(self) -> str:
        lines = [["Sampler", "Best value", "Held-out", "Seconds", "Seeds"]]
        for name, value, held_out, seconds, runs in self._rows():
            costs = [f"{seconds.mean:,.{0 if seconds.mean >= 100 else 2}f}", str(value.n)] if runs else ["", ""]
            lines.append([name, str(value), str(held_out or ""), *costs])
        better = "lower" if self.direction.sign > 0 else "higher"
        return "\n".join([f"Means over seeds with 95% intervals; {better} is better", *aligned(lines), self.verdict])

    __repr__ = __str__


def row_of(name: str, runs: list[Run]) -> Row:
    scores = [run.held_out for run in runs if run.held_out is not None]
    value, seconds = Estimate.of([run.value for run in runs]), Estimate.of([run.seconds for run in runs])
    return Row(name, value, Estimate.of(scores) if scores else None, seconds, runs)


def _curve(x: np.ndarray, runs: list[Run], finished: list[np.ndarray]) -> Curve:
    """`finished` holds, for each run, how many of its trials had ended at each `x`."""
    rows = [
        np.append(np.nan, run.best_values)[np.minimum(counts, len(run.best_values))]
        for run, counts in zip(runs, finished, strict=True)
        if math.isfinite(run.value)
    ]
    # A best value seldom changes, so a long study has few distinct columns.
    values = np.nan_to_num(np.array(rows or [np.full(len(x), np.nan)]), nan=np.inf, posinf=np.inf, neginf=np.inf)
    columns, places = np.unique(values.T, axis=0, return_inverse=True)
    estimates = [Estimate.of(column if np.isfinite(column).all() else []) for column in columns]
    bands = np.array([(one.mean, one.low, one.high) for one in estimates]).reshape(-1, 3)
    return Curve(x, *bands[places.ravel()].T)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
