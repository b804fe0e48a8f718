"""Pruning for PyTorch Lightning."""

from typing import Any

from trimtab.exceptions import needing
from trimtab.integration.pruning import not_evaluated, report_or_stop
from trimtab.logging import warn

with needing("PyTorchLightningPruningCallback", "Lightning", "lightning"):
    try:
        from lightning.pytorch import Callback
    except ModuleNotFoundError:  # the same library is published under both names
        from pytorch_lightning import Callback


class PyTorchLightningPruningCallback(Callback):  # type: ignore[misc]
    """Reports a logged metric after each validation, and ends the trial when the pruner says so.

    The step is the epoch. A metric of the training loop is reported at the end of each training epoch.

    Args:
        trial: The running trial.
        monitor: A name that the module passes to ``self.log``.
    """

    def __init__(self, trial: Any, monitor: str) -> None:
        self._trial, self.monitor = trial, monitor
        self._has_warned = self._awaits_training = False

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        if trainer.world_size > 1:
            raise ValueError(
                "Pruning needs a trial that trains in one process. Give each trial one device (devices=1), and run "
                "trials side by side with optimize(gpus_per_trial=1, n_jobs=-1)."
            )

    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        if trainer.state.fn == "fit" and not trainer.sanity_checking:
            self._awaits_training |= self.monitor not in trainer.callback_metrics  # or it would be an epoch late
            if not self._awaits_training:
                self._report(trainer)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        if self._awaits_training or not trainer.enable_validation:
            self._report(trainer)

    def _report(self, trainer: Any) -> None:
        if self.monitor in trainer.callback_metrics:
            report_or_stop(self._trial, trainer.callback_metrics[self.monitor], trainer.current_epoch)
        elif not self._has_warned:  # no error: a module's own end of an epoch comes after the callbacks'
            self._has_warned = True
            warn(not_evaluated(self.monitor, trainer.callback_metrics))

    def check_pruned(self) -> None:
        """Does nothing, as a pruned trial has already left ``fit``. Scripts written for Optuna call it."""
