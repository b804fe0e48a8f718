"""The dashboard's table of trials, and its page for one trial."""

import math
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from trimtab.dashboard.pages import link_to, live, page, slot, time_text
from trimtab.dashboard.table import Column, columns_of, filtered, note_on, ordered, state_of
from trimtab.dashboard.watching import Follower
from trimtab.history import History
from trimtab.logging import printable
from trimtab.study.formatting import format_value
from trimtab.visualization.answer import heading, ranges_of
from trimtab.visualization.markup import Html, joined, table, tag
from trimtab.visualization.results import objective_labels
from trimtab.visualization.words import cell_text, counted, duration_text, shorten

_ROWS = 50
_MOST_COLUMNS = 60
_LONGEST_VALUE = 2000
_EXAMPLE = "Filter, as in: value < 0.3, state = complete, or words to find"


def trial_table(study: Follower, history: History, sort: str, order: str, wanted: str, page_number: int) -> Html:
    columns = columns_of(history)
    sort = sort if sort in columns else "number"
    chosen: dict[str, Any] = {"sort": sort, "order": order, "filter": wanted}

    def href(**changes: Any) -> str:
        return "?" + urlencode(chosen | changes, errors="backslashreplace")

    try:
        numbers, problem = ordered(columns[sort], filtered(columns, len(history), wanted), order == "desc"), None
    except ValueError as error:
        numbers, problem = [], tag("ul", tag("li", printable(error)), class_="warnings")
    pages = max(math.ceil(len(numbers) / _ROWS), 1)
    page_number = min(max(page_number, 1), pages)
    shown = numbers[(page_number - 1) * _ROWS : page_number * _ROWS]
    keys = list(columns)
    keys = keys if len(keys) <= _MOST_COLUMNS else keys[: _MOST_COLUMNS - 2] + keys[-2:]

    def title(key: str) -> Html:
        arrow = (" ↓" if order == "desc" else " ↑") if key == sort else ""
        to = href(sort=key, order="desc" if key == sort and order != "desc" else "asc")
        return tag("a", shorten(printable(columns[key].title), 30), arrow, href=to)

    cells = [[_cell(study, history, key, columns[key], number) for key in keys] for number in shown]
    steps = {"First": 1, "Previous": page_number - 1, "Next": page_number + 1, "Last": pages}
    pager = [tag("a", name, href=href(page=to)) for name, to in steps.items() if 1 <= to <= pages and to != page_number]
    count = counted(len(history), "trial") if not wanted else f"{len(numbers):,} of {counted(len(history), 'trial')}"
    hidden = f", {len(keys)} of {len(columns)} columns" if len(keys) < len(columns) else ""
    place = tag(
        "p", tag("span", f"{count}{hidden}, page {page_number:,} of {pages:,}", class_="quiet"), pager, class_="pager"
    )
    form = tag(
        "form",
        tag("input", type="search", name="filter", value=wanted, placeholder=_EXAMPLE, aria_label="Filter"),
        [tag("input", type="hidden", name=name, value=chosen[name]) for name in ("sort", "order")],
        tag("button", "Filter"),
        class_="filter",
    )
    rows = live("rows", problem or place, table(list(map(title, keys)), cells, class_="wide"))
    return page(study.name, [live("heading", heading(study.name, history)), form, rows], study, "Trials")


def _cell(study: Follower, history: History, key: str, column: Column, number: int) -> Any:
    (cell,) = column.cells([number])
    if key == "number":
        return joined(
            link_to(study, number), tag("span", " ★", class_="star", title="Best") if number == history.best else None
        )
    if key == "state":
        return tag("span", cell, class_=cell)
    return None if cell is None else shorten(printable(column.text(cell)), 60 if key == "note" else 30)


def trial_page(study: Follower, history: History, number: int) -> Html:
    def section(title: str, entries: Mapping[str, Any]) -> Html | None:
        rows = [(printable(name), shorten(format_value(value), _LONGEST_VALUE)) for name, value in entries.items()]
        return joined(tag("h2", title), table([], rows, class_="wraps")) if rows else None

    start, end, state = history.start_times[number], history.end_times[number], state_of(history, number)
    facts: list[tuple[str, Any]] = [("State", tag("span", state, class_=state))]
    values = zip(objective_labels(history), history.values[number] or (), strict=False)
    facts += [(printable(label), tag("b", repr(value))) for label, value in values]
    facts += [("Started", time_text(start)), ("Ended", time_text(end))]
    facts += [("Duration", start and end and duration_text(end - start))]
    reason, traceback = history.failures.get(number, (None, None))
    facts += [("Note", "the best trial" if number == history.best else None if reason else note_on(history, number))]
    ranges = ranges_of(history, number)
    point = history.point(number) or history.queued.get(number, {})
    settings = [
        (
            printable(name),
            tag("b", cell_text(cell) if isinstance(cell, str) else repr(cell)),
            ranges.get(name),
        )
        for name, cell in point.items()
    ]
    failure = "\n".join(map(printable, (traceback or "").expandtabs().splitlines()))
    neighbours = {"Previous": number - 1, "Next": number + 1}
    base = f"/studies/{study.id}/trials"
    pager = [tag("a", name, href=f"{base}/{to}") for name, to in neighbours.items() if 0 <= to < len(history)]
    details = live(
        "trial",
        tag("h1", f"Trial {number}"),
        tag("p", tag("span", printable(study.name), class_="quiet"), pager, class_="pager"),
        table([], [fact for fact in facts if fact[1]], class_="wraps"),
        [tag("h2", "Failure"), tag("p", printable(reason), class_="failed")] if reason else None,
        tag("pre", failure) if failure else None,
        [tag("h2", "Parameters"), table([], settings, class_="wraps")] if settings else None,
        section("Metrics", history.metrics.get(number, {})),
        section("Constraints (met at 0 or below)", history.constraints.get(number, {})),
        section("Attributes", history.trial_attrs.get(number, {})),
    )
    curve = slot("curve", "Intermediate values", f"{base}/{number}/curve", quick=True)
    return page(f"Trial {number} of {study.name}", [details, curve if history.reports.get(number) else None], study)
