"""Methods that decide how far each trial trains. Each reads the history and returns a decision."""

from trimtab.schedulers.auto import AutoPruner
from trimtab.schedulers.base import Fork, Move, Pruner, Resume, Review, Scheduler, Start, Stop, Wait

__all__ = ["AutoPruner", "Fork", "Move", "Pruner", "Resume", "Review", "Scheduler", "Start", "Stop", "Wait"]
