"""Pruning for LightGBM."""

from typing import TYPE_CHECKING, Any

from trimtab.exceptions import left_out
from trimtab.history import StudyDirection
from trimtab.integration import NO_TUNER
from trimtab.integration.pruning import checked_interval, not_evaluated, report_or_stop
from trimtab.schedulers import AutoPruner


class LightGBMPruningCallback:
    """Reports a metric after each boosting round, and ends the trial when the pruner says so.

    Pass it in ``callbacks`` to ``lightgbm.train``, ``lightgbm.cv`` or an estimator's ``fit``.

    Args:
        trial: The running trial.
        metric: As LightGBM names it in its log, such as ``"binary_logloss"`` or ``"l2"``.
        valid_name: The validation set. In ``cv`` it is by default the mean over the folds.
        report_interval: Report every so many rounds.
    """

    def __init__(self, trial: Any, metric: str, valid_name: str = "valid_0", report_interval: int = 1) -> None:
        self._trial, self._metric, self._valid_name = trial, metric, valid_name
        self._interval = checked_interval(report_interval)
        self._is_checked = False

    def __call__(self, env: Any) -> None:
        if (env.iteration + 1) % self._interval:
            return
        results = {f"{entry[0]} {entry[1]}": entry for entry in env.evaluation_result_list or ()}
        wanted = f"{self._valid_name} {self._metric}"
        if wanted not in results and self._valid_name == "valid_0" and hasattr(env.model, "boosters"):
            wanted = f"valid {self._metric}"
        if wanted not in results:
            raise ValueError(not_evaluated(wanted, results))
        _, _, value, is_higher_better = results[wanted][:4]
        if not self._is_checked:
            self._check_direction(StudyDirection.MAXIMIZE if is_higher_better else StudyDirection.MINIMIZE)
        report_or_stop(self._trial, value, env.iteration)

    def _check_direction(self, direction: StudyDirection) -> None:
        study = getattr(self._trial, "study", None)  # a FixedTrial has none
        if study is not None and study.directions[0] != direction and not isinstance(study.pruner, AutoPruner):
            raise ValueError(
                f"{self._metric!r} is a metric to {direction.name.lower()}, unlike the study's objective, so this "
                "pruner would stop the best trials. Report another metric, or use the default pruner."
            )
        self._is_checked = True


if not TYPE_CHECKING:  # Optuna's module of this name stands in for LightGBM, and tunes in ``train``
    _TUNING = "Dataset LGBMClassifier LGBMModel LGBMRegressor LightGBMTuner LightGBMTunerCV cv train"
    __getattr__ = left_out(__name__, dict.fromkeys(_TUNING.split(), NO_TUNER))
