"""A space as arrays, for models: one column a parameter, each cell a position from 0 to 1, or NaN if inactive."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from trimtab.space.distributions import Categorical, Cell, Distribution, Point, as_floats, is_number
from trimtab.space.parameter import Parameter
from trimtab.space.space import Space


class Encoding:
    """A parameter whose range depends on others is encoded by its position within the range that applies."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.names = list(space)
        self._parameters = list(space.parameters.values())
        self._index = {name: column for column, name in enumerate(self.names)}
        self.distributions = [parameter.sole for parameter in self._parameters]
        self.sizes = np.array([np.inf if d is None else float(d.size) for d in self.distributions])
        self.is_choice = np.array([isinstance(d, Categorical) for d in self.distributions], dtype=bool)
        self._to_snap = [(c, d) for c, d in enumerate(self.distributions) if d is not None and d.size < np.inf]
        self._conditional = [(c, p) for c, p in enumerate(self._parameters) if _may_be_inactive(p)]

    def column(self, name: str, cells: Sequence[Cell | None], own: Sequence[Distribution | None] = ()) -> np.ndarray:
        """The positions of some cells. Where the range varies, `own` gives the range of each."""
        sole = self.distributions[self._index[name]]
        if sole is not None:
            return sole.units(cells)
        return np.array([np.nan if d is None else d.units([cell])[0] for cell, d in zip(cells, own, strict=True)])

    def partial_row(self, cells: Mapping[str, Cell]) -> np.ndarray:
        """The positions of these cells, and NaN for every other parameter."""
        row = np.full(len(self.names), np.nan)
        for name, cell in cells.items():
            if name in self._index:
                row[self._index[name]] = self.column(name, [cell], [self.space.parameters[name].given(cells)])[0]
        return row

    def point(self, units: np.ndarray, fixed: Mapping[str, Cell]) -> Point:
        return self.space.point_at(units.tolist(), fixed)

    def legalise(self, units: np.ndarray) -> np.ndarray:
        """The encodings of the points that rows of positions select: snapped, and NaN where inactive."""
        legal = units.copy()
        for column, distribution in self._to_snap:
            legal[:, column] = distribution.snap(units[:, column])
        groups: dict[tuple[str, ...], tuple[list[Point], np.ndarray]] = {}
        for column, parameter in self._conditional:
            if parameter.parents not in groups:
                groups[parameter.parents] = self._cases(parameter.parents, units, legal)
            points, case_of_row = groups[parameter.parents]
            inactive = np.array([parameter.given(point) is None for point in points])
            legal[inactive[case_of_row], column] = np.nan
        return legal

    def _cases(self, parents: tuple[str, ...], units: np.ndarray, legal: np.ndarray) -> tuple[list[Point], np.ndarray]:
        """The distinct values that these parents take, and which of them each row has."""
        known = [(name, self._index[name]) for name in parents if name in self._index]
        soles = [self.distributions[column] for _, column in known]
        if None in soles:
            return [self.point(row, {}) for row in units], np.arange(len(units))
        keys = np.zeros(len(units), dtype=np.intp)
        first = keys[:1]
        for _, column in known:
            values = np.fmax(legal[:, column], -1.0)  # inactive becomes -1
            _, first, keys = np.unique(4.0 * keys + values, return_index=True, return_inverse=True)
        points = [
            {name: d.at(legal[row, c]) for (name, c), d in zip(known, soles, strict=True) if d and legal[row, c] >= 0}
            for row in first
        ]
        return points, keys


def _may_be_inactive(parameter: Parameter) -> bool:
    return parameter.function is not None or parameter.default is None or None in parameter.cases.values()


class Features:
    """Encoded rows as coordinates in which distance makes sense.

    Numbers run from -0.5 to 0.5 across the box from `low` to `high`, and an inactive one is 0. A choice gets
    one coordinate for each value in `seen` and one for all the others, so that 1,000 choices cost no more than
    there are trials. Numeric choices get their rank as well. The coordinates in a group share a length scale.
    """

    def __init__(self, encoding: Encoding, seen: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        varied = encoding.sizes > 1
        self._numbers = np.flatnonzero(varied & ~encoding.is_choice)
        self.numbers = len(self._numbers)
        self._centre, self._width = (low + high)[self._numbers] / 2, (high - low)[self._numbers]
        self._choices: list[tuple[int, np.ndarray]] = []
        self.group_names = [encoding.names[column] for column in self._numbers]
        is_choice = [False] * len(self._numbers)
        groups = list(range(len(self._numbers)))
        for column in np.flatnonzero(varied & encoding.is_choice).tolist():
            distribution = encoding.distributions[column]
            assert isinstance(distribution, Categorical)
            codes = _codes(seen[:, column], distribution.size)
            present = np.unique(codes[codes < distribution.size])
            table = np.zeros((distribution.size + 2, len(present) + 1))
            table[:-1, -1] = 0.5**0.5
            table[present, -1] = 0.0
            table[present, np.arange(len(present))] = 0.5**0.5
            groups += [len(is_choice)] * table.shape[1]
            self.group_names.append(encoding.names[column])
            is_choice.append(True)
            if (ranks := _ranks(distribution)) is not None:
                table = np.column_stack([0.5 * table, [*ranks, 0.0, 0.0]])
                groups.append(len(is_choice))
                self.group_names.append(f"{encoding.names[column]} (rank)")
                is_choice.append(False)
            self._choices.append((column, table))
        self.groups, self.group_is_choice = np.array(groups, dtype=np.intp), np.array(is_choice, dtype=bool)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        numbers = (rows[:, self._numbers] - self._centre) / self._width
        numbers[np.isnan(numbers)] = 0.0
        if not self._choices:
            return numbers
        return np.hstack(
            [numbers, *(table[_codes(rows[:, column], len(table) - 2)] for column, table in self._choices)]
        )


def _codes(units: np.ndarray, size: int) -> np.ndarray:
    """Each choice's index; `size` for one that is no longer offered, and one more for inactive."""
    return np.where(units >= 0, units * size, size + np.isnan(units)).astype(np.intp)


@lru_cache(maxsize=256)
def _ranks(distribution: Categorical) -> np.ndarray | None:
    if distribution.size < 3 or not all(map(is_number, distribution.choices)):
        return None
    return (np.argsort(np.argsort(as_floats(distribution.labels))) + 0.5) / distribution.size - 0.5
