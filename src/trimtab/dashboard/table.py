"""Trials as rows that can be filtered, sorted and paged, without a record being made of each."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trimtab.history import History
from trimtab.space.declare import nearest_hint
from trimtab.space.distributions import as_floats
from trimtab.study.formatting import STATE_WORDS, format_value
from trimtab.visualization.results import objective_labels, parameter_names
from trimtab.visualization.words import cell_text, duration_text

_OPERATORS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_CONDITION = re.compile(f"(.+?)({'|'.join(_OPERATORS)})(.+)", re.DOTALL)
_STATES = (*STATE_WORDS.values(), "paused")
_LONGEST_FILTER = 500


class Column(NamedTuple):
    title: str
    cells: Callable[[Sequence[int]], list[Any]]
    """Those trials' cells, with None where one has none."""
    text: Callable[[Any], str] = str
    is_text: bool = False


def columns_of(history: History) -> dict[str, Column]:
    """By keys that stay the same as a study gains parameters."""

    def each(cell: Callable[[int], Any]) -> Callable[[Sequence[int]], list[Any]]:
        return lambda numbers: list(map(cell, numbers))

    def value(index: int) -> Callable[[int], float | None]:
        return lambda number: values[index] if (values := history.values[number]) else None

    def seconds(number: int) -> float | None:
        start, end = history.start_times[number], history.end_times[number]
        return None if start is None or end is None else end - start

    def parameter(name: str) -> Column:
        return Column(name, lambda numbers: history.cells(name, numbers), cell_text)

    def metric(name: str) -> Column:
        def cell(number: int) -> Any:
            found = history.metrics.get(number, {}).get(name)
            return found if found is None or isinstance(found, int | float) else repr(found)

        return Column(name, each(cell), cell_text)

    named = history.settings["metrics"]
    labels = objective_labels(history, "value")
    metrics = dict.fromkeys(name for own in history.metrics.values() for name in own if name not in (named or ()))
    return {
        "number": Column("trial", list),
        "state": Column("state", each(lambda number: state_of(history, number)), is_text=True),
        **{f"value:{i}": Column(label, each(value(i)), format_value) for i, label in enumerate(labels)},
        **{f"param:{name}": parameter(name) for name in parameter_names(history)},
        **{f"metric:{name}": metric(name) for name in metrics},
        "duration": Column("duration", each(seconds), duration_text),
        "note": Column("note", each(lambda number: note_on(history, number)), is_text=True),
    }


def state_of(history: History, number: int) -> str:
    return "paused" if number in history.paused else STATE_WORDS[history.states[number]]


def note_on(history: History, number: int) -> str | None:
    if number in history.failures:
        return history.failures[number][0]
    if number in history.confirms:
        return f"confirms trial {history.confirms[number]}"
    if number in history.constraints and history.violation(number) > 0:
        return "misses a constraint"
    if number in history.retry_of:
        return f"retries trial {history.retry_of[number]}"
    return f"fork of trial {history.origins[number].parent}" if number in history.origins else None


def filtered(columns: dict[str, Column], count: int, wanted: str) -> list[int]:
    """The trials that meet each condition between commas: a comparison, or words to find in any text."""
    if len(wanted) > _LONGEST_FILTER:
        raise ValueError(f"A filter can have up to {_LONGEST_FILTER} characters.")
    numbers = list(range(count))
    for condition in filter(None, map(str.strip, wanted.split(","))):
        match = _CONDITION.fullmatch(condition)
        met = (
            _compared(columns, numbers, *map(str.strip, match.groups()))
            if match
            else _found(columns, numbers, condition)
        )
        numbers = np.array(numbers, dtype=int)[met].tolist()
    return numbers


def _by_text(column: Column, cells: list[Any], test: Callable[[str], bool]) -> np.ndarray:
    """Each distinct text is tested once."""
    passing = {cell for cell in set(cells) if isinstance(cell, str) and test(column.text(cell))}
    return np.array([cell in passing for cell in cells], dtype=bool) if passing else np.zeros(len(cells), dtype=bool)


def _found(columns: dict[str, Column], numbers: list[int], words: str) -> np.ndarray:
    words = words.casefold()
    met = np.array(numbers) == (int(words) if words.isdecimal() else -1)
    for column in columns.values():
        cells = column.cells(numbers)
        if str in set(map(type, cells)):
            met |= _by_text(column, cells, lambda text: words in text.casefold())
    return met


def _compared(columns: dict[str, Column], numbers: list[int], name: str, sign: str, wanted: str) -> np.ndarray:
    # A parameter may be called "state" or "value", and then the name is the parameter's.
    titled = {each.title: each for _, each in sorted(columns.items(), key=lambda item: item[0].startswith("param:"))}
    column = titled.get(name) or {"value": columns["value:0"], "number": columns["number"]}.get(name)
    if column is None:
        raise ValueError(f"There is no column {name!r}.{nearest_hint(name, titled)}")
    if column is columns["state"] and (state := wanted.strip("'\"").casefold()) not in _STATES:
        raise ValueError(f"There is no state {wanted!r}.{nearest_hint(state, _STATES)}")
    compare, cells = _OPERATORS[sign], column.cells(numbers)
    as_text = _by_text(column, cells, lambda text: compare(text.strip("'").casefold(), wanted.strip("'\"").casefold()))
    try:
        bound = float(wanted)
    except ValueError:
        if compare not in (operator.eq, operator.ne):
            raise ValueError(f"{sign} needs a number, not {wanted!r}.") from None
        return as_text
    values = _numbers(column, cells)
    if compare in (operator.eq, operator.ne):  # as the table shows them, to six digits
        shown = np.array(
            [float(format_value(v)) if type(c) is float else v for v, c in zip(values.tolist(), cells, strict=True)]
        )
        is_equal = (values == bound) | (shown == bound)
        return np.where(np.isnan(values), as_text, compare(is_equal, True))
    return compare(values, bound)


def _numbers(column: Column, cells: list[Any]) -> np.ndarray:
    if column.is_text:
        return np.full(len(cells), np.nan)
    if str not in set(map(type, cells)):
        return as_floats(cells)
    distinct = list(set(cells))
    number_of = dict(zip(distinct, as_floats(distinct).tolist(), strict=True))
    return np.array([number_of[cell] for cell in cells], dtype=float)


def ordered(column: Column, numbers: list[int], descending: bool) -> list[int]:
    """Numbers, then text. Trials without a cell come last either way."""
    cells = column.cells(numbers)
    values = _numbers(column, cells)
    texts = sorted({cell for cell in cells if isinstance(cell, str)}, key=lambda cell: column.text(cell).casefold())
    rank_of = {cell: rank for rank, cell in enumerate(texts)}
    ranks = np.array([rank_of.get(cell) for cell in cells] if texts else values, dtype=float)
    sign = -1 if descending else 1
    return np.array(numbers, dtype=int)[np.lexsort((sign * ranks, sign * values))].tolist()
