"""HTML in which anything that `tag` did not make is text, and the frame that the report and the dashboard share."""

import html
from collections.abc import Iterable, Sequence
from importlib import resources
from typing import Any

from trimtab.visualization.drawing import Sketch

_VOID = frozenset({"input", "link", "meta"})


class Html(str):
    """Markup, as opposed to text."""

    __slots__ = ()


def joined(*children: Any) -> Html:
    """Lists and generators are flattened, and None is left out."""

    def piece(child: Any) -> str:
        if isinstance(child, Html):
            return child
        if isinstance(child, Iterable) and not isinstance(child, str):
            return joined(*child)
        # A lone surrogate, as from an odd file name, could not be written as UTF-8.
        return "" if child is None else html.escape(str(child)).encode(errors="backslashreplace").decode()

    return Html("".join(map(piece, children)))


def tag(name: str, /, *children: Any, **attributes: Any) -> Html:
    """``class_`` gives ``class``, and ``data_x`` gives ``data-x``. An attribute that is None is left out.

    >>> tag("p", "a < b", tag("b", "!"), class_="note")
    '<p class="note">a &lt; b<b>!</b></p>'
    """
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{joined(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Html(f"<{name}{listed}>" + ("" if name in _VOID else f"{joined(children)}</{name}>"))


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], **attributes: Any) -> Html:
    head = tag("thead", tag("tr", (tag("th", cell) for cell in header))) if header else None
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body, **attributes), class_="scroll")


def document(title: str, head: Iterable[Html], body: Iterable[Any]) -> Html:
    opening = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"{title} · trimtab"),
        tag("link", rel="icon", href="data:,"),  # or the browser would ask for one
    ]
    page = tag("html", tag("head", opening, head), tag("body", body, class_="trimtab page"), lang="en")
    return Html(f"<!doctype html>{page}")


def asset(name: str) -> Html:
    """One of this package's style sheets or scripts, or Plotly's."""
    if name == "plotly.js":
        from plotly.offline import get_plotlyjs

        return Html(get_plotlyjs())
    return Html(resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8"))


def sketch_json(made: Sketch | dict[str, Any]) -> Html:
    """Safe inside a script element: Plotly's encoder writes ``<`` as an escape."""
    from plotly.io.json import to_json_plotly

    return Html(to_json_plotly(made, engine="json"))
