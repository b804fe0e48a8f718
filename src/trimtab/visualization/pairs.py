"""Results over each pair of parameters: as coloured points, and on a smoothed surface."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from trimtab.visualization import drawing
from trimtab.visualization.axes import Axis
from trimtab.visualization.drawing import Grid, Sketch, Trace, blank, dots
from trimtab.visualization.results import Results, sample
from trimtab.visualization.slices import axes_of
from trimtab.visualization.words import plain

_CELLS = 32
_MOST_SMOOTHED = 1500
_FARTHEST = 0.3
"""No surface is drawn farther than this share of the panel from a trial."""
_OTHER_PHASE = 0.5698402910


def pairs_sketch(results: Results, names: Sequence[str], surface: bool) -> Sketch:
    numbers = results.every_number
    axes = [(axis, ~np.isnan(axis.positions(numbers))) for axis in axes_of(results, names)]
    pairs = [(x, y) for (x, has_x), (y, has_y) in itertools.combinations(axes, 2) if (has_x & has_y).any()]
    if not len(results):
        return blank(drawing.NO_RESULTS)
    if not pairs:
        return blank("This plot needs two parameters that are active together")
    results = results.only(np.argsort(-results.losses, kind="stable"))  # the best are drawn last, on top
    grid = Grid(len(pairs), row_height=270, crowded=any(x.is_crowded for x, _ in pairs))
    standings = drawing.standings(results)
    for x, y in pairs:
        under = _surface(results, standings, x, y) if surface else []
        grid.add(x.layout(), y.layout(10), [*under, *_points(results, standings, x, y)])
    return grid.sketch(coloraxis=drawing.standing_scale(results), showlegend=True)


def _points(results: Results, standings: np.ndarray, x: Axis, y: Axis) -> list[Trace]:
    def active(numbers: np.ndarray) -> np.ndarray:
        return ~np.isnan(x.positions(numbers) + y.positions(numbers))

    def trace(name: str, numbers: np.ndarray, marker: dict[str, Any], outcomes: Sequence[str]) -> Trace:
        settings = zip(x.texts(numbers), y.texts(numbers), outcomes, strict=True)
        texts = [f"{first}, {second}<br>{outcome}" for first, second, outcome in settings]
        return dots(name, x.spread(numbers), y.spread(numbers, _OTHER_PHASE), numbers, marker, "%{text}", text=texts)

    def scored(name: str, among: np.ndarray, marker: dict[str, Any]) -> Trace:
        label = plain(results.label)
        return trace(name, results.numbers[among], marker, [f"{label} = {v:.6g}" for v in results.values[among]])

    traces = []
    for why, numbers in results.unscored.items():
        numbers = numbers[active(numbers)]
        traces.append(trace(why.capitalize(), numbers, drawing.UNSCORED[why], [why] * len(numbers)))
    here = active(results.numbers)
    met = here & results.feasible
    rim = {"color": drawing.faded(drawing.INK, 0.55), "width": 0.6}
    traces.append(scored("Infeasible", here & ~results.feasible, drawing.INFEASIBLE))
    traces.append(scored("Trials", met, {"color": standings[met], "coloraxis": "coloraxis", "line": rim}))
    if results.directed:
        best = np.flatnonzero(results.feasible)[-1:]
        traces.append(scored("Best", best[here[best]], drawing.BEST))
    return traces


def _surface(results: Results, standings: np.ndarray, x: Axis, y: Axis) -> list[Trace]:
    """A weighted mean of the nearest trials' standings. Nothing is blended across choices, which have no order."""
    across, up = x.positions(results.numbers), y.positions(results.numbers)
    among = np.flatnonzero(~np.isnan(across + up))
    among = among[sample(results.numbers[among], _MOST_SMOOTHED)]
    if len(among) < 3 or any(axis.low == axis.high and not axis.choices for axis in (x, y)):
        return []
    (columns, x_gaps), (rows, y_gaps) = _gaps(x, across[among]), _gaps(y, up[among])
    squares = y_gaps[:, None, :] ** 2 + x_gaps[None, :, :] ** 2
    neighbours = min(round(len(among) ** 0.4), len(among) - 1)
    reach = np.clip(np.partition(squares, neighbours, axis=2)[:, :, neighbours, None], 1e-3, _FARTHEST**2)
    weights = np.exp(-2 * squares / reach)
    near = squares.min(axis=2) <= _FARTHEST**2
    heights = np.where(near, weights @ standings[among] / np.maximum(weights.sum(axis=2), 1e-300), np.nan)
    trace: Trace = {"name": "Surface", "x": columns, "y": rows, "z": heights.round(3)}
    # Plotly never finishes drawing a contour that shares a colour axis with markers.
    trace |= {"colorscale": drawing.WORST_TO_BEST, "zmin": 0, "zmax": 1, "showscale": False}
    look = {"opacity": 0.75, "hoverinfo": "skip", "showlegend": False}
    if x.choices or y.choices:
        return [trace | look | {"type": "heatmap"}]
    levels = {"contours": {"start": 0.1, "end": 0.9, "size": 0.1}, "line": {"color": "white", "width": 0.5}}
    return [trace | look | levels | {"type": "contour", "connectgaps": False}]


def _gaps(axis: Axis, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grid's lines on that axis, and the distance of each from each trial, as a share of the axis."""
    if axis.choices:
        lines = np.arange(min(len(axis.choices), 4 * _CELLS), dtype=float)
        return lines, 10.0 * (lines[:, None] != positions)
    low, high = axis.scaled([axis.low, axis.high])
    lines = np.linspace(low, high, _CELLS)
    return 10**lines if axis.log else lines, (lines[:, None] - axis.scaled(positions)) / (high - low)
