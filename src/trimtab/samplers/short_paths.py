"""Where trials ended after a continuous parameter.

A learned space cannot know of branches there, since such values do not recur. On a grid they do.
"""

from collections.abc import Sequence

from trimtab.history import History
from trimtab.space import Cell, Distribution, Point
from trimtab.space.learning import Path


class ShortPaths:
    """A cache for one history."""

    def __init__(self) -> None:
        self.asked: dict[str, Distribution] = {}
        """Every parameter on such paths. A new dict whenever it changes."""
        self._ends: dict[tuple[str, ...], dict[Sequence[Cell], bool]] = {}
        """Whether the objective returned there, by names and cells."""
        self._paths: list[Path] = []
        self._folded = 0

    def catch_up(self, history: History) -> "ShortPaths":
        if history.paths is not self._paths:  # a space was declared
            self.asked, self._ends, self._paths, self._folded = {}, {}, history.paths, 0
        for path in history.paths[self._folded :]:
            if not path.layout.discrete:
                self._fold(path)
        self._folded = len(history.paths)
        return self

    def _fold(self, path: Path) -> None:
        names, cells = path.layout.names, tuple(path.cells)
        passed = [(ends, len(own)) for own, ends in self._ends.items() if own != names and own == names[: len(own)]]
        if sum(ends.pop(cells[:length], False) for ends, length in passed):  # so the objective was edited
            self.asked, self._ends = {}, {}
        self._ends.setdefault(names, {})[cells] = path.whole
        if path.layout.distributions.keys() - self.asked.keys():
            self.asked = self.asked | path.layout.distributions

    def covers(self, point: Point, beyond: Sequence[str]) -> bool:
        """Whether a trial ended on the way to this point. Ends that have only names in `beyond` do not count."""
        return any(
            len(names) < len(point) and tuple(map(point.get, names)) in ends and not set(names).issubset(beyond)
            for names, ends in self._ends.items()
        )
