"""Finished trials as encoded rows, each encoded only once."""

import numpy as np

from trimtab.history import History
from trimtab.history.rows import encode, is_inside, moved_inside
from trimtab.space import Space
from trimtab.space.encoding import Encoding


class EncodedTrials:
    """A cache for one space and one history."""

    def __init__(self, space: Space) -> None:
        self.encoding = Encoding(space)
        self.order = np.argsort(self.encoding.is_choice, kind="stable")
        """The columns with the numbers first, and then the choices."""
        self.steps = 1.0 / self.encoding.sizes[~self.encoding.is_choice]
        """The mean distance between each number's values: 0 if it is continuous."""
        self.choices = self.encoding.sizes[self.encoding.is_choice]
        self.outside: set[int] = set()
        """The trials encoded so far that lie outside the space. Their rows hold the nearest point inside."""
        self._rows = np.empty((64, len(space)))
        self._places: dict[int, int] = {}

    def rows(self, history: History, numbers: list[int]) -> np.ndarray:
        self._add(history, numbers)
        return self._rows.take(list(map(self._places.__getitem__, numbers)), axis=0)

    def are_inside(self, history: History, numbers: list[int]) -> bool:
        self._add(history, numbers)
        return self.outside.isdisjoint(numbers)

    def _add(self, history: History, wanted: list[int]) -> None:
        if not (numbers := [number for number in wanted if number not in self._places]):
            return
        rows, first = encode(self.encoding, history, numbers), len(self._places)
        if not (inside := is_inside(rows)).all():
            self.outside.update(np.array(numbers)[~inside].tolist())
            rows = moved_inside(self.encoding, rows)
        end = first + len(numbers)
        if end > len(self._rows):
            self._rows = np.concatenate([self._rows, np.empty((end, rows.shape[1]))])
        self._rows[first:end] = rows
        self._places.update(zip(numbers, range(first, end), strict=True))
