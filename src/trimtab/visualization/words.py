"""Users' names and values as text, for pages and for Plotly."""

import html
import os
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from trimtab.logging import printable
from trimtab.space import Cell
from trimtab.space.labels import value_of
from trimtab.study.formatting import format_value


def shorten(text: str, width: int) -> str:
    """Cut in the middle, as names such as ``model__encoder__depth`` differ at their ends."""
    return text if len(text) <= width else f"{text[: width // 2]}…{text[len(text) - (width - 1) // 2 :]}"


def told_apart(texts: Sequence[str], width: int) -> list[str]:
    """Each shortened. Those that would then look alike are cut around where they begin to differ.

    >>> told_apart(["block_1_dropout_rate", "block_2_dropout_rate", "batch"], 11)
    ['…ock_1_dro…', '…ock_2_dro…', 'batch']
    """
    short = [shorten(text, width) for text in texts]

    def cut(text: str, look: str) -> str:
        alike = [other for other, own in zip(texts, short, strict=True) if own == look]
        if len(alike) == 1:
            return look
        start = max(len(os.path.commonprefix(alike)) - (width - 2) // 2, 0)  # noqa: RUF071 (these are no paths)
        end = start + width - 2
        return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))

    return list(map(cut, texts, short))


def plain(text: Any, width: int = 60) -> str:
    """Text that Plotly shows as it is, and takes for neither HTML, LaTeX nor a template."""
    escaped = html.escape(shorten(printable(text), width), quote=False)
    return escaped.replace("$", "&#36;").replace("%{", "&#37;{")


def cell_text(cell: Cell | None) -> str:
    return "" if cell is None else _choice_text(cell) if isinstance(cell, str) else format_value(cell)


@lru_cache(maxsize=4096)
def _choice_text(label: str) -> str:
    """A string loses its quotes, unless it could then be taken for another value, as ``"1"`` or ``"None"`` could."""
    value = value_of(label)
    if type(value) is str and value and value == value.strip() and _is_word(value):
        return printable(value)
    return printable(label)


def _is_word(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return text not in ("None", "True", "False") and text[0] not in "'\"([{"
    return False


def distinct_texts(values: Sequence[float]) -> list[str]:
    """The numbers with as few digits as tell them apart, and at least three."""
    for digits in range(3, 17):
        texts = [f"{float(f'{value:.{digits}g}'):.{max(digits, 6)}g}" for value in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration_text(seconds: float) -> str:
    for unit, length, longest in (("ms", 1e-3, 1), ("s", 1, 120), ("min", 60, 7200), ("h", 3600, 172_800)):
        if seconds < longest:
            return f"{float(f'{seconds / length:.3g}'):g} {unit}"
    return f"{seconds / 86_400:,.1f} days"
