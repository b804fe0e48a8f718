"""Bridges to Optuna and Ray Tune. Each name needs its library, which is imported on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from trimtab.exceptions import needing

if TYPE_CHECKING:
    from trimtab.compat.adapters import OptunaPruner, OptunaSampler
    from trimtab.compat.exporting import to_optuna
    from trimtab.compat.importing import from_optuna
    from trimtab.compat.inside_optuna import TrimtabSampler
    from trimtab.compat.inside_tune import TrimtabSearch

__all__ = ["OptunaPruner", "OptunaSampler", "TrimtabSampler", "TrimtabSearch", "from_optuna", "to_optuna"]

_HOMES = {
    "OptunaPruner": "adapters",
    "OptunaSampler": "adapters",
    "TrimtabSampler": "inside_optuna",
    "TrimtabSearch": "inside_tune",
    "from_optuna": "importing",
    "to_optuna": "exporting",
}
_OPTUNA, _RAY = ("Optuna", "optuna", "optuna"), ("Ray Tune", "ray.tune", "ray[tune]")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        library, module, requirement = _RAY if name == "TrimtabSearch" else _OPTUNA
        with needing(f"{__name__}.{name}", library, requirement):
            importlib.import_module(module)
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
