"""What the repeats of a search's finalists say about its winner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from trimtab.analysis.columns import aligned
from trimtab.analysis.estimates import Estimate, best_first, level_with
from trimtab.history import Ending, History, StudyDirection
from trimtab.history.records import user_values
from trimtab.logging import printable

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Finalist:
    """One of the best trials. Its values in the search count for nothing, as it was picked for them."""

    number: int
    params: dict[str, Any]
    search_values: list[float]
    repeats: list[list[float]]
    """The values of each repeat that gave a result."""
    estimates: list[Estimate]
    """One for each objective. `mean`, `low` and `high` are those of the first."""
    failed: int
    infeasible: int
    """How many of `repeats` missed a constraint."""

    @property
    def mean(self) -> float:
        return self.estimates[0].mean

    @property
    def low(self) -> float:
        """With `high`, the 95% interval of the mean. NaN where the repeats cannot give one."""
        return self.estimates[0].low

    @property
    def high(self) -> float:
        return self.estimates[0].high


@dataclass(frozen=True, repr=False)
class Confirmation:
    """Prints as a table and a verdict."""

    directions: list[StudyDirection]
    finalists: list[Finalist]
    """From the best mean of the first objective."""
    identical: bool
    """Whether each finalist's repeats all gave the same result, so that they show nothing of the noise."""

    @property
    def winner(self) -> Finalist | None:
        """The finalist with the best mean. There is none with several objectives, or if every repeat failed."""
        return next((one for one in self.finalists if one.repeats), None) if len(self.directions) == 1 else None

    @cached_property
    def contenders(self) -> list[Finalist]:
        """The winner, and the finalists that the repeats cannot tell from it."""
        estimates = {one.number: one.estimates[0] for one in self.finalists if one.repeats}
        if self.winner is None or self.identical:
            return [one for one in self.finalists if one.repeats]
        kept = {self.winner.number, *level_with(self.winner.number, estimates)}
        return [one for one in self.finalists if one.number in kept]

    @property
    def distinguishable(self) -> bool | None:
        """Whether the winner beats every other finalist by more than noise. None if the repeats cannot tell."""
        rivals = sum(bool(one.repeats) for one in self.finalists) - 1
        return None if self.winner is None or not rivals or math.isnan(self.winner.low) else len(self.contenders) == 1

    @property
    def verdict(self) -> str:
        """What the repeats do and do not show, in plain words."""
        lines = [self._ranking()]
        for one in self.finalists:
            total = len(one.repeats) + one.failed
            if one.failed:
                lines.append(
                    f"Trial {one.number} failed in {one.failed} of {total} repeats, which its mean leaves out."
                )
            if one.infeasible:
                lines.append(f"Trial {one.number} missed a constraint in {one.infeasible} of {total} repeats.")
        return "\n".join(lines)

    def _ranking(self) -> str:
        if not any(one.repeats for one in self.finalists):
            return "Cannot tell: no repeat gave a result."
        if self.identical:
            return (
                "Cannot tell: each finalist's repeats came out identical. If the objective has any randomness, such "
                "as its split or its initial weights, seed that with trial.seed."
            )
        if self.winner is None:
            return "With several objectives there is no one winner."
        name, level = f"Trial {self.winner.number}", [str(one.number) for one in self.contenders[1:]]
        if math.isnan(self.winner.low):
            return f"Cannot tell: one result of {name.lower()} shows nothing of its noise. Run more repeats."
        if self.distinguishable is None:
            return f"{name} is the only finalist with a result."
        if self.distinguishable:
            return f"{name} wins: it beats every other finalist by more than noise."
        trials = "trials" if len(level) > 1 else "trial"
        return f"{name} has the best mean, but is not distinguishable from {trials} {', '.join(level)}."

    def __str__(self) -> str:
        rows = [["Trial", "Mean", "Repeats", "Failed", "In the search"]]
        for one in self.finalists:
            means, found = ", ".join(map(str, one.estimates)), ", ".join(f"{v:.6g}" for v in one.search_values)
            rows.append([str(one.number), means, str(len(one.repeats)), str(one.failed or ""), found])
        lines = ["Means of the repeats, with 95% intervals", *aligned(rows), self.verdict]
        if self.winner is not None:
            lines.append(printable(f"Trial {self.winner.number}: {self.winner.params}"))
        return "\n".join(lines)

    __repr__ = __str__


def confirmation(
    history: History, finalists: Sequence[int], objects: Mapping[str, Any], first: int = 0
) -> Confirmation:
    """From the repeats that are numbered `first` or later: earlier ones may have had another objective."""
    results: dict[int, list[int]] = {number: [] for number in finalists}
    failures = dict.fromkeys(finalists, 0)
    for repeat, number in history.confirms.items():
        ending = history.endings[repeat]
        if number not in results or repeat < first:
            continue
        if ending is Ending.COMPLETE and all(map(math.isfinite, history.values[repeat] or ())):
            results[number].append(repeat)
        elif ending in (Ending.COMPLETE, Ending.PRUNED, Ending.BAD):
            failures[number] += 1
    values = {number: [list(history.values[repeat] or ()) for repeat in own] for number, own in results.items()}
    columns = [
        _with_noise({number: Estimate.of([row[objective] for row in rows]) for number, rows in values.items()})
        for objective in range(len(history.directions))
    ]
    ranked = [
        Finalist(
            number,
            user_values(history.point(number), objects),
            list(history.values[number] or ()),
            values[number],
            [column[number] for column in columns],
            failures[number],
            int((history.violations(results[number]) > 0).sum()),
        )
        for number in best_first(columns[0], history.directions[0].sign)
    ]
    is_repeated = any(len(rows) > 1 for rows in values.values())
    identical = is_repeated and all(math.isnan(one.std) for column in columns for one in column.values())
    result = Confirmation(list(history.directions), ranked, identical)
    if (winner := result.winner) is not None:
        winner.estimates[0] = winner.estimates[0]._replace(best_of=len(result.contenders))
    return result


def _with_noise(estimates: dict[int, Estimate]) -> dict[int, Estimate]:
    """A coarse score, such as an accuracy, can repeat by chance. Such a finalist is taken to vary as the others do."""
    noises = {number: one.std for number, one in estimates.items() if one.std > _ROUNDING * abs(one.mean)}
    typical = float(np.hypot.reduce(list(noises.values())) / len(noises) ** 0.5) if noises else math.nan
    return {number: one._replace(std=noises.get(number, typical)) for number, one in estimates.items()}
