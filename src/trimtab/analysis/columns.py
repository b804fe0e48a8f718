"""Rows of text as aligned columns."""

from collections.abc import Sequence

from trimtab.logging import printable


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """One line a row. The first row holds the headings, and a column with nothing under its heading is left out."""
    columns = [list(map(printable, column)) for column in zip(*rows, strict=True) if any(column[1:])]
    widths = [max(map(len, column)) for column in columns]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True)]
