"""Hyperparameter optimisation that needs few trials, and loses none."""

from trimtab import distributions, exceptions, gradients, logging, samplers, storage, study, trial
from trimtab.exceptions import TrialPruned
from trimtab.space import Categorical, Dependent, Float, Int, Space
from trimtab.study import (
    Study,
    copy_study,
    create_study,
    delete_study,
    get_all_study_names,
    load_study,
    maximize,
    minimize,
)
from trimtab.trial import Trial, TrialState, create_trial

__version__ = "0.1.0"

__all__ = [
    "Categorical",
    "Dependent",
    "Float",
    "Int",
    "Space",
    "Study",
    "Trial",
    "TrialPruned",
    "TrialState",
    "copy_study",
    "create_study",
    "create_trial",
    "delete_study",
    "distributions",
    "exceptions",
    "get_all_study_names",
    "gradients",
    "load_study",
    "logging",
    "maximize",
    "minimize",
    "samplers",
    "storage",
    "study",
    "trial",
]
