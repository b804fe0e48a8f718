"""Samplers and pruners in Optuna's style, made to fit a study."""

import importlib
import sys
from typing import Any

from trimtab.samplers.optuna_style import overrides_optunas_methods
from trimtab.samplers.stepwise import StepwiseAdapter
from trimtab.schedulers import Pruner
from trimtab.schedulers.stepwise import BasePruner, PrunerAdapter


def adapted(method: Any) -> Any:
    """A sampler or scheduler as a study can use it. Optuna's classes can only occur if the user has imported it."""
    optuna = sys.modules.get("optuna")
    if optuna is not None and isinstance(method, optuna.samplers.BaseSampler):
        return importlib.import_module("trimtab.compat").OptunaSampler(method)
    if optuna is not None and isinstance(method, optuna.pruners.BasePruner):
        return importlib.import_module("trimtab.compat").OptunaPruner(method)
    if overrides_optunas_methods(method):
        return StepwiseAdapter(method)
    is_built_on_ours = isinstance(method, Pruner) and not isinstance(method, BasePruner)
    return PrunerAdapter(method) if is_built_on_ours and type(method).prune is not Pruner.prune else method


def as_given(method: Any) -> Any:
    if isinstance(method, StepwiseAdapter):
        return method.base_sampler
    return method.pruner if isinstance(method, PrunerAdapter) else method
