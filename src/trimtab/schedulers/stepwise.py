"""Pruners in Optuna's style, which look at a list of trials and answer yes or no."""

from abc import abstractmethod
from typing import Any, ClassVar

from trimtab.history import FrozenTrial, History
from trimtab.history.replica import Replica, kept
from trimtab.schedulers.base import Pruner, Review


class BasePruner(Pruner):
    """The base of a pruner written as for Optuna. `study` has the reading parts of a `Study`."""

    _replica_kind: ClassVar[type[Replica]] = Replica

    @abstractmethod
    def prune(self, study: Any, trial: FrozenTrial) -> bool:
        """Whether a running trial should stop, given what it has reported."""

    def review(self, history: History, number: int) -> Review:
        replica = kept(history, self._replica_kind, self)
        replica.catch_up(history)
        return Review.STOP if self.prune(replica.study, replica.trial(number)) else Review.CONTINUE


class PrunerAdapter(BasePruner):
    """Drives any object with the method of `BasePruner`."""

    def __init__(self, pruner: Any) -> None:
        self.pruner = pruner

    def __repr__(self) -> str:
        return f"{type(self).__name__}({type(self.pruner).__name__})"

    def prune(self, study: Any, trial: FrozenTrial) -> bool:
        return self.pruner.prune(study, trial)
