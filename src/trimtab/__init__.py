"""Hyperparameter optimisation that needs few trials, and loses none."""

import importlib
from typing import TYPE_CHECKING, Any

from trimtab import exceptions, logging

if TYPE_CHECKING:
    from trimtab import callbacks as callbacks
    from trimtab import compat as compat
    from trimtab import distributions, gradients, samplers, schedulers, storage, study, trial
    from trimtab import importance as importance
    from trimtab import integration as integration
    from trimtab import pruners as pruners
    from trimtab import search_space as search_space
    from trimtab import sklearn as sklearn
    from trimtab import storages as storages
    from trimtab import visualization as visualization
    from trimtab.comparison import compare
    from trimtab.exceptions import TrialPruned
    from trimtab.space import Categorical, Dependent, Float, Int, Space
    from trimtab.study import (
        Study,
        copy_study,
        create_study,
        delete_study,
        get_all_study_names,
        get_all_study_summaries,
        load_study,
        maximize,
        minimize,
    )
    from trimtab.trial import Trial, TrialState, create_trial

__version__ = "0.2.0"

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
    "compare",
    "copy_study",
    "create_study",
    "create_trial",
    "delete_study",
    "distributions",
    "exceptions",
    "get_all_study_names",
    "get_all_study_summaries",
    "gradients",
    "load_study",
    "logging",
    "maximize",
    "minimize",
    "samplers",
    "schedulers",
    "storage",
    "study",
    "trial",
]

_HOMES = {"TrialPruned": "exceptions", "compare": "comparison"} | {
    name: home
    for home, names in (("space", "Categorical Dependent Float Int Space"), ("trial", "Trial TrialState create_trial"))
    for name in names.split()
}
_MODULES = (
    "artifacts",
    "callbacks",
    "compat",
    "distributions",
    "gradients",
    "importance",
    "integration",
    "pruners",
    "samplers",
    "schedulers",
    "search_space",
    "sklearn",
    "storage",
    "storages",
    "study",
    "terminator",
    "trial",
    "visualization",
)
_refuse = exceptions.left_out(
    __name__,
    {
        "multi_objective": "Use create_study(directions=[...]).",
        "version": "Use trimtab.__version__.",
        "structs": "Use trimtab.TrialPruned and trimtab.trial.",
    },
)

if not TYPE_CHECKING:  # a type checker would accept any misspelt name

    def __getattr__(name: str) -> Any:
        """Names are imported on first use, so that a worker process loads only what runs a trial."""
        if name in _MODULES:
            return importlib.import_module(f"trimtab.{name}")
        if name not in __all__:
            return _refuse(name)
        globals()[name] = getattr(importlib.import_module(f"trimtab.{_HOMES.get(name, 'study')}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_MODULES})
