"""The dashboard's pages. The browser replaces each live part when it changes, and fetches each panel by itself."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from trimtab.dashboard.watching import Follower
from trimtab.exceptions import TrimtabError
from trimtab.history import History
from trimtab.logging import printable
from trimtab.study.formatting import format_values
from trimtab.study.summary import counts_text, goal_text
from trimtab.visualization.answer import answer_html, heading, settings
from trimtab.visualization.markup import Html, document, joined, table, tag
from trimtab.visualization.panels import View
from trimtab.visualization.results import parameter_names
from trimtab.visualization.words import counted, shorten

_SECONDS_FOR_A_LIST = 1.0
_MOST_PARAMETERS = 60


def page(title: str, parts: Iterable[Any], study: Follower | None = None, tab: str = "") -> Html:
    links = {"Studies": "/"}
    if study:
        links |= {"Overview": f"/studies/{study.id}", "Trials": f"/studies/{study.id}/trials"}
    tabs = [tag("a", name, href=to, aria_current="page" if name == tab else None) for name, to in links.items()]
    bar = tag("nav", tag("b", "trimtab"), tabs, tag("span", id="status", role="status"))
    head = [tag("link", rel="stylesheet", href=href) for href in ("/assets/page.css", "/static/dashboard.css")]
    head += [tag("script", src=src, defer="") for src in ("/assets/draw.js", "/static/live.js")]
    return document(printable(title), head, [bar, tag("main", parts, data_trials=links.get("Trials"))])


def live(key: str, *children: Any) -> Html:
    return tag("div", children, id=key, data_live="")


def slot(key: str, title: str, source: str, quick: bool = False, plot: bool = True) -> Html:
    """The place of a panel."""
    body = [
        tag("h2", title),
        tag("div", "Loading…", class_="content quiet"),
        tag("div", class_="chart") if plot else None,
    ]
    return tag("section", body, id=key, data_source=source, data_quick="" if quick else None)


def link_to(study: Follower, number: int) -> Html:
    return tag("a", number, href=f"/studies/{study.id}/trials/{number}")


def study_link(study: Follower) -> Html:
    return tag("a", shorten(printable(study.name), 44), href=f"/studies/{study.id}")


def problem_page(message: str) -> Html:
    return page("Problem", [tag("p", message, class_="empty", id="problem")])


def _best_text(study: Follower, history: History) -> Html:
    if history.best is not None:
        return joined(tag("b", format_values(history.values[history.best])), ", trial ", link_to(study, history.best))
    return joined(counted(len(history.front), "trade-off") if history.leaders else "none yet")


def study_list(storage: str, studies: Sequence[Follower]) -> Html:
    """Studies that there is no time to read yet are read for a later request."""
    rows, deadline = [], time.monotonic() + _SECONDS_FOR_A_LIST
    for study in reversed(studies):
        box = tag("input", type="checkbox", name="study", value=study.id, aria_label=f"Compare {study.name}")
        facts: list[Any] = ["", tag("span", "Reading…", class_="quiet"), "", ""]
        try:
            if study.journal.position or time.monotonic() < deadline:
                with study.view() as view:
                    history = view.history
                    latest = max(filter(None, [*history.start_times[-100:], *history.end_times[-100:]]), default=None)
                    goal = shorten(printable(goal_text(history)), 30)
                    facts = [goal, counts_text(history), _best_text(study, history), time_text(latest)]
        except TrimtabError as error:
            facts[1] = tag("div", printable(error), class_="failed")
        rows.append([box, study_link(study), *facts])
    listed = table(["", "Study", "Goal", "Trials", "Best", "Last active"], rows, class_="wide")
    content = [listed, tag("button", "Compare the ticked studies") if len(rows) > 1 else None]
    form = tag(
        "form", live("studies", content if rows else tag("p", "No study yet.", class_="empty")), action="/compare"
    )
    return page("Studies", [tag("h1", "Studies"), tag("p", printable(storage), class_="quiet"), form], tab="Studies")


def time_text(seconds: float | None) -> str:
    return "" if seconds is None else time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def overview(study: Follower, view: View) -> Html:
    history, base = view.history, f"/studies/{study.id}/panels"
    slots = [slot(key, panel.title, f"{base}/{key}", panel.quick) for key, panel in view.panels().items()]
    if view.is_advised:
        slots.insert(1, slot("advice", "Advice", f"{base}/advice", plot=False))
    answer = live("answer", heading(study.name, history), answer_html(history, lambda number: link_to(study, number)))
    return page(study.name, [answer, slots], study, "Overview")


def overview_to_come(study: Follower) -> Html:
    """The browser asks for the rest at once, and loads Plotly while a long log is read."""
    waiting = tag("p", "Reading the trials…", class_="empty", id="reading")
    return page(study.name, [live("answer", tag("h1", printable(study.name)), waiting)], study, "Overview")


def comparison(studies: Sequence[Follower], objective: int) -> Html:
    """A column for each study."""
    facts: dict[str, dict[int, Any]] = {"Goal": {}, "Trials": {}, "Best": {}}
    best_settings: dict[str, dict[int, Any]] = {}
    objectives = []
    for study in studies:
        with study.view() as view:
            history = view.history
            facts["Goal"][study.id], facts["Trials"][study.id] = printable(goal_text(history)), counts_text(history)
            facts["Best"][study.id] = _best_text(study, history)
            objectives.append(len(history.directions))
            if history.best is not None:
                names = parameter_names(history)[:_MOST_PARAMETERS]
                for name, text in zip(names, settings(history, history.best, names), strict=True):
                    best_settings.setdefault(name, {})[study.id] = text

    def rows(cells: Mapping[str, Mapping[int, Any]]) -> list[list[Any]]:
        return [[printable(name), *(own.get(study.id) for study in studies)] for name, own in cells.items()]

    def query(index: int) -> str:
        return urlencode({"study": [study.id for study in studies], "objective": index}, doseq=True)

    listed = table(["", *map(study_link, studies)], rows(facts) + rows(best_settings), class_="wraps")
    differ = len(set(facts["Goal"].values())) > 1
    warning = tag("ul", tag("li", "These studies have different goals."), class_="warnings") if differ else None
    choices = [
        joined(" ", tag("b", i) if i == objective else tag("a", i, href=f"/compare?{query(i)}"))
        for i in range(max(objectives))
    ]
    parts = [
        tag("h1", "Studies compared"),
        live("compared", listed, warning),
        tag("p", "Plot objective", choices) if len(choices) > 1 else None,
        slot("history", "Optimisation history", f"/compare/history?{query(objective)}", quick=True),
        slot("edf", "Distribution of results", f"/compare/edf?{query(objective)}"),
    ]
    return page("Studies compared", parts)
