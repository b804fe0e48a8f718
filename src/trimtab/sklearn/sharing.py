"""Finds the work that candidates have in common, and keeps fitted prefixes within a memory bound."""

import threading
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

from trimtab.sklearn.pipelines import Step, steps_of
from trimtab.sklearn.problem import Params, Problem
from trimtab.sklearn.trees import COUNT_NAMES, family_of, is_count
from trimtab.space.labels import is_literal, label_of

Settings = tuple[Hashable, ...]
"""What a candidate sets in each of the first steps of the pipeline."""


class Unit(NamedTuple):
    """Candidates that one fit on each fold serves."""

    members: list[int]
    count_name: str | None
    prefixes: list[Settings]
    """Those worth keeping, shortest first."""


def _token(params: Params, names: Iterable[str]) -> Hashable:
    """Equal only for equal values. Objects that look alike need not be alike, so they count by identity."""

    def token(value: Any) -> Any:
        return (type(value), label) if is_literal(label := label_of(value)) else id(value)

    return frozenset((name, token(params[name])) for name in names)


class Planner:
    """`fleeting` names the continuous parameters of a search that goes on, or is None if all candidates are known."""

    def __init__(self, problem: Problem, fleeting: Container[str] | None = None) -> None:
        self._problem, self._fleeting = problem, fleeting
        is_whole = any(name.endswith("X_val") for name in problem.fit_params)  # the pipeline may transform those rows
        *self._transformers, self._last = [Step("", problem.estimator, {})] if is_whole else steps_of(problem.estimator)

    def units(self, candidates: Sequence[Params]) -> list[Unit]:
        """In an order that keeps the users of each prefix together."""
        settings = [self._settings(params) for params in candidates]
        users = Counter(own[: depth + 1] for own in settings for depth in range(len(own)))

        def is_worth_keeping(own: Settings, depth: int) -> bool:
            if self._fleeting is not None:
                return depth == len(own) or bool(own[depth])
            return users[own[:depth]] > (max(users[own[: depth + 1]], 1) if depth < len(own) else 1)

        units = []
        for members, count_name in self._families(candidates):
            own = settings[members[0]]
            depths = [depth for depth in range(1, len(own) + 1) if is_worth_keeping(own, depth)]
            units.append(Unit(members, count_name, [own[:depth] for depth in depths]))
        places = {prefix: place for place, prefix in enumerate(users)}
        return sorted(units, key=lambda unit: [places[prefix] for prefix in unit.prefixes])

    def _settings(self, params: Params) -> Settings:
        steps = [*self._transformers, self._last]
        if len(steps) == 1 or not all(any(step.owns(name) for step in steps) for name in params):
            return ()  # the candidate may change which steps there are
        settings = []
        for step in self._transformers:
            names = [name for name in params if step.owns(name)]
            if self._fleeting is not None and any(name in self._fleeting for name in names):
                break
            settings.append(_token(params, names))
        return tuple(settings)

    def _families(self, candidates: Sequence[Params]) -> list[tuple[list[int], str | None]]:
        count_names = [self._last.name_of(name) for name in COUNT_NAMES]
        groups: dict[tuple[str | None, Hashable], list[int]] = defaultdict(list)
        for index, params in enumerate(candidates):
            name = next((name for name in count_names if is_count(params.get(name))), None)
            groups[name, index if name is None else _token(params, params.keys() - {name})].append(index)
        families: list[tuple[list[int], str | None]] = []
        for (name, _), members in groups.items():
            if len(members) > 1 and self._can_share_trees(candidates[members[0]], name):
                families.append((members, name))
            else:
                families += [([index], None) for index in members]
        return sorted(families, key=lambda family: family[0][0])

    def _can_share_trees(self, params: Params, count_name: str | None) -> bool:
        last = steps_of(self._problem.configured(params))[-1]
        family = family_of(last.model)
        if family is None or last.name_of(family.count_name) != count_name:
            return False
        keywords = {name.rpartition("__")[2] for name in self._problem.fit_params}  # such as callbacks, or a monitor
        return keywords <= {"sample_weight"} and (family.is_whole or not self._problem.needs_whole_model)


class PrefixCache:
    """Pickled stages. Those used longest ago make room, but never for others that are needed at the same time."""

    def __init__(self, limit: float) -> None:
        self.limit, self.size = limit, 0
        self._stages: dict[Hashable, bytes] = {}
        self._refused: set[Hashable] = set()
        self._lock = threading.Lock()

    def lacks(self, key: Hashable) -> bool:
        """False also for a stage that failed or found no room, as fitting it again would be wasted."""
        return self.limit > 0 and key not in self._stages and key not in self._refused

    def latest(self, keys: Sequence[Hashable]) -> bytes | None:
        """The last of these that is here."""
        with self._lock:
            for key in reversed(keys):
                if key in self._stages:
                    self._stages[key] = self._stages.pop(key)
                    return self._stages[key]
        return None

    def put(self, key: Hashable, stage: bytes | None, needed: Collection[Hashable]) -> None:
        with self._lock:
            held = sum(len(self._stages[other]) for other in needed if other in self._stages)
            if stage is None or held + len(stage) > self.limit:
                self._refused.add(key)
                return
            while self.size + len(stage) > self.limit:
                self.size -= len(self._stages.pop(next(other for other in self._stages if other not in needed)))
            self._stages[key] = stage
            self.size += len(stage)
