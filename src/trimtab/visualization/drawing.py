"""What all plots share. A sketch is a Plotly figure as plain data, which pages use without Plotly's slow checks."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from trimtab.history import History
from trimtab.visualization.results import Results, evenly
from trimtab.visualization.words import cell_text, distinct_texts, plain

Sketch = dict[str, Any]
Trace = dict[str, Any]

BLUE, ORANGE, GREEN, RED, GREY, INK = "#2b6cb0", "#e08a00", "#12866f", "#cc3b3b", "#98a2b0", "#1f2937"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#7e57c2", "#8d6346", "#d6609f", "#5b6675", "#9aa31b", "#22a7c4")
WORST_TO_BEST = [[0, "#f6e7a6"], [0.3, "#a5d6b0"], [0.6, "#45a9c0"], [0.85, "#2a62a8"], [1, "#16245e"]]
UNSCORED = {
    "pruned": {"color": "#6b7684", "symbol": "triangle-down"},
    "off scale": {"color": BLUE, "symbol": "square-open"},
    "not finite": {"color": "#7e57c2", "symbol": "diamond"},
    "failed": {"color": RED, "symbol": "x"},
}
INFEASIBLE = {"color": "#6b7684", "symbol": "circle-open"}
BEST = {"color": ORANGE, "symbol": "star", "size": 14, "line": {"color": "white", "width": 1}}
NO_RESULTS = "No trial is complete yet"

_MOST_SVG_POINTS = 5000
_MOST_DESCRIBED = 2500
_PARAMETERS_DESCRIBED = 10
_STRIP_ROW = 15
_AXIS = {
    "gridcolor": "#edf0f4",
    "linecolor": "#c9d0da",
    "showline": True,
    "zeroline": False,
    "automargin": True,
    "exponentformat": "e",
    "title": {"standoff": 8},
}
_LOOK = {
    "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "colorway": PALETTE,
    "hovermode": "closest",
    "hoverlabel": {"align": "left", "namelength": -1},
    "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "itemsizing": "constant"},
    "xaxis": _AXIS,
    "yaxis": _AXIS,
}


def sketch(traces: Iterable[Trace], height: float = 400, **layout: Any) -> Sketch:
    frame = {"template": {"layout": _LOOK}, "height": height, "margin": {"l": 70, "r": 30, "t": 36, "b": 56}}
    return {"data": list(traces), "layout": frame | layout}


def blank(reason: str) -> Sketch:
    """A figure that says why it has nothing to show."""
    note = {"text": plain(reason, 200), "showarrow": False, "xref": "paper", "yref": "paper", "font": {"size": 14}}
    return sketch([], 180, annotations=[note], xaxis={"visible": False}, yaxis={"visible": False})


def colour_of(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def faded(colour: str, opacity: float) -> str:
    return "rgba({}, {}, {}, {})".format(*bytes.fromhex(colour[1:]), opacity)


def dots(name: str, x: Any, y: Any, numbers: np.ndarray, marker: dict[str, Any], hover: str, **more: Any) -> Trace:
    """One marker a trial. Pages find the trial under a click by its number, in ``customdata``."""
    return {
        "type": "scattergl" if len(numbers) > _MOST_SVG_POINTS else "scatter",
        "mode": "markers",
        "name": name,
        "legendgroup": name,
        "x": x,
        "y": y,
        "customdata": numbers,
        "showlegend": "coloraxis" not in marker,  # the colour bar stands for those
        "marker": {"size": 7 if len(numbers) < 300 else 5} | marker,
        "hovertemplate": f"<b>Trial %{{customdata}}</b><br>{hover}<extra></extra>",
    } | more


def line(name: str, x: Any, y: Any, colour: str, shape: str = "linear", **more: Any) -> Trace:
    style = {"color": colour, "shape": shape, "width": 2}
    return {"type": "scatter", "mode": "lines", "name": name, "legendgroup": name, "x": x, "y": y, "line": style} | more


def band(name: str, x: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> Trace:
    """The area between two curves, which the legend hides along with the line of that name."""
    known = np.isfinite(low) & np.isfinite(high)
    outline = np.append(x[known], x[known][::-1]), np.append(low[known], high[known][::-1])
    look = {"fill": "toself", "fillcolor": faded(colour, 0.14), "line": {"width": 0}}
    return line(name, *outline, colour, hoverinfo="skip", showlegend=False) | look


def described(history: History, numbers: np.ndarray) -> list[str] | str:
    """Each trial's parameters, for a tooltip. With very many trials they would outweigh the plot."""
    if len(numbers) > _MOST_DESCRIBED:
        return " "
    points = (itertools.islice(history.point(n).items(), _PARAMETERS_DESCRIBED) for n in numbers.tolist())
    return ["<br>".join(plain(f"{name} = {cell_text(cell)}") for name, cell in point) or " " for point in points]


def standings(results: Results) -> np.ndarray:
    """From 0 for the worst value to 1 for the best. Colours follow this, as one outlier would use up a scale."""
    ordered = np.sort(results.losses)
    ranks = (
        np.searchsorted(ordered, results.losses, "left") + np.searchsorted(ordered, results.losses, "right") - 1
    ) / 2
    return np.round(1 - ranks / max(len(ordered) - 1, 1), 4)


def standing_scale(results: Results) -> dict[str, Any]:
    """A colour scale for `standings`, labelled with values."""
    marks = evenly(np.argsort(results.losses), 5)
    ticks = {"tickvals": standings(results)[marks], "ticktext": distinct_texts(results.values[marks].tolist())}
    return {"colorscale": WORST_TO_BEST, "cmin": 0, "cmax": 1, "colorbar": colour_bar(results.label) | ticks}


def colour_bar(label: str) -> dict[str, Any]:
    place = {"thickness": 12, "lenmode": "pixels", "len": 240, "y": 1, "yanchor": "top"}
    return {"title": {"text": plain(label, 30), "side": "right"}, "outlinewidth": 0} | place


class Grid:
    """Panels in rows, which fill from the left. Each may have a strip above it for trials without a value.

    `crowded` leaves room between the rows for labels that are turned.
    """

    def __init__(self, count: int, strip: Sequence[str] = (), row_height: int = 230, crowded: bool = False) -> None:
        self._columns = 2 if count == 4 else min(count, 3)
        self._strip = list(strip)
        self._row = 340 if count == 1 else row_height
        self._above = _STRIP_ROW * len(strip) + 6 if strip else 0
        self._gap = 140 if crowded else 92
        self._height = math.ceil(count / self._columns) * (self._row + self._above + self._gap) - self._gap
        self._count, self._added = count, 0
        self._traces: list[Trace] = []
        self._layout: dict[str, Any] = {}

    def add(
        self,
        xaxis: dict[str, Any],
        yaxis: dict[str, Any],
        traces: Iterable[Trace],
        strip: Iterable[Trace] = (),
        shared: bool = False,
    ) -> tuple[str, str]:
        """Gives the names by which shapes refer to the panel's axes. A `shared` y axis moves with the first panel's."""
        row, column = divmod(self._added, self._columns)
        self._added += 1
        own, upper = "" if self._added == 1 else self._added, self._count + self._added
        yaxis = yaxis | {"matches": "y"} if shared and own else yaxis
        gap = 0.1 if self._columns > 1 else 0
        step = (1 + gap) / self._columns
        top = self._height - row * (self._row + self._above + self._gap)
        across = [column * step, min((column + 1) * step - gap, 1)]
        self._layout[f"xaxis{own}"] = xaxis | {"domain": across, "anchor": f"y{own}"}
        self._layout[f"yaxis{own}"] = yaxis | self._between(top - self._above - self._row, top - self._above, f"x{own}")
        self._traces += [trace | {"xaxis": f"x{own}", "yaxis": f"y{own}"} for trace in traces]
        if self._strip:
            rows = len(self._strip)
            ticks = {"tickvals": list(range(rows)), "ticktext": self._strip, "tickfont": {"size": 10}}
            look = {"range": [-0.5, rows - 0.5], "fixedrange": True, "showline": False, "type": "linear"}
            self._layout[f"yaxis{upper}"] = ticks | look | self._between(top - self._above + 6, top, f"x{own}")
            for trace in strip:
                level = np.full(len(trace["x"]), self._strip.index(trace["name"]))
                self._traces.append(trace | {"y": level, "xaxis": f"x{own}", "yaxis": f"y{upper}", "showlegend": False})
        return f"x{own}", f"y{own}"

    def _between(self, bottom: float, top: float, anchor: str) -> dict[str, Any]:
        return {"domain": [bottom / self._height, top / self._height], "anchor": anchor}

    def sketch(self, **layout: Any) -> Sketch:
        """The legend lists each name once."""
        listed: set[str] = set()
        traces = [trace for trace in self._traces if len(trace["x"])]
        if not traces:
            return blank("No trial has finite values to show here")
        for trace in traces:
            trace["showlegend"] = trace.get("showlegend", True) and trace["name"] not in listed
            if trace["showlegend"]:
                listed.add(trace["name"])
        return sketch(traces, self._height + 100, **{"showlegend": len(listed) > 1} | self._layout | layout)


def strip_of(results: Results) -> list[str]:
    return [why for why, numbers in results.unscored.items() if len(numbers)]
