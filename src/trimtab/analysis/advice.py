"""What to change in a study's space, and why."""

import html
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from trimtab.analysis.columns import aligned
from trimtab.analysis.findings import Examination, Finding, trials_needed
from trimtab.analysis.observations import complete_numbers, objective_index
from trimtab.analysis.ranges import with_ranges
from trimtab.analysis.spelling import PrintableSpace, is_unused
from trimtab.history import History
from trimtab.logging import printable
from trimtab.space import Categorical, Distribution, Float, Int, Space
from trimtab.space.distributions import is_number

__all__ = ["Advice", "Finding", "advise"]

_MOST_CHOICES_SHOWN = 6


@dataclass(frozen=True, repr=False)
class Advice:
    """Print it for a table, and pass its `space` to `Study.set_space` to follow it."""

    findings: tuple[Finding, ...]
    space: Space
    """The next space. It prints as code."""
    trials: int
    """How many complete, feasible trials in or near the space it rests on."""
    trials_needed: int
    size_before: int | float
    size_after: int | float
    coverage_before: float
    coverage_after: float
    trials_unused: int = 0
    """How many other complete trials there are."""

    def __getitem__(self, name: str) -> Finding:
        return {finding.name: finding for finding in self.findings}[name]

    @property
    def enough_trials(self) -> bool:
        return self.trials >= self.trials_needed

    @property
    def odds(self) -> float:
        """The estimated chance that `space` leaves out the best point of the present one."""
        return sum((finding.odds for finding in self.findings), 0.0)

    @property
    def code(self) -> str:
        """`space` as Python, for a program that has ``import trimtab as tt``."""
        return repr(self.space)

    def rows(self) -> list[list[str]]:
        """The table as text, heading first. Empty with too few trials."""
        rows = [
            [f.name, f.action, _brief(f.current), _change(f), _percent(f.odds) if f.odds else "", f.evidence]
            for f in self.findings
        ]
        heading = ["Parameter", "Advice", "Now", "Next", "Odds", "Evidence"]
        return [[printable(cell) for cell in row] for row in (heading, *rows)] if self.enough_trials else []

    def remarks(self) -> list[str]:
        """The lines below the table."""
        if not self.enough_trials:
            line = f"Too few trials for advice: it needs {self.trials_needed:,} complete ones, and has {self.trials:,}."
            unused = f" Left out as infeasible, infinite or far outside the space: {self.trials_unused:,}."
            return [line + unused if self.trials_unused else line]
        lines = [f"From {self.trials:,} trials."]
        if self.findings and min(self.size_before, self.size_after) < math.inf:
            lines[0] += f" Size: {_size(self.size_before)} before, {_size(self.size_after)} after."
            lines[0] += f" Coverage: {_percent(self.coverage_before)} before, {_percent(self.coverage_after)} after."
        if self.odds:
            lines.append(f"Odds that what is left out holds the best point: {_percent(self.odds)}.")
        return lines

    def to_json(self) -> dict[str, Any]:
        """Plain data. An infinite size is None."""
        findings = [
            vars(finding)
            | {key: d and d.to_json() for key, d in (("current", finding.current), ("proposed", finding.proposed))}
            | {"needs_limits": finding.needs_limits and list(finding.needs_limits)}
            for finding in self.findings
        ]
        numbers = {key: None if value == math.inf else value for key, value in vars(self).items() if is_number(value)}
        derived = {"enough_trials": self.enough_trials, "odds": self.odds, "code": self.code}
        return {"findings": findings, **numbers, **derived}

    def __repr__(self) -> str:
        return "\n".join([*aligned(self.rows()), *self.remarks()])

    def _repr_html_(self) -> str:
        def line(tag: str, row: list[str]) -> str:
            return "".join(f'<{tag} style="text-align:left">{html.escape(cell)}</{tag}>' for cell in row)

        lines = "".join(f"<tr>{line('td' if index else 'th', row)}</tr>" for index, row in enumerate(self.rows()))
        return (lines and f"<table>{lines}</table>") + line("p", self.remarks())


def advise(history: History, objects: Mapping[str, Any], objective: int | str = 0, *, risk: float = 0.1) -> Advice:
    """Advice for one objective. `objects` holds the choices that cannot be rebuilt from their labels.

    `risk` bounds the estimated odds that the next space leaves out the best point.
    """
    if not is_number(risk) or not 0 <= risk < 1:
        raise ValueError(f"risk must be at least 0 and below 1, not {risk!r}")
    space = history.space
    examination, needed = Examination(history, space, objective_index(history, objective)), trials_needed(space)
    if examination.trials >= needed:
        findings = examination.findings(risk)
    else:
        findings = [examination.unchanged(name, "unknown", "too few trials") for name in space]
    proposed = {f.name: _with_objects(f.proposed, objects) for f in findings if f.proposed is not None}
    after = with_ranges(space, {name: new for name, new in proposed.items() if new is not space[name]})
    findings = [
        replace(f, evidence=f"the next space no longer uses it; {f.evidence}")
        if is_unused(after, f.name) and not is_unused(space, f.name)
        else f
        for f in findings
    ]
    sizes, coverages = (space.size, after.size), (_coverage(history, space), _coverage(history, after))
    unused = max(len(complete_numbers(history)) - examination.trials, 0)
    return Advice(tuple(findings), PrintableSpace(after), examination.trials, needed, *sizes, *coverages, unused)


def _with_objects(distribution: Distribution, objects: Mapping[str, Any]) -> Distribution:
    if not isinstance(distribution, Categorical) or objects.keys().isdisjoint(distribution.labels):
        return distribution
    restored = Categorical(map(objects.get, distribution.labels, distribution.choices))
    return restored if restored == distribution else distribution  # look-alikes are labelled by their order


def _coverage(history: History, space: Space) -> float:
    return history.visited.count_in(space) / space.size if space and isinstance(space.size, int) else 0.0


def _brief(distribution: Distribution | None) -> str:
    if isinstance(distribution, Categorical):
        return _listed(list(distribution.labels))
    if isinstance(distribution, Float | Int):
        is_stepped = distribution.step is not None and (distribution.step != 1 or isinstance(distribution, Float))
        return f"{distribution.low:.6g} to {distribution.high:.6g}" + (f" by {distribution.step}" if is_stepped else "")
    return "varies" if distribution is None else repr(distribution)


def _listed(labels: list[str]) -> str:
    more = len(labels) - _MOST_CHOICES_SHOWN
    return ", ".join(labels[:_MOST_CHOICES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _change(finding: Finding) -> str:
    return "" if finding.proposed == finding.current else _brief(finding.proposed)


def _size(size: int | float) -> str:
    return "infinite" if size == math.inf else f"{size:,}" if size < 10**15 else f"about 10^{math.log10(size):.0f}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 or not share else f"{100 * share:.2g}%"
