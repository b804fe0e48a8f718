"""A call of the objective that is no trial: it only shows whether the ranges have changed."""

from collections.abc import Iterator, Mapping
from typing import Any

from trimtab.execution.trial import Job, Link, Trial
from trimtab.space import Distribution


class Unwind(BaseException):
    """Leaves the objective before it starts on its real work."""


class Probe(Trial):
    """Replays a known point, and stops at its last parameter or at the first surprise. Writes nothing."""

    __slots__ = ()

    def __init__(self, job: Job, link: Link, number: int) -> None:
        super().__init__(job, link)
        self.number = number

    def _suggest(self, name: str, distribution: Distribution) -> Any:
        expected = list(self._plan.layout.distributions.items())[len(self._asked) :][:1]
        if name not in self._asked and expected != [(name, distribution)]:
            self._asked[name], self._cells[name] = distribution, distribution.at(0.5)
            raise Unwind
        value = super()._suggest(name, distribution)
        if len(self._asked) == len(self._plan.layout.names):
            raise Unwind
        return value

    def set_user_attr(self, key: str, value: Any) -> None:
        self._user_attrs[key] = value

    def set_constraint(self, key: str, value: float) -> None:
        self._constraints[key] = value

    def set_gradient(self, gradient: Mapping[str, float]) -> None:
        """A probe is no trial, so it has no gradient."""

    def report(self, value: float, step: int) -> None:
        """A probe is no trial, so it has no curve."""

    def should_prune(self) -> bool:
        return False

    def steps(self, count: int) -> Iterator[int]:
        return iter(range(count))

    def save_checkpoint(self, state: Any) -> None:
        """A probe is no trial, so it is never resumed."""
