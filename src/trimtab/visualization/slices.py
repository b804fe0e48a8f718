"""Results against each parameter by itself, and against all at once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from trimtab.visualization import drawing
from trimtab.visualization.axes import Axis, axis_of, spans_magnitudes, value_axis
from trimtab.visualization.drawing import Grid, Sketch, Trace, blank, dots, sketch
from trimtab.visualization.results import Results
from trimtab.visualization.words import distinct_texts, plain, told_apart

NO_PARAMETERS = "No finished trial has a parameter yet"
_EARLY_TO_LATE = [[0, "#b9d4ee"], [1, "#143d75"]]
_INACTIVE_GAP = 0.12
_LINE_WIDTH, _TURNED_WIDTH = 130, 24  # in characters


def axes_of(results: Results, names: Sequence[str]) -> list[Axis]:
    """Of the parameters that were active in any of those trials."""
    numbers = results.every_number
    axes = (axis_of(results.history, name, numbers) for name in names)
    return [axis for axis in axes if not np.isnan(axis.positions(numbers)).all()]


def slice_sketch(results: Results, names: Sequence[str]) -> Sketch:
    axes = axes_of(results, names)
    if not axes:
        return blank(NO_PARAMETERS)
    grid = slice_grid(results, axes)
    for axis in axes:
        add_slice(grid, results, axis)
    return grid.sketch(coloraxis=trial_scale(), showlegend=True)


def slice_grid(results: Results, axes: Sequence[Axis]) -> Grid:
    return Grid(len(axes), drawing.strip_of(results), crowded=any(axis.is_crowded for axis in axes))


def trial_scale() -> dict[str, Any]:
    return {"colorscale": _EARLY_TO_LATE, "colorbar": drawing.colour_bar("Trial") | {"tickformat": ",d"}}


def add_slice(grid: Grid, results: Results, axis: Axis, remark: str = "") -> tuple[str, str]:
    """`remark` goes under the axis's title, and must be safe for Plotly."""
    active = ~np.isnan(axis.positions(results.numbers))
    setting = plain(axis.name) + (" = %{text}" if axis.choices else " = %{x:.6~g}")

    def trace(name: str, numbers: np.ndarray, values: Any, marker: dict[str, Any], outcome: str) -> Trace:
        texts = {"text": axis.texts(numbers)} if axis.choices else {}
        return dots(name, axis.spread(numbers), values, numbers, marker, f"{setting}<br>{outcome}", **texts)

    outcome = plain(results.label) + " = %{y:.6~g}"
    met, missed = results.only(active & results.feasible), results.only(active & ~results.feasible)
    best = results.only(results.records()[-1:])
    best = best.only(~np.isnan(axis.positions(best.numbers)))
    traces = [
        trace("Infeasible", missed.numbers, missed.values, drawing.INFEASIBLE, outcome),
        trace("Trials", met.numbers, met.values, {"color": met.numbers, "coloraxis": "coloraxis"}, outcome),
    ]
    if results.directed:
        traces.append(trace("Best", best.numbers, best.values, drawing.BEST, outcome))
    strip = [
        trace(why, numbers[~np.isnan(axis.positions(numbers))], None, drawing.UNSCORED[why], why)
        for why, numbers in results.unscored.items()
        if len(numbers)
    ]
    xaxis = axis.layout()
    if not active.all():
        xaxis["title"]["text"] += f" (active in {max(active.mean(), 0.01 * active.any()):.0%})"
    if remark:
        xaxis["title"]["text"] += f"<br>{remark}"
    return grid.add(xaxis, value_axis(results.label, results.values), traces, strip, shared=True)


def parallel_sketch(results: Results, names: Sequence[str]) -> Sketch:
    results = results.only(results.feasible)
    if not len(results):
        return blank(drawing.NO_RESULTS)
    results = results.only(np.argsort(-results.losses, kind="stable"))
    values = results.values
    outcome = Axis(results.history, results.label, values.min(), values.max(), spans_magnitudes(values))
    axes = [axis_of(results.history, name, results.numbers) for name in names]
    axes, width = [outcome, *axes], max(_LINE_WIDTH // (len(axes) + 1), 10)
    is_turned = max(len(axis.name) for axis in axes) > width
    labels = told_apart([axis.name for axis in axes], max(width, _TURNED_WIDTH))
    dimensions = [
        {"label": plain(label)}
        | _dimension(axis, values if axis is outcome else axis.positions(results.numbers), width)
        for label, axis in zip(labels, axes, strict=True)
    ]
    colours: dict[str, Any] = drawing.standing_scale(results) | {"color": drawing.standings(results), "showscale": True}
    colours["colorbar"]["xpad"] = 36
    trace = {"type": "parcoords", "dimensions": dimensions, "line": colours, "labelangle": -20 * is_turned}
    fonts = {"tickfont": {"size": 11}, "labelfont": {"size": 12}, "rangefont": {"size": 1, "color": "white"}}
    top = 110 if is_turned else 60
    return sketch([trace | fonts], 390 + top, margin={"l": 80, "r": 60, "t": top, "b": 30})


def _dimension(axis: Axis, positions: np.ndarray, width: int) -> dict[str, Any]:
    """Plotly's parallel axes know neither log scales nor gaps, so both are made from ticks.

    It shows these ticks as plain text, unlike all others, so they are not escaped.
    """
    low, high = axis.scaled([axis.low, axis.high]).tolist()
    if axis.choices:
        ticks: list[Any]
        ticks, texts = axis.choice_ticks(width)
    else:
        margin = (high - low) / 16
        inner = [mark for mark in _round_numbers(axis) if low + margin < axis.scaled(mark) < high - margin]
        marks = sorted({axis.low, *inner, axis.high})
        ticks, texts = axis.scaled(marks).tolist(), distinct_texts(marks)
    if low == high:
        low, high = low - max(abs(low), 1) / 2, high + max(abs(high), 1) / 2
    scaled = axis.scaled(positions)
    if np.isnan(scaled).any():
        low -= (high - low) * _INACTIVE_GAP
        scaled, ticks, texts = np.nan_to_num(scaled, nan=low), [low, *ticks], ["inactive", *texts]
    return {
        "values": scaled,
        "range": [low, high],
        "tickvals": ticks,
        "ticktext": texts,
    }


def _round_numbers(axis: Axis) -> list[float]:
    """A few between the axis's ends."""
    low, high = axis.low, axis.high
    if not 1e-300 < high - low < math.inf:
        return []
    if axis.log and high > 10 * low:
        first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
        powers = range(first, last + 1, (last - first) // 8 + 1)
        marks = [digit * 10.0**power for power in powers for digit in ((1, 2, 5) if last - first <= 3 else (1,))]
    else:
        unit = 10.0 ** math.floor(math.log10(high - low) - 1)
        step = max(next(d * unit for d in (2, 5, 10, 20) if (high - low) / (d * unit) <= 7), axis.whole)
        marks = [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
    return [mark for mark in marks if low <= mark <= high]
