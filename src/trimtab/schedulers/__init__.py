"""Methods that decide how far each trial trains. Each reads the history and returns a decision."""

from trimtab.schedulers.auto import AutoPruner
from trimtab.schedulers.base import Fork, Move, Pruner, Resume, Review, Scheduler, Start, Stop, Wait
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
