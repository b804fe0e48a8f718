"""Samplers in Optuna's style, which look at a list of trials and choose one parameter after another."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, ClassVar

from trimtab.history import FrozenTrial, History, TrialState
from trimtab.history.records import given_cell, user_values
from trimtab.history.replica import Replica, kept
from trimtab.samplers.base import Context, Proposal
from trimtab.space import Cell, Distribution, Point, Space


class BaseSampler(ABC):
    """The base of a sampler written as for Optuna. `study` has the reading parts of a `Study`, and `stop`."""

    handles_several_objectives: ClassVar[bool] = True
    _replica_kind: ClassVar[type[Replica]] = Replica

    @abstractmethod
    def infer_relative_search_space(self, study: Any, trial: FrozenTrial) -> dict[str, Distribution]:
        """The parameters that `sample_relative` chooses together."""

    @abstractmethod
    def sample_relative(self, study: Any, trial: FrozenTrial, search_space: dict[str, Distribution]) -> dict[str, Any]:
        """Values for those parameters, once a trial."""

    @abstractmethod
    def sample_independent(self, study: Any, trial: FrozenTrial, param_name: str, param_distribution: Any) -> Any:
        """A value for any other parameter."""

    def before_trial(self, study: Any, trial: FrozenTrial) -> None:  # noqa: B027
        """Called once for each trial, before its values are chosen."""

    def after_trial(  # noqa: B027
        self, study: Any, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Called once a trial's result is stored."""

    def reseed_rng(self) -> None:  # noqa: B027
        """Never called, as a sampler stays in one process."""

    def _raise_error_if_multi_objective(self, study: Any) -> None:
        if len(study.directions) > 1:
            raise ValueError(f"{type(self).__name__} cannot serve a study with several objectives")

    def sample(self, space: Space, history: History, context: Context) -> Proposal:
        return Proposal(kept(history, _Session, self).propose(space, history, context))

    def take_results(self, history: History) -> bool:
        """Calls `after_trial` for the trials that have ended. True if the sampler has asked the study to stop."""
        session = kept(history, _Session, self)
        session.catch_up(history)
        study = session.replica.study
        stops, study._stop_flag = study._stop_flag, False
        return bool(stops)


class StepwiseAdapter(BaseSampler):
    """Drives any object with the methods of `BaseSampler`."""

    def __init__(self, sampler: Any) -> None:
        self.base_sampler = sampler

    def __repr__(self) -> str:
        return f"{type(self).__name__}({type(self.base_sampler).__name__})"

    def infer_relative_search_space(self, study: Any, trial: FrozenTrial) -> dict[str, Distribution]:
        return self.base_sampler.infer_relative_search_space(study, trial)

    def sample_relative(self, study: Any, trial: FrozenTrial, search_space: dict[str, Distribution]) -> dict[str, Any]:
        return self.base_sampler.sample_relative(study, trial, search_space)

    def sample_independent(self, study: Any, trial: FrozenTrial, param_name: str, param_distribution: Any) -> Any:
        return self.base_sampler.sample_independent(study, trial, param_name, param_distribution)

    def before_trial(self, study: Any, trial: FrozenTrial) -> None:
        self.base_sampler.before_trial(study, trial)

    def after_trial(self, study: Any, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None) -> None:
        self.base_sampler.after_trial(study, trial, state, values)


def shared_distributions(trials: Iterable[FrozenTrial]) -> dict[str, Distribution]:
    first, *others = [trial.distributions for trial in trials] or [{}]
    others = [other for other in others if other != first]
    return {name: first[name] for name in sorted(first) if all(other.get(name) == first[name] for other in others)}


@dataclass
class _Draws:
    """What the sampler has said of one trial. A trial may be planned several times, but nothing is drawn twice."""

    relative: Mapping[str, Any] | None = None
    cells: dict[tuple[str, Distribution], Cell] = field(default_factory=dict)


class _Session:
    """One sampler at work on one history."""

    def __init__(self, sampler: BaseSampler) -> None:
        self._sampler, self.replica = sampler, sampler._replica_kind(sampler)
        self._draws: dict[int, _Draws] = {}

    def catch_up(self, history: History) -> None:
        self.replica.catch_up(history, self._end)

    def _end(self, trial: Any, record: FrozenTrial) -> None:
        if self._draws.pop(record.number, None) is None:  # a queued trial, or another program's
            self._sampler.before_trial(self.replica.study, trial)
        self._sampler.after_trial(self.replica.study, trial, self.replica.state(record.state), record.values)

    def propose(self, space: Space, history: History, context: Context) -> Point:
        self.catch_up(history)
        number = context.number
        point: Point = {}
        active: dict[str, Distribution] = {}
        given = {"fixed_params": user_values(history.queued[number], {})} if number in history.queued else {}

        def so_far() -> Any:
            values, now = user_values(point, {}), datetime.now()
            attrs = dict(history.trial_attrs.get(number, ()))
            record = FrozenTrial(number, TrialState.RUNNING, None, values, dict(active), now, None, attrs, given)
            return self.replica.put(record)

        if number not in self._draws:
            self._draws[number] = _Draws()
            self._sampler.before_trial(self.replica.study, so_far())
        for name, parameter in space.steps:
            if name not in point and (distribution := parameter.given(point)) is not None:
                if name in context.fixed:
                    point[name] = context.fixed[name]
                else:
                    point[name] = self._draw(self._draws[number], so_far(), name, distribution)
                active[name] = distribution
        return point

    def _draw(self, draws: _Draws, trial: Any, name: str, distribution: Distribution) -> Cell:
        if distribution.single():
            return distribution.at(0.5)
        sampler, study = self._sampler, self.replica.study
        if draws.relative is None:
            draws.relative = sampler.sample_relative(study, trial, sampler.infer_relative_search_space(study, trial))
        if name in draws.relative:
            with contextlib.suppress(ValueError):
                if distribution.holds(cell := distribution.cell(draws.relative[name])):
                    return cell
        if (name, distribution) not in draws.cells:
            value = sampler.sample_independent(study, trial, name, self.replica.distribution(distribution))
            draws.cells[name, distribution] = given_cell(name, value, distribution)
        return draws.cells[name, distribution]
