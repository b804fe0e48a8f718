"""Pruning for XGBoost."""

from typing import Any

from trimtab.exceptions import needing
from trimtab.integration.pruning import checked_interval, not_evaluated, report_or_stop

with needing("XGBoostPruningCallback", "XGBoost", "xgboost"):
    from xgboost.callback import TrainingCallback


class XGBoostPruningCallback(TrainingCallback):  # type: ignore[misc]
    """Reports a metric after each boosting round, and ends the trial when the pruner says so.

    Pass it in ``callbacks`` to ``xgboost.train``, ``xgboost.cv`` or an estimator's constructor.

    Args:
        trial: The running trial.
        observation_key: The data set and the metric, as in XGBoost's log: ``"validation_0-logloss"`` for an
            estimator, or ``"test-logloss"`` for the mean over the folds of ``cv``.
        report_interval: Report every so many rounds.
    """

    def __init__(self, trial: Any, observation_key: str, report_interval: int = 1) -> None:
        super().__init__()
        self._trial, self._key, self._interval = trial, observation_key, checked_interval(report_interval)

    def after_iteration(self, model: Any, epoch: int, evals_log: dict[str, dict[str, list[Any]]]) -> bool:
        latest = {f"{data}-{name}": log[-1] for data, logs in evals_log.items() for name, log in logs.items()}
        if self._key not in latest:
            raise ValueError(not_evaluated(self._key, latest))
        if (epoch + 1) % self._interval == 0:
            value = latest[self._key]
            report_or_stop(self._trial, value[0] if isinstance(value, tuple) else value, epoch)  # cv adds the spread
        return False
