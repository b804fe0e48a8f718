"""Trials as a pandas table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from trimtab.exceptions import needing
from trimtab.history import FrozenTrial
from trimtab.space.declare import nearest_hint

if TYPE_CHECKING:
    import pandas

DEFAULT_ATTRS = (
    "number",
    "value",
    "datetime_start",
    "datetime_complete",
    "duration",
    "params",
    "metrics",
    "constraints",
    "user_attrs",
    "system_attrs",
    "state",
)
_DICT_ATTRS = ("params", "metrics", "constraints", "user_attrs", "system_attrs", "distributions", "intermediate_values")
_ATTRS = (*DEFAULT_ATTRS, *_DICT_ATTRS, "values", "last_step", "_trial_id")


def trials_dataframe(
    trials: Sequence[FrozenTrial], objectives: Sequence[int | str], attrs: Sequence[str], multi_index: bool
) -> "pandas.DataFrame":
    """`objectives` holds the name of each, or its position."""
    with needing("trials_dataframe", "pandas", "pandas"):
        import pandas

    columns: dict[tuple[str, Any], Any] = {}
    for attr in attrs:
        if attr not in _ATTRS:
            raise ValueError(f"A trial has no attribute {attr!r}.{nearest_hint(attr, _ATTRS)}")
        if attr in ("value", "values"):
            heading = "values" if len(objectives) > 1 else attr
            for index, name in enumerate(objectives):
                column: list[Any] = [trial.values[index] if trial.values else None for trial in trials]
                columns[heading, "" if (heading, name) == ("value", 0) else name] = column
            continue
        cells: list[Any] = [trial.state.name if attr == "state" else getattr(trial, attr) for trial in trials]
        if attr not in _DICT_ATTRS:
            columns[attr.lstrip("_"), ""] = cells
            continue
        for key in sorted(set().union(*cells)):
            column = [cell.get(key) for cell in cells]
            mixed = len(set(map(type, column)) - {type(None)}) > 1  # keeps 1, 1.0 and True apart
            columns[attr, key] = pandas.Series(column, dtype=object if mixed and attr == "params" else None)
    if multi_index:
        return pandas.DataFrame(columns)
    return pandas.DataFrame({attr if key == "" else f"{attr}_{key}": cells for (attr, key), cells in columns.items()})
