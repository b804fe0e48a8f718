"""The parameters that all trials share, for samplers in Optuna's style. `Study.space` also knows the branches."""

from collections.abc import Iterable
from typing import Any

from trimtab.history import FrozenTrial, TrialState
from trimtab.samplers.stepwise import shared_distributions
from trimtab.space import Distribution

__all__ = ["IntersectionSearchSpace", "intersection_search_space"]


def intersection_search_space(trials: Iterable[FrozenTrial], include_pruned: bool = False) -> dict[str, Distribution]:
    """The distributions that are the same in every complete trial, in the order of their names."""
    states = (TrialState.COMPLETE, TrialState.PRUNED) if include_pruned else (TrialState.COMPLETE,)
    return shared_distributions(trial for trial in trials if trial.state in states)


class IntersectionSearchSpace:
    """`intersection_search_space`, for a study."""

    def __init__(self, include_pruned: bool = False) -> None:
        self._include_pruned = include_pruned

    def calculate(self, study: Any, use_cache: bool = False) -> dict[str, Distribution]:
        return intersection_search_space(study.get_trials(deepcopy=False), self._include_pruned)
