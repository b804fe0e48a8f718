"""Trials, their records and their states."""

from trimtab.execution.trial import Trial
from trimtab.history import FixedTrial, FrozenTrial, TrialState, create_trial
from trimtab.space.suggest import Suggests as BaseTrial

__all__ = ["BaseTrial", "FixedTrial", "FrozenTrial", "Trial", "TrialState", "create_trial"]
