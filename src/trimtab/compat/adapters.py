"""Optuna's samplers and pruners, at work in a trimtab study."""

import copy
from typing import Any

import optuna

from trimtab.compat.translation import optuna_quietened, their_distribution, with_constraints
from trimtab.history import FrozenTrial, History, TrialState
from trimtab.history.replica import Replica
from trimtab.samplers.stepwise import StepwiseAdapter
from trimtab.schedulers.stepwise import PrunerAdapter
from trimtab.space import Distribution


class _OptunaReplica(Replica):
    """A real Optuna study in memory, so that its private parts work too. A trial's id there is its number."""

    def __init__(self, reader: Any) -> None:
        super().__init__(reader)
        self._storage, self._stored = optuna.storages.InMemoryStorage(), 0

    def _new_study(self, history: History) -> Any:
        with optuna_quietened():
            study = optuna.create_study(
                storage=self._storage,
                study_name=f"trimtab-{history.seed_of(0)}",  # from which Hyperband draws its brackets
                directions=history.settings["directions"],
                sampler=getattr(self.reader, "base_sampler", None),
                pruner=getattr(self.reader, "pruner", None),
            )
        for key, value in history.system_attrs.get(None, {}).items():
            self._storage.set_study_system_attr(study._study_id, key, value)
        return study

    def catch_up(self, history: History, on_end: Any = None) -> None:
        super().catch_up(history, on_end)
        for key, value in history.user_attrs.items():
            self.study.set_user_attr(key, value)

    def put(self, record: FrozenTrial) -> Any:
        if record.number == self._stored:
            self._storage.create_new_trial(self.study._study_id)
            self._stored += 1
        trial = self.trial(record.number)
        trial.state = self.state(TrialState.RUNNING if record.state.is_finished() else record.state)
        trial.params, trial.user_attrs = record.params, record.user_attrs
        trial.distributions = {name: their_distribution(d) for name, d in record.distributions.items()}
        trial.intermediate_values = record.intermediate_values
        trial.system_attrs = with_constraints(trial.system_attrs | record.system_attrs, record.constraints)
        if record.state.is_finished():
            self._storage.set_trial_state_values(record.number, self.state(record.state), record.values)
            trial = self.trial(record.number)
        trial.datetime_start, trial.datetime_complete = record.datetime_start, record.datetime_complete
        self.study._thread_local.cached_all_trials = None
        self.study._thread_local.in_optimize_loop = True  # so that stop() is allowed
        return trial

    def trial(self, number: int) -> Any:
        return self._storage.get_trial(number)

    def distribution(self, distribution: Distribution) -> Any:
        return copy.copy(their_distribution(distribution))

    def state(self, state: TrialState) -> Any:
        return optuna.trial.TrialState(state)


class OptunaSampler(StepwiseAdapter):
    """Lets a subclass of ``optuna.samplers.BaseSampler`` choose a trimtab study's points.

    `create_study` applies this by itself. A repeat is replaced by a random point, as with any sampler.
    """

    _replica_kind = _OptunaReplica

    def __init__(self, sampler: Any) -> None:
        if not isinstance(sampler, optuna.samplers.BaseSampler):
            raise TypeError(f"OptunaSampler takes one of Optuna's samplers, not {sampler!r}")
        super().__init__(sampler)
        self.constraints_func = getattr(sampler, "_constraints_func", None)


class OptunaPruner(PrunerAdapter):
    """Lets a subclass of ``optuna.pruners.BasePruner`` stop a trimtab study's trials.

    `create_study` applies this by itself.
    """

    _replica_kind = _OptunaReplica

    def __init__(self, pruner: Any) -> None:
        if not isinstance(pruner, optuna.pruners.BasePruner):
            raise TypeError(f"OptunaPruner takes one of Optuna's pruners, not {pruner!r}")
        super().__init__(pruner)
