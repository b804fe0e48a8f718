"""Trade-offs between several objectives."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trimtab.history import Ending, History
from trimtab.numerics.pareto import hypervolume
from trimtab.visualization import drawing
from trimtab.visualization.axes import count_axis, value_axis
from trimtab.visualization.drawing import Grid, Sketch, blank, described, dots, line, sketch
from trimtab.visualization.results import ended_as, objective_labels, sample
from trimtab.visualization.words import plain

_BATCH = 256
_MOST_PAIRS = 15


@dataclass(frozen=True)
class TradeOffs:
    """The complete trials, with a column of `values` for each label."""

    history: History
    labels: Sequence[str]
    numbers: np.ndarray
    values: np.ndarray
    feasible: np.ndarray
    on_front: np.ndarray


def trade_offs_of(history: History) -> TradeOffs:
    numbers = ended_as(history, Ending.COMPLETE)
    values = np.array([history.values[n] for n in numbers.tolist()], float).reshape(-1, len(history.directions))
    feasible = history.violations(numbers.tolist()) <= 0
    return TradeOffs(history, objective_labels(history), numbers, values, feasible, np.isin(numbers, history.front))


def front_sketch(found: TradeOffs, dominated: bool = True, limit: int | None = None, solid: bool = False) -> Sketch:
    """A panel for each pair of objectives or, if `solid`, three objectives in one space."""
    if not len(found.numbers):
        return blank(drawing.NO_RESULTS)
    kinds: list[tuple[str, np.ndarray, dict[str, Any]]] = [
        ("Infeasible", ~found.feasible & dominated, drawing.INFEASIBLE),
        ("Dominated", found.feasible & ~found.on_front & dominated, {"color": drawing.BLUE, "opacity": 0.5}),
        (
            "Best trade-offs",
            found.on_front,
            {"color": drawing.ORANGE, "size": 9, "line": {"color": "white", "width": 1}},
        ),
    ]
    groups = []
    for name, among, marker in kinds:
        rows = np.flatnonzero(among & np.isfinite(found.values).all(axis=1))
        rows = rows[sample(found.numbers[rows], limit)] if limit else rows
        groups.append((name, found.numbers[rows], found.values[rows], marker))
    shown = np.concatenate([values for _, _, values, _ in groups])
    axes = [value_axis(label, column) for label, column in zip(found.labels, shown.T, strict=True)]

    def traces(*columns: int) -> list[drawing.Trace]:
        named = list(zip("xyz", columns, strict=False))
        hover = "".join(f"{plain(found.labels[c])} = %{{{letter}:.6~g}}<br>" for letter, c in named) + "%{text}"
        return [
            dots(name, None, None, numbers, marker, hover, text=described(found.history, numbers))
            | {letter: values[:, column] for letter, column in named}
            for name, numbers, values, marker in groups
            if len(numbers)
        ]

    if solid and len(axes) == 3:
        points = [trace | {"type": "scatter3d", "marker": trace["marker"] | {"size": 4}} for trace in traces(0, 1, 2)]
        scene = {
            "xaxis": axes[0],
            "yaxis": axes[1],
            "zaxis": axes[2],
            "camera": {"eye": {"x": 1.6, "y": 1.6, "z": 0.9}},
        }
        return sketch(points, 600, scene=scene, showlegend=True)
    pairs = list(itertools.combinations(range(len(axes)), 2))
    pairs = pairs if len(pairs) <= _MOST_PAIRS else [(0, other) for other in range(1, len(axes))]
    grid = Grid(len(pairs), row_height=270)
    for first, second in pairs:
        grid.add(axes[first], axes[second], traces(first, second))
    return grid.sketch(showlegend=True)


def hypervolumes(losses: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The hypervolume of the rows up to each. A row adds its own box, less what the front so far covers of it."""
    gains, front = np.zeros(len(losses)), np.empty((0, len(reference)))
    for start in range(0, len(losses), _BATCH):
        batch = losses[start : start + _BATCH]
        hopeful = (batch < reference).all(axis=1) & ~(front[:, None] <= batch).all(axis=2).any(axis=0)
        for index in start + np.flatnonzero(hopeful):
            row = losses[index]
            if not (front <= row).all(axis=1).any():
                gains[index] = max(np.prod(reference - row) - hypervolume(np.maximum(front, row), reference), 0)
                front = np.vstack([front[(front < row).any(axis=1)], row])
    return gains.cumsum()


def hypervolume_sketch(found: TradeOffs, reference: np.ndarray) -> Sketch:
    if not len(found.numbers):
        return blank(drawing.NO_RESULTS)
    signs = found.history.signs
    with np.errstate(over="ignore", invalid="ignore"):
        volumes = hypervolumes(np.where(found.feasible[:, None], found.values * signs, np.inf), reference * signs)
    if not np.isfinite(volumes[-1]):
        return blank("The hypervolume is too large for a float")
    corners = np.diff(volumes, prepend=np.nan) != 0
    corners[-1] = True
    hover = "%{y:.6~g} after trial %{x}<extra></extra>"
    trace = line("Hypervolume", found.numbers[corners], volumes[corners], drawing.BLUE, "hv", hovertemplate=hover)
    return sketch([trace], xaxis=count_axis("Trial", found.numbers[-1]), yaxis={"title": {"text": "Hypervolume"}})
