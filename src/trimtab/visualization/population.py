"""Population-based training: who took over whose weights, and the values that the winner went through."""

from collections.abc import Sequence

import numpy as np

from trimtab.history import History
from trimtab.history.lineage import first_step, lineage
from trimtab.visualization import drawing
from trimtab.visualization.axes import axis_of, count_axis, value_axis
from trimtab.visualization.drawing import Grid, Sketch, blank, described, dots, line, sketch
from trimtab.visualization.progress import NO_REPORTS, curves, reports_of
from trimtab.visualization.results import sample
from trimtab.visualization.words import plain


def leader_of(history: History) -> int | None:
    """The best trial or, until one is complete, the best of those that have got farthest."""
    if history.best is not None:
        return history.best
    sign = history.directions[0].sign
    ends = [
        (max(reports.items()), n) for n, reports in history.reports.items() if reports and n not in history.confirms
    ]
    return min(((-step, sign * value, n) for (step, value), n in ends if value == value), default=[None])[-1]


def _own_reports(history: History, number: int, end: float = np.inf) -> np.ndarray:
    """From the step at which it left its parent, up to `end`."""
    reports = reports_of(history, number)
    return reports[(reports[:, 0] >= first_step(history, number) - 1) & (reports[:, 0] < end)]


def lineage_sketch(history: History, number: int | None, limit: int | None = None) -> Sketch:
    """Every trial's own part of its curve, so that a fork branches off its parent."""
    every = np.array([n for n in sorted(history.reports) if n not in history.confirms], dtype=int)
    if number is None or not len(every):
        return blank(NO_REPORTS)
    shown = every[sample(every, limit)] if limit else every
    others = {n: _own_reports(history, n) for n in shown.tolist()}
    family = lineage(history, number)
    ends = [*(first_step(history, child) for child in family[1:]), np.inf]
    own = {n: _own_reports(history, n, end) for n, end in zip(family, ends, strict=True)}
    traces = [
        curves(others, "All trials", drawing.faded(drawing.BLUE, 0.4), bool(limit)),
        curves(own, f"Lineage of trial {number}", drawing.ORANGE, bool(limit), 3),
    ]
    if forks := [n for n in family[1:] if len(own[n])]:
        steps, values = np.array([own[n][0] for n in forks]).T
        marker = {"color": "white", "size": 9, "line": {"color": drawing.INK, "width": 1.5}}
        numbers, hover = np.array(forks), "forked after step %{x}<br>%{text}"
        traces.append(dots("Forks", steps, values, numbers, marker, hover, text=described(history, numbers)))
    xaxis = count_axis("Step", np.nanmax(traces[0]["x"], initial=0))
    return sketch(traces, 440, xaxis=xaxis, yaxis=value_axis("Reported value", traces[0]["y"]))


def schedule_sketch(history: History, number: int | None, names: Sequence[str], limit: int | None = None) -> Sketch:
    """Each parameter by step: along one lineage, and faintly for all the other trials."""
    if number is None or not names:
        return blank(NO_REPORTS)
    family = np.array(lineage(history, number))
    starts = [first_step(history, n) for n in family.tolist()]
    steps = np.array([*starts, max([starts[-1], *history.reports.get(number, ())]) + 1])
    others = np.array([n for n, reports in sorted(history.reports.items()) if reports], dtype=int)
    others = others[sample(others, limit)] if limit else others
    spans = np.array([(first_step(history, n), max(history.reports[n]) + 1, np.nan) for n in others.tolist()]).ravel()
    grid, stages = Grid(len(names), row_height=200), np.append(family, number)
    for name in names:
        axis = axis_of(history, name, np.append(family, others))
        faint = drawing.faded(drawing.BLUE, 0.25)
        rest = line("All trials", spans, axis.positions(others).repeat(3), faint, hoverinfo="skip")
        hover = f"from step %{{x}}<br>{plain(name)} = %{{text}}"
        path = dots(f"Lineage of trial {number}", steps, axis.positions(stages), stages, {"size": 5}, hover)
        look = {"mode": "lines+markers", "line": {"color": drawing.ORANGE, "shape": "hv", "width": 3}}
        grid.add(count_axis("Step", steps[-1]), axis.layout(10), [rest, path | look | {"text": axis.texts(stages)}])
    return grid.sketch()
