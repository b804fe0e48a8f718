"""Finds the reports and the result in what a program prints."""

import contextlib
import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from trimtab.space.distributions import is_number

_LONGEST_LINE = 1_000_000
_NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|nan|inf(?:inity)?)"
_IS_NUMBER = re.compile(_NUMBER, re.IGNORECASE)
# One search of a whole chunk is far quicker than a look at each line of a long log.
_CANDIDATE = re.compile(rf"\n[ \t]*+(\{{.*\}}|{_NUMBER})[ \t]*+(?=\n)".encode(), re.IGNORECASE)

Result = float | dict[str, Any]


def parse_result(text: str) -> Result | None:
    """A number or a JSON object. None for any other text."""
    if _IS_NUMBER.fullmatch(text.strip()):
        return float(text)
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return None


class OutputLines:
    """Takes a program's output in pieces of any size, and keeps only what may be its result.

    >>> lines = OutputLines(["loss"], lambda value, step: print(step, value))
    >>> lines.feed(b'loading\\n{"step": 1, "loss": 0.9}\\n0.')
    1 0.9
    >>> lines.feed(b"25\\nbye\\n")
    >>> lines.result
    0.25
    """

    def __init__(self, metrics: Sequence[str], report: Callable[[float, int], None]) -> None:
        self._metrics, self._report = metrics, report
        self._rest = b""
        self._final: Result | None = None
        self._last_report: Result | None = None
        self._other_metrics: Result | None = None
        self.reports = 0
        self.unusable_report: dict[str, Any] | None = None
        self.ends_with_reports = False
        """Whether reports came after the line that is taken for the result."""

    @property
    def result(self) -> Result | None:
        """Without a proper one: the last report, or else metrics that lack the study's, for the error to show."""
        return next((r for r in (self._final, self._last_report, self._other_metrics) if r is not None), None)

    def feed(self, data: bytes) -> None:
        text = b"\n" + self._rest + data.replace(b"\r", b"\n")
        self._rest = text.rpartition(b"\n")[2]
        if len(self._rest) > _LONGEST_LINE:
            self._rest = b"..."  # so that its end does not pass for a line
        for line in _CANDIDATE.findall(text):
            parsed = parse_result(line.decode(errors="replace"))
            if isinstance(parsed, dict) and "step" in parsed:
                self._take_report(parsed)
            elif isinstance(parsed, float) or (parsed and self._has_metrics(parsed)):
                self._final, self.ends_with_reports = parsed, False
            elif parsed and _numbers(parsed):
                self._other_metrics = parsed

    def _has_metrics(self, entries: dict[str, Any]) -> bool:
        """A program's log may be JSON too. A null is how many languages write NaN."""
        if self._metrics:
            return any(name in entries for name in self._metrics)
        return bool(_numbers(entries)) or list(entries.values()) == [None]

    def _take_report(self, line: dict[str, Any]) -> None:
        step, entries = line["step"], {name: entry for name, entry in line.items() if name != "step"}
        numbers = _numbers(entries)
        preferred = self._metrics[:1] or (list(numbers) if len(numbers) == 1 else [])
        name = next((name for name in (*preferred, "value") if name in entries), None)
        if name is None or not (is_number(step) and 0 <= step < 2**53 and step == int(step)):
            self.unusable_report = line
            self._other_metrics = entries if numbers else self._other_metrics
            return
        value = numbers.get(name, float("nan"))
        self._last_report = entries if name in self._metrics else value
        self.reports += 1
        self.ends_with_reports = self._final is not None
        self._report(value, int(step))


def _numbers(entries: dict[str, Any]) -> dict[str, float]:
    return {name: float(str(entry)) for name, entry in entries.items() if is_number(entry)}  # str: no overflow
