"""Where values lie on an axis: numbers on a linear or a log scale, and choices side by side."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trimtab.history import History
from trimtab.space import Categorical, Cell, Distribution
from trimtab.space.distributions import as_floats
from trimtab.space.quantiles import Quantiles
from trimtab.visualization.results import Results, evenly
from trimtab.visualization.words import cell_text, plain, told_apart

_MOST_TICKS = 16
_TICK_WIDTH = 14
_WIDE_RATIO = 100
_BULK, _FAR = 0.9, 10
_POWERS = {"exponentformat": "power", "minexponent": 0}


@dataclass(frozen=True)
class Axis:
    """One parameter. A choice lies at its index in `choices`."""

    history: History
    name: str
    low: float
    high: float
    log: bool = False
    whole: bool = False
    choices: tuple[Cell, ...] = ()

    def place(self, cells: Sequence[Cell | None]) -> np.ndarray:
        """NaN where there is no cell."""
        if not self.choices:
            return as_floats(cells)
        index: dict[str | None, int] = {_as_label(cell): i for i, cell in enumerate(self.choices)}
        return np.array([index.get(_as_label(cell)) for cell in cells], dtype=float)

    def positions(self, numbers: np.ndarray) -> np.ndarray:
        return self.place(self.history.cells(self.name, numbers.tolist()))

    def spread(self, numbers: np.ndarray, phase: float = 0.7548776662) -> np.ndarray:
        """Positions with the trials of one choice moved a little apart, so that they do not hide each other."""
        return self.positions(numbers) + (0.4 * (numbers * phase % 1 - 0.5) if self.choices else 0)

    def texts(self, numbers: np.ndarray) -> list[str]:
        return [plain(cell_text(cell)) for cell in self.history.cells(self.name, numbers.tolist())]

    def scaled(self, positions: Any) -> np.ndarray:
        """Positions in the units in which distances on the screen are even."""
        return np.log10(positions) if self.log else np.asarray(positions, dtype=float)

    def choice_ticks(self, width: int) -> tuple[list[int], list[str]]:
        shown = evenly(np.arange(len(self.choices)), _MOST_TICKS).tolist()
        return shown, told_apart([cell_text(self.choices[index]) for index in shown], width)

    @property
    def is_crowded(self) -> bool:
        """Whether its labels may have to be turned, and so need more room below a narrow panel."""
        texts = self.choice_ticks(_TICK_WIDTH)[1]
        return len(texts) * max(map(len, texts), default=0) > 28

    def layout(self, tick_width: int = _TICK_WIDTH) -> dict[str, Any]:
        title = {"title": {"text": plain(self.name, 36)}}
        if not self.choices:
            steps = {"dtick": 1} if self.whole and not self.log and self.high - self.low <= 6 else {}
            return title | scale(self.low, self.high, self.log) | steps
        ticks, labels = self.choice_ticks(tick_width)
        texts = list(map(plain, labels))
        ends = [-0.5, len(self.choices) - 0.5]
        return title | {"type": "linear", "tickvals": ticks, "ticktext": texts, "range": ends, "showgrid": False}


def _as_label(cell: Cell | None) -> str | None:
    """A parameter may have been a range in some trials, and a choice of numbers in others."""
    return cell if cell is None or isinstance(cell, str) else repr(cell)


def axis_of(history: History, name: str, numbers: np.ndarray) -> Axis:
    """An axis that holds those trials' values."""
    listed = np.sort(numbers).tolist()
    cells = [cell for cell in history.cells(name, listed) if cell is not None]
    layouts = dict.fromkeys(history.layouts[number] for number in listed)
    distributions = list(dict.fromkeys(each.distributions[name] for each in layouts if name in each.distributions))
    ranges = [each for each in distributions if not isinstance(each, Categorical)]
    values = as_floats(cells)
    if cells and ranges and np.isfinite(values).all():
        low, high = float(values.min()), float(values.max())
        whole = all(type(cell) is int for cell in cells)
        return Axis(history, name, low, high, low > 0 and _is_log(ranges[-1]), whole)
    offered = dict.fromkeys(label for each in distributions if isinstance(each, Categorical) for label in each.labels)
    tried = {_as_label(cell): cell for cell in cells}
    choices = [label for label in offered if label in tried or len(offered) <= _MOST_TICKS]
    others: list[Cell] = [cell for label, cell in tried.items() if label not in offered]
    every = [*choices, *others]
    order = np.argsort(as_floats(every), kind="stable")  # numbers by size, then the rest as they were declared
    return Axis(history, name, 0, max(len(every) - 1, 0), choices=tuple(every[index] for index in order))


def _is_log(distribution: Distribution) -> bool:
    if isinstance(distribution, Quantiles):
        return spans_magnitudes(as_floats([distribution.at(0.05), distribution.at(0.95)]))
    return bool(getattr(distribution, "log", False))


def spans_magnitudes(values: np.ndarray) -> bool:
    """Whether a linear axis would press the small half of these values into one line."""
    if not len(values) or values.min() <= 0:
        return False
    return bool(values.max() / _WIDE_RATIO > values.min() and np.median(values) <= 0.51 * values.max())


def in_scale(results: Results) -> Results:
    """Sets apart a few values so bad, as of diverged trials, that an axis would press all others into one line."""
    if len(results) < 8:
        return results
    values = results.values
    heights = results.sign * (np.log(values) if spans_magnitudes(values) else values / 64)  # the reach may overflow
    bulk = np.quantile(heights, _BULK, method="lower")
    reach = _FAR * (bulk - heights.min())
    is_far = (heights > bulk + reach) & (reach > 0)
    is_far[results.records()[-1:]] = False
    return replace(results.only(~is_far), unscored={"off scale": results.numbers[is_far]} | results.unscored)


def scale(low: float, high: float, log: bool) -> dict[str, Any]:
    if not log:
        return {"type": "linear"}
    decades = math.log10(high) - math.log10(low)
    if decades > 2.2:
        is_short = low >= 1e-3 and high < 1e5
        return {"type": "log", "dtick": math.ceil(decades / 5)} | ({"tickformat": "~g"} if is_short else _POWERS)
    ticks = {"dtick": "D2"} if decades > 0.7 else {}
    return {"type": "log", "tickformat": "~g" if low > 1e-5 else "~e"} | ticks


def value_axis(label: str, values: np.ndarray) -> dict[str, Any]:
    values = values[np.isfinite(values)]
    kind = scale(values.min(), values.max(), True) if spans_magnitudes(values) else {"type": "linear"}
    return {"title": {"text": plain(label, 36)}} | kind


def count_axis(label: str, last: float) -> dict[str, Any]:
    """For trial numbers and steps, which have no fractions."""
    return {"title": {"text": label}, "type": "linear", "tickformat": ",d"} | ({"dtick": 1} if last < 8 else {})
