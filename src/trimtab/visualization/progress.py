"""How a search went: its results trial by trial, their spread, its learning curves and its use of time."""

import itertools
import time
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

from trimtab.history import History, TrialState
from trimtab.study.formatting import STATE_WORDS
from trimtab.visualization import drawing
from trimtab.visualization.axes import count_axis, value_axis
from trimtab.visualization.drawing import Grid, Sketch, Trace, blank, colour_of, described, dots, line, sketch
from trimtab.visualization.results import Results, evenly, sample
from trimtab.visualization.words import duration_text, plain

Named = tuple[str, Results]

_STATE_COLOURS = {
    TrialState.PRUNED: drawing.GREY,
    TrialState.COMPLETE: drawing.BLUE,
    TrialState.FAIL: drawing.RED,
    TrialState.RUNNING: drawing.GREEN,
    TrialState.WAITING: "#7e57c2",
}
NO_REPORTS = "No trial has reported an intermediate value"
_MOST_RULES = 50
_MOST_STEPS = 100
_MOST_ROUNDS = 6


def history_sketch(results: Results, limit: int | None = None) -> Sketch:
    if not len(results.every_number):
        return blank(drawing.NO_RESULTS)
    shown = results.thinned(limit) if limit else results
    traces = _trial_dots(shown, "Trials", drawing.BLUE)
    if results.directed:
        traces.append(_best_line(results, "Best so far", drawing.ORANGE, limit))
    strip = [dots(why, n, None, n, drawing.UNSCORED[why], why) for why, n in shown.unscored.items() if len(n)]
    grid = Grid(1, drawing.strip_of(shown))
    grid.add(count_axis("Trial", len(results.history)), value_axis(results.label, shown.values), traces, strip)
    starts = _round_starts(results)[1:]
    rule = {"type": "line", "yref": "y domain", "y0": 0, "y1": 1, "line": {"color": drawing.GREY, "dash": "dot"}}
    shapes = [rule | {"x0": first - 0.5, "x1": first - 0.5} for first in evenly(np.array(starts), _MOST_RULES)]
    tag = {"yref": "y domain", "y": 1, "xanchor": "left", "showarrow": False, "font": {"size": 10}}
    tags = [tag | {"x": first - 0.5, "text": f"round {index}"} for index, first in enumerate(starts, 2)]
    return grid.sketch(shapes=shapes, annotations=tags if len(tags) < _MOST_ROUNDS else [])


def histories_sketch(studies: Sequence[Named], limit: int | None = None) -> Sketch:
    """Each study in a colour of its own."""
    traces, values = [], []
    for index, (name, results) in enumerate(studies):
        shown, colour = results.thinned(limit) if limit else results, colour_of(index)
        best, own = results.directed, {"name": plain(name), "legendgroup": str(index)}
        for trace in _trial_dots(shown, "", colour):
            traces.append(trace | own | {"showlegend": not best and not trace["name"], "opacity": 0.35 if best else 1})
        if best:
            traces.append(_best_line(results, "", colour, limit) | own)
        values.append(shown.values)
    if not any(map(len, values)):
        return blank(drawing.NO_RESULTS)
    longest = max(len(results.history) for _, results in studies)
    yaxis = value_axis(studies[0][1].label, np.concatenate(values))
    return sketch(traces, 440, xaxis=count_axis("Trial", longest), yaxis=yaxis, showlegend=True)


def mean_history_sketch(studies: Sequence[Results]) -> Sketch:
    """The mean and standard deviation over studies, at each trial number."""
    if not any(map(len, studies)):
        return blank(drawing.NO_RESULTS)
    numbers = np.unique(np.concatenate([results.numbers[results.feasible] for results in studies]))
    values = np.full((len(studies), len(numbers)), np.nan)
    for row, results in zip(values, studies, strict=True):
        row[np.searchsorted(numbers, results.numbers[results.feasible])] = results.values[results.feasible]
    series = [("Trials", values, drawing.BLUE)]
    if studies[0].directed:
        series.append(("Best so far", np.array([results.best_by(numbers) for results in studies]), drawing.ORANGE))
    traces = []
    for name, table, colour in series:
        bars = {"array": np.nanstd(table, axis=0), "thickness": 1, "width": 0, "color": drawing.faded(colour, 0.5)}
        mode = "markers" if table is values else "lines"
        traces.append(line(name, numbers, np.nanmean(table, axis=0), colour, mode=mode, error_y=bars))
    yaxis = value_axis(studies[0].label, values.ravel())
    return sketch(traces, 440, xaxis=count_axis("Trial", numbers.max(initial=0)), yaxis=yaxis)


def _trial_dots(results: Results, name: str, colour: str) -> list[Trace]:
    hover = plain(results.label) + " = %{y:.6~g}<br>%{text}"
    kinds = [(name, results.feasible, {"color": colour}), ("Infeasible", ~results.feasible, drawing.INFEASIBLE)]
    parts = [(kind, results.only(among), marker) for kind, among, marker in kinds if among.any()]
    return [
        dots(kind, p.numbers, p.values, p.numbers, marker, hover, text=described(p.history, p.numbers))
        for kind, p, marker in parts
    ]


def _best_line(results: Results, name: str, colour: str, limit: int | None) -> Trace:
    numbers = results.numbers[results.records()]
    if len(numbers):
        numbers = np.unique(np.append(evenly(numbers, limit), results.every_number.max()))
    return line(name, numbers, results.best_by(numbers), colour, "hv", hoverinfo="skip")


def _round_starts(results: Results) -> list[int]:
    """The first trial of each round that has got as far as a result."""
    last = results.every_number.max(initial=0)
    return sorted({0, *(each.first_number for each in results.history.rounds if each.first_number <= last)})


def by_round(name: str, results: Results) -> list[Named]:
    """Where there are too many rounds to tell apart, neighbours are joined."""
    edges = [*_round_starts(results), results.every_number.max(initial=0) + 1]
    if len(edges) == 2:
        return [(name, results)]
    groups = []
    for first, end in itertools.pairwise(evenly(np.arange(len(edges)), _MOST_ROUNDS + 1).tolist()):
        rounds = f"Round {end}" if end == first + 1 else f"Rounds {first + 1} to {end}"
        among = (edges[first] <= results.numbers) & (results.numbers < edges[end])
        groups.append((f"{rounds} (trials {edges[first]} to {edges[end] - 1})", results.only(among)))
    return groups


def edf_sketch(groups: Sequence[Named], limit: int | None = None) -> Sketch:
    traces, values = [], []
    for index, (name, results) in enumerate(groups):
        distinct, counts = np.unique(results.values[results.feasible], return_counts=True)
        if len(distinct):
            shown = evenly(np.arange(len(distinct)), limit)
            x, y = np.append(distinct[0], distinct[shown]), np.append(0, (counts.cumsum() / counts.sum())[shown])
            hover = "%{y:.0%} of trials gave %{x:.6~g} or less"
            traces.append(line(plain(name), x, y, colour_of(index), "hv", hovertemplate=hover, legendgroup=str(index)))
            values.append(x)
    if not traces:
        return blank(drawing.NO_RESULTS)
    yaxis = {"title": {"text": "Share of trials at or below"}, "tickformat": ".0%", "range": [0, 1.02]}
    return sketch(traces, xaxis=value_axis(groups[0][1].label, np.concatenate(values)), yaxis=yaxis)


def curves_sketch(history: History, limit: int | None = None, numbers: Sequence[int] | None = None) -> Sketch:
    """The reports of those trials, or of all."""
    if numbers is None:
        numbers = [number for number in sorted(history.reports) if number not in history.confirms]
    reporting = np.array([number for number in numbers if history.reports.get(number)], dtype=int)
    if not len(reporting):
        return blank(NO_REPORTS)
    if limit:
        reporting = reporting[sample(reporting, limit, np.flatnonzero(reporting == history.best))]
    reports = {number: reports_of(history, number) for number in reporting.tolist()}
    traces = []
    for state, colour in _STATE_COLOURS.items():
        if among := {n: own for n, own in reports.items() if history.states[n] is state and n != history.best}:
            colour = drawing.faded(colour, 0.55 if len(reports) > 10 else 1)
            traces.append(curves(among, STATE_WORDS[state].capitalize(), colour, bool(limit)))
    for state, word in ((TrialState.PRUNED, "pruned"), (TrialState.FAIL, "failed")):
        if stopped := [n for n in reports if history.states[n] is state]:
            steps, values = np.array([reports[n][-1] for n in stopped]).T
            hover = f"{word} after step %{{x}}"
            ends = dots(word.capitalize(), steps, values, np.array(stopped), drawing.UNSCORED[word], hover)
            traces.append(ends | {"showlegend": False})
    if (best := history.best) is not None and best in reports:
        traces.append(curves({best: reports[best]}, f"Best (trial {best})", drawing.ORANGE, bool(limit), 3))
    xaxis = count_axis("Step", max(np.nanmax(trace["x"]) for trace in traces))
    yaxis = value_axis("Reported value", np.concatenate([trace["y"] for trace in traces]))
    return sketch(traces, xaxis=xaxis, yaxis=yaxis, showlegend=True)


def reports_of(history: History, number: int) -> np.ndarray:
    """Rows of a step and its value."""
    return np.array(sorted(history.reports.get(number, {}).items()), dtype=float).reshape(-1, 2)


def curves(reports: Mapping[int, np.ndarray], name: str, colour: str, thin: bool, width: float = 1) -> Trace:
    """Many trials' curves as one trace with gaps, as a browser is slow with thousands of traces."""
    gap = np.full((1, 3), np.nan)
    rows = [gap]
    for number, own in reports.items():
        own = evenly(own, _MOST_STEPS if thin else None)
        rows += [np.column_stack([own, np.full(len(own), number)]), gap]
    steps, values, owners = np.concatenate(rows).T
    values = np.where(np.isfinite(values), values, np.nan)
    trace = dots(name, steps, values, owners, {"size": 4, "color": colour}, "step %{x}: %{y:.6~g}")
    # Markers are slow to draw, but are all that shows of a trial with one report.
    mode = "lines+markers" if any(len(own) == 1 for own in reports.values()) else "lines"
    return trace | {"mode": mode, "line": {"color": colour, "width": width}} | ({"type": "scatter"} if thin else {})


def timeline_sketch(history: History, recent: int | None = None) -> Sketch:
    started = [number for number, start in enumerate(history.start_times) if start is not None][-(recent or 0) :]
    if not started:
        return blank("No trial has started yet")
    now, traces = time.time(), []
    for state, colour in _STATE_COLOURS.items():
        if numbers := [number for number in started if history.states[number] is state]:
            starts = np.array([history.start_times[number] for number in numbers], dtype=float)
            ends = np.array([history.end_times[number] for number in numbers], dtype=float)
            # When a paused trial last ran is not known, so its bar only marks its start.
            seconds = np.maximum(np.where(np.isnan(ends), now if state is TrialState.RUNNING else 0, ends) - starts, 0)
            word = "paused" if state is TrialState.WAITING else STATE_WORDS[state]
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "name": word.capitalize(),
                    "base": [datetime.fromtimestamp(start).isoformat() for start in starts.tolist()],
                    "x": seconds * 1000,
                    "y": numbers,
                    "width": 0.8,
                    "customdata": numbers,
                    "hovertext": [duration_text(each) for each in seconds.tolist()],
                    "hovertemplate": f"<b>Trial %{{y}}</b><br>{word}, %{{hovertext}}<extra></extra>",
                    "marker": {"color": colour, "line": {"color": colour, "width": 1}},  # or a short trial would vanish
                }
            )
    xaxis = {"type": "date", "title": {"text": "Local time"}}
    return sketch(traces, xaxis=xaxis, yaxis=count_axis("Trial", len(started)), barmode="overlay", showlegend=True)
