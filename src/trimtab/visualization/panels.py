"""The plots that the report and the dashboard show for a study, with few enough points for a browser."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from trimtab.analysis.advice import Advice, advise
from trimtab.history import History
from trimtab.logging import printable
from trimtab.visualization import findings, fronts, pairs, population, progress, slices
from trimtab.visualization.axes import in_scale, value_axis
from trimtab.visualization.drawing import Sketch, blank
from trimtab.visualization.results import Results, chosen_names, objective_labels, results_of
from trimtab.visualization.words import distinct_texts, shorten

POINTS = 1000
_POINTS_IN_A_PANEL = 600
_CURVES = 200
_BARS = 500
_MOST_PARAMETERS = 12
_PAIRED = 3
_MOST_OBJECTIVES = 4
_LARGEST_FRONT = 1000
"""For a hypervolume, whose cost grows fast with the front."""


class Drawn(NamedTuple):
    sketch: Sketch
    note: str = ""


class Panel(NamedTuple):
    title: str
    draw: Callable[[], Drawn]
    quick: bool = False
    """Whether it is cheap enough to redraw for each new trial."""


def _part_of(shown: int, total: int, how: str) -> str:
    return f"Shows {shown:,} of {total:,} trials: {how}." if shown < total else ""


def _thinning(results: Results, shown: Results) -> str:
    return _part_of(len(shown.every_number), len(results.every_number), "the best, the newest and a sample of the rest")


class View:
    """One state of a study. What several panels need is worked out once."""

    def __init__(self, history: History, objects: Mapping[str, Any]) -> None:
        self.history, self._objects = history, objects
        self._results: dict[int, Results] = {}
        self._shares: dict[int, dict[str, float]] = {}

    def panels(self) -> dict[str, Panel]:
        """Those that apply, in the order of a page."""
        history, labels = self.history, objective_labels(self.history)[:_MOST_OBJECTIVES]
        found: dict[str, Panel] = {}

        def for_each_objective(key: str, title: str, draw: Callable[[int], Drawn], quick: bool = False) -> None:
            for index, label in enumerate(labels):
                whose = f": {printable(label)}" if len(labels) > 1 else ""
                found[f"{key}-{index}"] = Panel(title + whose, partial(draw, index), quick)

        if not history.judged:
            return {"timeline": Panel("Timeline", self._timeline)} if any(history.start_times) else {}
        if len(labels) > 1:
            found["front"] = Panel("Pareto front", self._front, quick=True)
        if 1 < len(labels) <= 3:
            found["hypervolume"] = Panel("Hypervolume history", self._hypervolume)
        for_each_objective("history", "Optimisation history", self._history, quick=len(labels) == 1)
        if history.origins:
            found["lineage"] = Panel("Lineage", self._lineage)
            found["schedule"] = Panel("Schedule", self._schedule)
        if self._names:
            found["importances"] = Panel("Parameter importances", self._importances)
            for_each_objective("slices", "Results by parameter", self._slices)
        if len(self._names) > 1:
            found["contours"] = Panel("Contours", self._contours)
            found["parallel"] = Panel("Parallel coordinates", self._parallel)
        if history.reports and not history.origins:
            found["curves"] = Panel("Intermediate values", self._curves)
        return found | {
            "edf": Panel("Distribution of results", self._edf),
            "timeline": Panel("Timeline", self._timeline),
        }

    @property
    def is_advised(self) -> bool:
        """Advice on one of several objectives would harm the others, and a fork's result is not its point's alone."""
        history = self.history
        return len(history.directions) == 1 and bool(history.judged and self._names) and not history.origins

    @cached_property
    def advice(self) -> Advice:
        return advise(self.history, self._objects)

    def results(self, objective: int = 0) -> Results:
        if objective not in self._results:
            self._results[objective] = results_of(self.history, objective)
        return self._results[objective]

    def _shares_of(self, objective: int) -> dict[str, float]:
        if objective not in self._shares:
            self._shares[objective] = findings.shares_of(self.results(objective))
        return self._shares[objective]

    @cached_property
    def _names(self) -> list[str]:
        return chosen_names(self.history, None)

    def _leading(self, objective: int, most: int, scaled: bool = False) -> tuple[Results, list[str], str]:
        """The trials and parameters to draw, and a note on what that leaves out."""
        results, names = self.results(objective), self._names
        shown = (in_scale(results) if scaled else results).thinned(_POINTS_IN_A_PANEL)
        note = _thinning(results, shown)
        if len(names) > most:
            note = f"The {most} most important of {len(names)} parameters. {note}"
            names = findings.by_importance(names, self._shares_of(objective))[:most]
        return shown, names, note

    def _history(self, objective: int) -> Drawn:
        results = in_scale(self.results(objective))
        return Drawn(progress.history_sketch(results, POINTS), _thinning(results, results.thinned(POINTS)))

    def _importances(self) -> Drawn:
        labels = objective_labels(self.history)[:_MOST_OBJECTIVES]
        if len(self.results()) < 2:
            return Drawn(blank(findings.TOO_FEW))
        made = findings.importances_sketch([(label, self._shares_of(index)) for index, label in enumerate(labels)])
        return Drawn(made, "Each parameter's share of the variation in results, over the whole space.")

    def _slices(self, objective: int) -> Drawn:
        shown, names, note = self._leading(objective, _MOST_PARAMETERS, scaled=True)
        made = (
            findings.advice_sketch(shown, names, self.advice) if self.is_advised else slices.slice_sketch(shown, names)
        )
        return Drawn(made, note)

    def _contours(self) -> Drawn:
        shown, names, note = self._leading(0, _PAIRED)
        return Drawn(pairs.pairs_sketch(shown, names, surface=True), f"Darker is better. {note}")

    def _parallel(self) -> Drawn:
        shown, names, note = self._leading(0, _MOST_PARAMETERS, scaled=True)
        if len(shown.unscored.get("off scale", ())):
            note = f"Results that are off the scale are left out. {note}"
        return Drawn(slices.parallel_sketch(shown, names), f"Drag along an axis to filter. {note}")

    def _edf(self) -> Drawn:
        results = self.results()
        made, near = progress.edf_sketch(progress.by_round("Trials", results), POINTS), in_scale(results)
        if len(near) == len(results) or not made["data"]:
            return Drawn(made)
        axis, ends = value_axis(near.label, near.values), [near.values.min(), near.values.max()]
        made["layout"]["xaxis"] = axis | {"range": np.log10(ends) if axis["type"] == "log" else ends}
        return Drawn(made, f"Off the scale: the worst {len(results) - len(near):,} of {len(results):,} results.")

    def _curves(self) -> Drawn:
        note = _part_of(_CURVES, len(self.history.reports), "the best, the newest and a sample of the rest")
        return Drawn(progress.curves_sketch(self.history, _CURVES), note)

    def _timeline(self) -> Drawn:
        return Drawn(progress.timeline_sketch(self.history, _BARS), _part_of(_BARS, len(self.history), "the newest"))

    def _lineage(self) -> Drawn:
        made = population.lineage_sketch(self.history, population.leader_of(self.history), _BARS)
        return Drawn(made, _part_of(_BARS, len(self.history.reports), "the newest and a sample of the rest"))

    def _schedule(self) -> Drawn:
        leader = population.leader_of(self.history)
        return Drawn(population.schedule_sketch(self.history, leader, self._names[:_MOST_PARAMETERS], _BARS))

    def _front(self) -> Drawn:
        found = fronts.trade_offs_of(self.history)
        limit = POINTS if len(found.labels) == 2 else _POINTS_IN_A_PANEL
        note = f"Shows a sample of up to {limit:,} trials of each kind." if len(found.numbers) > limit else ""
        goals = zip(found.labels, self.history.directions, strict=True)
        labels = [f"{shorten(label, 24)} ({direction.name.lower()})" for label, direction in goals]
        return Drawn(fronts.front_sketch(replace(found, labels=labels), limit=limit), note)

    def _hypervolume(self) -> Drawn:
        found = fronts.trade_offs_of(self.history)
        usable = found.values[found.feasible & np.isfinite(found.values).all(axis=1)]
        if not len(usable):
            return Drawn(blank("No feasible trial is complete yet"))
        if found.on_front.sum() > _LARGEST_FRONT:
            return Drawn(blank("The front is too large to measure here. Use plot_hypervolume_history"))
        signs = self.history.signs
        # From the front's worst values, as one diverged trial would make every other change look like nothing.
        edge = found.values[found.on_front & np.isfinite(found.values).all(axis=1)] * signs
        edge = edge if len(edge) > 1 else usable * signs
        reference = (edge.max(axis=0) + 0.1 * np.where(np.ptp(edge, axis=0) > 0, np.ptp(edge, axis=0), 1)) * signs
        point = ", ".join(distinct_texts(reference.tolist()))
        return Drawn(fronts.hypervolume_sketch(found, reference), f"Up to the reference point ({point}).")
