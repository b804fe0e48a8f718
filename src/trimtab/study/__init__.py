"""Studies, and the loop that runs their trials."""

from trimtab.history import StudyDirection
from trimtab.study.catalog import copy_study, create_study, delete_study, get_all_study_names, load_study
from trimtab.study.shortcuts import maximize, minimize
from trimtab.study.study import Study

__all__ = [
    "Study",
    "StudyDirection",
    "copy_study",
    "create_study",
    "delete_study",
    "get_all_study_names",
    "load_study",
    "maximize",
    "minimize",
]
