"""Studies, and the loop that runs their trials."""

import importlib
from typing import Any

from trimtab.history import StudyDirection
from trimtab.study.catalog import copy_study, create_study, delete_study, load_study
from trimtab.study.listing import StudySummary, get_all_study_names, get_all_study_summaries
from trimtab.study.shortcuts import maximize, minimize
from trimtab.study.study import Study

__all__ = [
    "Study",
    "StudyDirection",
    "StudySummary",
    "copy_study",
    "create_study",
    "delete_study",
    "get_all_study_names",
    "get_all_study_summaries",
    "load_study",
    "maximize",
    "minimize",
]


def __getattr__(name: str) -> Any:
    if name == "MaxTrialsCallback":  # where Optuna has it
        return importlib.import_module("trimtab.callbacks").MaxTrialsCallback
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
