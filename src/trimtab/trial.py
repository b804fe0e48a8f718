"""Trials, their records and their states."""

from trimtab.execution.trial import Trial
from trimtab.history import FixedTrial, FrozenTrial, TrialState, create_trial

__all__ = ["FixedTrial", "FrozenTrial", "Trial", "TrialState", "create_trial"]
