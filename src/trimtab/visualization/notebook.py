"""A study as the last line of a notebook cell. It needs no scripts, so it also shows in saved notebooks."""

import numpy as np

from trimtab.study import Study
from trimtab.visualization import drawing
from trimtab.visualization.answer import answer_html, heading
from trimtab.visualization.axes import spans_magnitudes
from trimtab.visualization.markup import Html, asset, tag
from trimtab.visualization.results import Results, results_of

_WIDTH, _HEIGHT, _EDGE = 640, 110, 6
_POINTS = 200


def study_html(study: Study) -> str:
    """The answer, and a small picture of the search. It fits no model, so it is quick."""
    with study._journal.reading() as history:
        picture = _picture(results_of(history).thinned(_POINTS)) if len(history.directions) == 1 else None
        parts = [tag("style", asset("page.css")), heading(study.study_name, history), answer_html(history), picture]
    return tag("div", parts, class_="trimtab tex2jax_ignore mathjax_ignore")  # a $ in a name starts no formula


def _picture(results: Results) -> Html | None:
    """Values by trial, and the best so far."""
    results = results.only(results.feasible)
    if len(results) < 2:
        return None
    is_log = spans_magnitudes(results.values)
    heights = np.log(results.values) if is_log else results.values / 2  # the full spread may overflow
    x = np.interp(results.numbers, results.numbers[[0, -1]], [_EDGE, _WIDTH - _EDGE]).round(1)
    y = (_HEIGHT - _EDGE - (heights - heights.min()) / (np.ptp(heights) or 1) * (_HEIGHT - 2 * _EDGE)).round(1)
    records = results.records()
    path = f"M{x[0]} {y[0]}" + "".join(f"H{x[index]}V{y[index]}" for index in records) + f"H{x[-1]}"
    dots = [tag("circle", cx=cx, cy=cy, r=2.5, fill=drawing.BLUE, opacity=0.6) for cx, cy in zip(x, y, strict=True)]
    best = tag("path", d=path, fill="none", stroke=drawing.ORANGE, stroke_width=2)
    caption = f"Each trial's value{' on a log scale' if is_log else ''}, and the best so far"
    svg = tag(
        "svg",
        best,
        dots,
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        width=_WIDTH,
        class_="picture",
        role="img",
        aria_label=caption,
    )
    return tag("div", svg, tag("p", caption, class_="quiet"))
