"""Methods that decide how far each trial trains. Each reads the history and returns a decision."""

import importlib
from typing import TYPE_CHECKING, Any

from trimtab.schedulers.auto import AutoPruner
from trimtab.schedulers.base import Fork, Move, Pruner, Resume, Review, Scheduler, Start, Stop, Wait

if TYPE_CHECKING:
    from trimtab.schedulers.halving import HyperbandPruner, SuccessiveHalvingPruner
    from trimtab.schedulers.pb2 import PB2
    from trimtab.schedulers.pbt import PBT
    from trimtab.schedulers.percentile import MedianPruner, PercentilePruner
    from trimtab.schedulers.simple import NopPruner, PatientPruner, ThresholdPruner
    from trimtab.schedulers.wilcoxon import WilcoxonPruner

__all__ = [
    "PB2",
    "PBT",
    "AutoPruner",
    "Fork",
    "HyperbandPruner",
    "MedianPruner",
    "Move",
    "NopPruner",
    "PatientPruner",
    "PercentilePruner",
    "Pruner",
    "Resume",
    "Review",
    "Scheduler",
    "Start",
    "Stop",
    "SuccessiveHalvingPruner",
    "ThresholdPruner",
    "Wait",
    "WilcoxonPruner",
]

_HOMES = {
    "HyperbandPruner": "halving",
    "SuccessiveHalvingPruner": "halving",
    "PB2": "pb2",
    "PBT": "pbt",
    "MedianPruner": "percentile",
    "PercentilePruner": "percentile",
    "NopPruner": "simple",
    "PatientPruner": "simple",
    "ThresholdPruner": "simple",
    "WilcoxonPruner": "wilcoxon",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """All but the default are imported on first use, as most studies need none of them."""
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
