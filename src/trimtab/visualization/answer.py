"""What a study found, as HTML: the opening of the report, of the dashboard's overview and of a notebook's display."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from trimtab.analysis.advice import Advice
from trimtab.analysis.confirmation import confirmation
from trimtab.history import Ending, History
from trimtab.history.lineage import origin_of
from trimtab.history.records import record_of
from trimtab.logging import printable
from trimtab.study.formatting import format_value, format_values
from trimtab.study.summary import cautions, counts_text, goal_text, why_no_best
from trimtab.visualization.markup import Html, joined, table, tag
from trimtab.visualization.results import chosen_names, evenly, objective_labels
from trimtab.visualization.words import cell_text, duration_text, shorten

Link = Callable[[int], Any]
"""Shows a trial's number."""

_FRONT_SHOWN = 10
_COLUMNS_SHOWN = 12
_LONGEST = 400
_UNBROKEN = 26


def heading(name: str, history: History) -> Html:
    return joined(
        tag("h1", printable(name)),
        tag("p", printable(f"{goal_text(history)} · {counts_text(history)}"), class_="quiet"),
    )


def answer_html(history: History, link: Link = str) -> Html:
    if not history.leaders:
        found = tag("p", why_no_best(history), class_="empty")
    else:
        found = _front(history, link) if history.best is None else _best(history, history.best, link)
    warnings = [tag("li", shorten(printable(line), _LONGEST)) for line in cautions(history)]
    confirmed = _confirmed(history, link) if history.confirms else None
    return joined(found, tag("ul", warnings, class_="warnings") if warnings else None, confirmed)


def advice_html(advice: Advice) -> Html:
    remarks = [tag("p", remark, class_="quiet") for remark in advice.remarks()]
    if not advice.enough_trials:
        return joined(remarks)
    header, *rows = advice.rows()
    code = tag("details", tag("summary", "The next space, as code"), tag("pre", advice.code))
    cells = [[tag("span", cell, class_="whole") if len(cell) <= _UNBROKEN else cell for cell in row] for row in rows]
    return joined(table(header, cells, class_="wraps"), remarks, code)


def _card(label: str, figure: Any, *detail: Any) -> Html:
    return tag("div", tag("span", label), tag("strong", figure), tag("span", detail), class_="card")


def _best(history: History, best: int, link: Link) -> Html:
    metrics = history.settings["metrics"]
    value = history.losses[best] * history.directions[0].sign
    label = f"Best {shorten(printable(objective_labels(history, 'value')[0]), 40)}"
    cards = [_card(label, format_value(value), "trial ", link(best)), _gain(history, best, link), _effort(history)]
    ranges = ranges_of(history, best)
    rows = [
        (printable(name), tag("b", shorten(cell_text(cell), _LONGEST)), ranges[name])
        for name, cell in history.point(best).items()
    ]
    is_fork = origin_of(history, best) is not None
    others = [
        f"{printable(k)} = {format_value(v)}"
        for k, v in history.metrics.get(best, {}).items()
        if k not in (metrics or ())
    ]
    return joined(
        tag("div", cards, class_="cards"),
        table(["Parameter", "Best setting", "Searched in"], rows, class_="wraps") if rows else None,
        tag("details", tag("summary", "The exact values"), tag("pre", _exactly(history, best))) if rows else None,
        tag("p", "These are the last values of its schedule.", class_="quiet") if is_fork else None,
        tag("p", shorten("Its other metrics: " + ", ".join(others), _LONGEST), class_="quiet") if others else None,
    )


def _exactly(history: History, number: int) -> str:
    """As a dictionary to copy, since the table rounds."""
    entries = (f"{name!r}: {cell}" for name, cell in history.point(number).items())
    return "{\n" + "".join(f"    {shorten(printable(entry), 5 * _LONGEST)},\n" for entry in entries) + "}"


def ranges_of(history: History, number: int) -> dict[str, str]:
    """What each of a trial's values was drawn from."""
    return {name: shorten(printable(each), 90) for name, each in record_of(history, number, {}).distributions.items()}


def _confirmed(history: History, link: Link) -> Html:
    """The latest unbroken run of repeats, as the objective may have changed since earlier ones."""
    first = max(history.confirms)
    while first - 1 in history.confirms:
        first -= 1
    found = confirmation(
        history, list({n: None for repeat, n in history.confirms.items() if repeat >= first}), {}, first
    )
    rows = [
        [
            link(one.number),
            tag("b", ", ".join(map(str, one.estimates))),
            len(one.repeats),
            format_values(one.search_values),
        ]
        for one in found.finalists
    ]
    listed = table(["Trial", "Mean, with its 95% interval", "Repeats", "In the search"], rows)
    return joined(tag("h2", "Confirmation"), listed, (tag("p", line) for line in found.verdict.splitlines()))


def _gain(history: History, best: int, link: Link) -> Html:
    """Over the first trial that could have been the best."""
    complete = (
        n for n, ending in enumerate(history.endings) if ending is Ending.COMPLETE and n not in history.confirms
    )
    first = next((n for n in complete if math.isfinite(history.losses[n]) and not history.violation(n)), best)
    label = "Gain over the first trial" if first == 0 else "Gain over the first result"
    before, sign = history.losses[first], history.directions[0].sign
    if first == best:
        return _card(label, "none", "no later trial is better")
    gain = before - history.losses[best]
    # A share means nothing for values that pass through 0.
    share = f" ({100 * gain / abs(before):,.1f}%)" if before and before * history.losses[best] >= 0 else ""
    return _card(label, f"{gain:.4g}{share}", "trial ", link(first), f" gave {format_value(before * sign)}")


def _effort(history: History) -> Html:
    began, ended = min(filter(None, history.start_times), default=0), max(filter(None, history.end_times), default=0)
    return _card("Trials", f"{len(history) - len(history.confirms):,}", f"over {duration_text(max(ended - began, 0))}")


def _front(history: History, link: Link) -> Html:
    front = np.array(sorted(history.front, key=history.losses.__getitem__))
    shown = evenly(front, _FRONT_SHOWN).tolist()
    names = chosen_names(history, None)[:_COLUMNS_SHOWN]
    rows = [
        [link(n), *(tag("b", format_value(v)) for v in history.values[n] or ()), *settings(history, n, names)]
        for n in shown
    ]
    detail = "that no other trial beats" if len(shown) == len(front) else f"of which {len(shown)} are shown"
    cards = tag("div", _card("Best trade-offs", f"{len(front):,}", detail), _effort(history), class_="cards")
    return joined(
        cards, table(["Trial", *(shorten(printable(n), 30) for n in [*objective_labels(history), *names])], rows)
    )


def settings(history: History, number: int, names: Sequence[str]) -> list[str]:
    """For a row of a table, with a dash for an inactive parameter."""
    point = history.point(number)
    return [shorten(cell_text(point[name]), 40) if name in point else "\N{EN DASH}" for name in names]
