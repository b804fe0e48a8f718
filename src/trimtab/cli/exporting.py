"""Writes a study's trials as CSV or JSON."""

import csv
import re
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from trimtab.cli.opening import existing_study, refuse_to_overwrite
from trimtab.cli.printing import json_text, print_json_list, printable_lines, trial_data
from trimtab.cli.reading import parameter_names, records, shown_params
from trimtab.study import Study

# A spreadsheet that splits at semicolons may also start a cell after one, or after a line break.
_FORMULA = re.compile(r"(^|[;\n])(?=[ \"]*[=+\-@])")
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".tsv", ".jsonl", ".html")


def export(arguments: Namespace) -> None:
    study, output = existing_study(arguments.storage, arguments.study), arguments.output
    if output and not arguments.format and output.suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{output} would hold CSV. Name it .csv or .json, or give --format")
    kind = arguments.format or ("json" if output and output.suffix.lower() == ".json" else "csv")
    write = _write_json if kind == "json" else _write_csv
    if output is None or str(output) == "-":
        write(study, sys.stdout)
        return
    refuse_to_overwrite(output, study)
    with output.open("w", encoding="utf-8", newline="") as file:
        write(study, file)


def _write_json(study: Study, file: TextIO) -> None:
    print_json_list(map(trial_data, records(study, range(len(study._journal.history)))), file)


def _write_csv(study: Study, file: TextIO) -> None:
    history = study._journal.history
    numbers, objectives = range(len(history)), len(history.directions)
    groups = {
        "params": parameter_names(history, numbers),
        "metrics": _keys(history.metrics),
        "constraints": _keys(history.constraints),
        "user_attrs": _keys(history.trial_attrs),
    }
    values = ["value"] if objectives == 1 else [f"values_{name}" for name in study.metric_names or range(objectives)]
    grouped = [f"{group}_{name}" for group, names in groups.items() for name in names]
    times = ["datetime_start", "datetime_complete", "duration"]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, ["number", "state", *values, *grouped, *times, "fail_reason"]))
    for trial in records(study, numbers):
        data = trial_data(trial) | {"params": shown_params(trial)}
        results: Sequence[float | None] = [None] * objectives if trial.values is None else trial.values
        row = [trial.number, data["state"], *results]
        for group, names in groups.items():
            entries = data[group]
            row += [_cell(entries[name]) if name in entries else "" for name in names]
        writer.writerow([*row, *(data[name] for name in times), _cell(trial.fail_reason or "")])


def _keys(column: Mapping[int, Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for entries in column.values() for key in entries))


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, int | float):
        return value
    return _FORMULA.sub(r"\1'", printable_lines(value if isinstance(value, str) else json_text(value)))
