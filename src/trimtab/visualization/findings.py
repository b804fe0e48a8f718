"""What the analysis of a study found: how much each parameter matters, and which values to give up or add."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trimtab.analysis.advice import Advice, Finding
from trimtab.analysis.importances import importances_for
from trimtab.space import Categorical, Distribution
from trimtab.space.distributions import as_floats
from trimtab.visualization import drawing
from trimtab.visualization.axes import Axis
from trimtab.visualization.drawing import Sketch, blank, colour_of, sketch
from trimtab.visualization.results import Results
from trimtab.visualization.slices import NO_PARAMETERS, add_slice, axes_of, slice_grid, trial_scale
from trimtab.visualization.words import distinct_texts, plain

TOO_FEW = "Importances need at least 2 complete trials"
_MOST_BARS = 30
_SHADES = {"Give up": drawing.faded(drawing.RED, 0.12), "Add": drawing.faded(drawing.GREEN, 0.18)}


def shares_of(results: Results) -> dict[str, float]:
    """Empty while there are too few results."""
    return importances_for(results.history, results.numbers.tolist(), results.losses) if len(results) > 1 else {}


def by_importance(names: Sequence[str], shares: Mapping[str, float]) -> list[str]:
    return sorted(names, key=lambda name: -shares.get(name, 0))


def importances_sketch(shares: Sequence[tuple[str, Mapping[str, float]]]) -> Sketch:
    """`shares` has a label and the importances for each objective."""
    every = dict.fromkeys(name for _, own in shares for name in own)
    names = sorted(every, key=lambda name: -sum(own.get(name, 0) for _, own in shares))[:_MOST_BARS]
    if not names:
        return blank(NO_PARAMETERS)
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": plain(label),
            "x": [own.get(name, 0) for name in names],
            "y": [plain(name, 10_000) for name in names],
            "text": [f"{own.get(name, 0):.0%}" if own.get(name, 0) >= 0.005 else "under 1%" for name in names],
            "textposition": "outside",
            "cliponaxis": False,
            "marker": {"color": colour_of(index)},
            "hovertemplate": "%{x:.1%}",
        }
        for index, (label, own) in enumerate(shares)
    ]
    ticks = {"tickvals": list(range(len(names))), "ticktext": [plain(name, 36) for name in names]}
    rest = f" (the first {len(names)} of {len(every)} parameters)" if len(every) > len(names) else ""
    return sketch(
        bars,
        110 + len(names) * (12 + 16 * len(shares)),
        xaxis={"title": {"text": f"Importance{rest}"}, "tickformat": ".0%", "rangemode": "tozero"},
        yaxis={"type": "category", "autorange": "reversed", "ticks": "outside", "tickcolor": "white"} | ticks,
    )


def advice_sketch(results: Results, names: Sequence[str], advice: Advice) -> Sketch:
    """Slices, shaded where the advice gives values up or adds them."""
    axes = axes_of(results, names)
    if not axes:
        return blank(NO_PARAMETERS)
    findings = {finding.name: finding for finding in advice.findings} if advice.enough_trials else {}
    grid = slice_grid(results, axes)
    shapes: list[dict[str, Any]] = []
    for axis in axes:
        finding = findings.get(axis.name)
        if finding is None or finding.action in ("keep", "unknown"):
            add_slice(grid, results, axis)
            continue
        spans = _changes(axis, finding.current, finding.proposed)
        if spans and not axis.choices:
            ends = [axis.low, axis.high, *(end for _, *span in spans for end in span)]
            axis = dataclasses.replace(axis, low=min(ends), high=max(ends))
        x, y = add_slice(grid, results, axis, f"<b>{_remark(finding)}</b>")
        place = {"type": "rect", "xref": x, "yref": f"{y} domain", "y0": 0, "y1": 1, "layer": "below"}
        for kind, low, high in spans:
            look = {"fillcolor": _SHADES[kind], "line": {"width": 0}, "name": kind, "legendgroup": kind}
            is_first = all(shape["name"] != kind for shape in shapes)
            shapes.append(place | look | {"x0": low, "x1": high, "showlegend": is_first})
    return grid.sketch(coloraxis=trial_scale(), shapes=shapes, showlegend=True)


def _ends(distribution: Distribution) -> list[float]:
    return as_floats([distribution.at(0.0), distribution.at(1.0)]).tolist()


def _changes(axis: Axis, current: Distribution | None, proposed: Distribution | None) -> list[tuple[str, Any, Any]]:
    if current is None or proposed is None:
        return []
    if axis.choices:
        dropped = [i for i, cell in enumerate(axis.choices) if current.holds(cell) and not proposed.holds(cell)]
        return [("Give up", index - 0.5, index + 0.5) for index in dropped]
    (low, high), (new_low, new_high) = _ends(current), _ends(proposed)
    if half := min(getattr(current, "step", None) or 0, getattr(proposed, "step", None) or 0) / 2:
        low, high, new_low, new_high = low - half, high + half, new_low - half, new_high + half  # between grid values
    spans = [("Give up", low, min(new_low, high)), ("Give up", max(new_high, low), high)]
    spans += [("Add", new_low, min(low, new_high)), ("Add", max(high, new_low), new_high)]
    return [(kind, start, end) for kind, start, end in spans if start < end and not (axis.log and start <= 0)]


def _remark(finding: Finding) -> str:
    action, proposed = finding.action, finding.proposed
    if finding.needs_limits:
        return "to widen, give limits=({}, {})".format(*distinct_texts(finding.needs_limits))
    if action == "no effect":
        return "no detectable effect"
    if action == "refine":
        return "use a finer step"
    if proposed is None or isinstance(proposed, Categorical) or np.isnan(_ends(proposed)).any():
        return "drop the shaded choices" if action == "drop" else plain(action)
    return "{}: {} to {}".format(plain(action), *distinct_texts(_ends(proposed)))
