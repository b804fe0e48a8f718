"""The default pruner."""

from dataclasses import dataclass

from trimtab.history import History
from trimtab.schedulers.base import Pruner, Review


@dataclass
class AutoPruner(Pruner):
    def review(self, history: History, number: int) -> Review:
        return Review.CONTINUE
