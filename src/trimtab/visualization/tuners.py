"""A comparison of samplers: how fast each gets to a good value, and whether seeds explain the differences."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np

from trimtab.visualization import drawing
from trimtab.visualization.axes import count_axis, value_axis
from trimtab.visualization.drawing import Grid, Sketch, Trace, band, blank, colour_of, line
from trimtab.visualization.words import plain

if TYPE_CHECKING:
    from trimtab.comparison import Comparison, Curve

_LINE_HEIGHT = 17
_SECONDS = {"title": {"text": "Seconds"}}


def comparison_sketch(comparison: "Comparison") -> Sketch:
    if not comparison.contenders:
        return blank(comparison.verdict)
    has_held_out = any(row.held_out for row in comparison.table.values())
    grid = Grid(3 + has_held_out, row_height=270)
    by_trial = comparison.best_by_trial()
    longest = max(len(curve.x) for curve in by_trial.values())
    yaxis = value_axis("Best value so far", np.concatenate([curve.mean for curve in by_trial.values()]))
    for curves, xaxis in ((by_trial, count_axis("Trials", longest)), (comparison.best_by_time(), _SECONDS)):
        grid.add(xaxis, yaxis, _curves(comparison, curves, yaxis["type"] == "log"), shared=True)
    _add_seeds(grid, comparison, "value", "Best value")
    if has_held_out:
        _add_seeds(grid, comparison, "held_out", "Held-out score")
    lines = [plain(each, 200) for part in comparison.verdict.splitlines() for each in textwrap.wrap(part, 110)]
    place = {"xref": "paper", "yref": "paper", "x": 0, "y": 0, "xanchor": "left", "yanchor": "top", "yshift": -60}
    made = grid.sketch(annotations=[place | {"text": "<br>".join(lines), "align": "left", "showarrow": False}])
    made["layout"]["margin"]["b"] += _LINE_HEIGHT * (len(lines) + 1)
    made["layout"]["height"] += _LINE_HEIGHT * (len(lines) + 1)
    return made


def _curves(comparison: "Comparison", curves: "dict[str, Curve]", log: bool) -> list[Trace]:
    traces: list[Trace] = []
    for index, (name, (x, mean, low, high)) in enumerate(curves.items()):
        if log:  # an interval may reach below 0
            low = np.maximum(low, mean / 10)
        traces += [band(plain(name), x, low, high, colour_of(index)), line(plain(name), x, mean, colour_of(index))]
    if comparison.baseline and comparison.baseline.value.n:
        ends = [0, max(curve.x.max(initial=0) for curve in curves.values())]
        level = line("Baseline", ends, [comparison.baseline.value.mean] * 2, drawing.INK)
        traces.append(level | {"line": {"color": drawing.INK, "dash": "dash", "width": 1}})
    return traces


def _add_seeds(grid: Grid, comparison: "Comparison", field: str, label: str) -> None:
    """A dot for each seed, beside their mean and its 95% interval."""
    rows = [*comparison.table.values(), *([comparison.baseline] if comparison.baseline else [])]
    traces: list[Trace] = []
    for index, row in enumerate(rows):
        if not (estimate := getattr(row, field)):
            continue
        colour = drawing.INK if row is comparison.baseline else colour_of(index)
        own = {"name": plain(row.name), "legendgroup": plain(row.name), "mode": "markers", "showlegend": False}
        seeds = {
            "x": np.full(len(row.runs), index - 0.15),
            "y": np.array([getattr(run, field) for run in row.runs], dtype=float),
            "text": [f"seed {run.seed}" for run in row.runs],
            "marker": {"color": colour, "opacity": 0.5},
            "hovertemplate": "%{text}: %{y:.6~g}",
        }
        mean = {
            "x": [index + 0.1],
            "y": [estimate.mean],
            "error_y": {"array": [estimate.margin], "color": colour},
            "marker": {"color": colour, "symbol": "diamond", "size": 10},
            "hovertemplate": f"mean {estimate}",
        }
        traces += [{"type": "scatter"} | own | seeds, {"type": "scatter"} | own | mean]
    ticks = {"tickvals": list(range(len(rows))), "ticktext": [plain(row.name, 16) for row in rows], "showgrid": False}
    grid.add(ticks | {"range": [-0.5, len(rows) - 0.5]}, {"title": {"text": f"{label}, by seed"}}, traces)
