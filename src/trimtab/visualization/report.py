"""A study as one HTML file that works offline."""

import os
from datetime import datetime
from pathlib import Path

from trimtab.study import Study
from trimtab.study.finding import is_kept_at
from trimtab.visualization.answer import advice_html, answer_html, heading
from trimtab.visualization.markup import Html, asset, document, sketch_json, tag
from trimtab.visualization.panels import View

# Plotly's WebGL plots compile functions. Nothing may be fetched.
_POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"


def save_report(study: Study, path: str | os.PathLike[str]) -> Path:
    """Write the study's answer and its plots to one HTML file, and give its path."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {target}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise IsADirectoryError(f"{target} is a folder. A report is a file, such as {target / 'report.html'}")
    if is_kept_at(study._journal.storage, target):
        raise ValueError(f"{target} holds the study itself. Choose another path for the report")
    target.write_text(report_html(study), encoding="utf-8")
    return target


def report_html(study: Study) -> Html:
    with study._journal.reading() as history:
        view = View(history, study._desk.objects)
        parts = [tag("header", heading(study.study_name, history)), tag("section", answer_html(history))]
        if view.is_advised:
            parts.append(tag("section", tag("h2", "Advice"), advice_html(view.advice)))
        panels = view.panels()
        for key, panel in panels.items():
            made, note = panel.draw()
            plot = tag("div", class_="chart", style=f"min-height: {made['layout']['height']}px")
            data = tag("script", sketch_json(made), type="application/json")
            parts.append(tag("section", tag("h2", panel.title), tag("p", note, class_="quiet"), plot, data, id=key))
    parts.append(tag("footer", f"Made by trimtab on {datetime.now():%Y-%m-%d at %H:%M}", class_="quiet"))
    head = [tag("meta", http_equiv="Content-Security-Policy", content=_POLICY), tag("style", asset("page.css"))]
    scripts = [tag("script", asset(name)) for name in ("plotly.js", "draw.js")] if panels else []
    return document(study.study_name, head, [tag("main", parts), scripts])
