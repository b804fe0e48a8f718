"""The trials that a plot draws, as arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trimtab.history import Ending, History
from trimtab.seeds import spread_out
from trimtab.space.declare import nearest_hint

DEFAULT_LABEL = "Objective Value"
_NEWEST_KEPT = 20


@dataclass(frozen=True)
class Results:
    """The complete trials that have a finite value, by number. Confirmations are no results of the search."""

    history: History
    label: str
    sign: float
    """What turns a value into a loss."""
    numbers: np.ndarray
    values: np.ndarray
    feasible: np.ndarray
    unscored: dict[str, np.ndarray]
    """The numbers of the trials that have no place on an axis of values, by the reason."""
    directed: bool = True
    """False for a user's own quantity, of which it is not known whether less is better."""

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def losses(self) -> np.ndarray:
        return self.values * self.sign

    @property
    def every_number(self) -> np.ndarray:
        return np.concatenate([self.numbers, *self.unscored.values()])

    def records(self) -> np.ndarray:
        """The positions of the feasible trials that beat all before them."""
        best = np.minimum.accumulate(np.where(self.feasible, self.losses, np.inf))
        return np.flatnonzero(best < np.append(np.inf, best[:-1]))

    def best_by(self, numbers: np.ndarray) -> np.ndarray:
        """The best value up to each of those trials: NaN until there is one."""
        records = self.records()
        return np.append(np.nan, self.values[records])[np.searchsorted(self.numbers[records], numbers, side="right")]

    def only(self, positions: np.ndarray) -> "Results":
        return replace(
            self, numbers=self.numbers[positions], values=self.values[positions], feasible=self.feasible[positions]
        )

    def thinned(self, limit: int) -> "Results":
        """At most `limit` trials: the best, those that set a record, the newest, and an even sample of the rest."""
        if len(self.every_number) <= limit:
            return self
        best = np.argsort(np.where(self.feasible, self.losses, np.inf), kind="stable")[: limit // 20]
        kept = self.only(sample(self.numbers, limit, np.append(best, evenly(self.records(), limit // 4))))
        return replace(kept, unscored={why: n[sample(n, limit // 4)] for why, n in self.unscored.items()})


def sample(numbers: np.ndarray, limit: int, first: np.ndarray | None = None) -> np.ndarray:
    """The positions of up to `limit` trials. It depends on their numbers, so a live plot does not flicker."""
    keys = spread_out(numbers)
    keys[-min(_NEWEST_KEPT, limit // 4 + 1) :] = -1
    if first is not None:
        keys[first] = -2
    return np.sort(np.argsort(keys, kind="stable")[:limit])


def evenly(items: np.ndarray, limit: int | None) -> np.ndarray:
    """Up to `limit` items at even distances, with the first and the last."""
    if limit is None or len(items) <= limit:
        return items
    return items[np.linspace(0, len(items) - 1, limit).round().astype(int)]


def ended_as(history: History, *endings: Ending) -> np.ndarray:
    confirms = history.confirms
    return np.array([n for n, ending in enumerate(history.endings) if ending in endings and n not in confirms], int)


def objective_labels(history: History, unnamed: str = DEFAULT_LABEL) -> list[str]:
    """`unnamed` is for a sole objective that has no name."""
    count, names = len(history.directions), history.objective_names
    return names or ([f"Objective {index}" for index in range(count)] if count > 1 else [unnamed])


def results_of(history: History, objective: int = 0) -> Results:
    return results_by(
        history,
        lambda number: history.values[number][objective],  # type: ignore[index]
        objective_labels(history)[objective],
        history.directions[objective].sign,
    )


def results_by(history: History, value_of: Callable[[int], float], label: str, sign: float) -> Results:
    complete = ended_as(history, Ending.COMPLETE)
    values = np.array([float(value_of(number)) for number in complete.tolist()])
    finite = np.isfinite(values)
    unscored = {
        "pruned": ended_as(history, Ending.PRUNED),
        "not finite": complete[~finite],
        "failed": ended_as(history, Ending.BAD, Ending.ERROR),  # an interruption says nothing of its point
    }
    numbers = complete[finite]
    feasible = history.violations(numbers.tolist()) <= 0
    return Results(history, label, sign, numbers, values[finite], feasible, unscored)


def parameter_names(history: History) -> list[str]:
    """Every name that a trial has had, in the order of first use."""
    return list(dict.fromkeys(name for layout in dict.fromkeys(history.layouts) for name in layout.names))


def chosen_names(history: History, params: Sequence[str] | None) -> list[str]:
    """Those names, checked; or by default all that have had more than one possible value."""
    known = parameter_names(history)
    if params is None:
        varied: set[str] = set()
        constants: dict[str, object] = {}
        for layout in dict.fromkeys(history.layouts):
            for name, distribution in layout.distributions.items():
                if not distribution.single() or constants.setdefault(name, distribution) != distribution:
                    varied.add(name)
        return [name for name in known if name in varied] or known
    if isinstance(params, str):
        raise TypeError(f"params must be a list of names, such as [{params!r}]")
    for name in params:
        if known and name not in known:
            raise ValueError(f"No trial has a parameter {name!r}.{nearest_hint(name, known)}")
    return list(dict.fromkeys(params))
