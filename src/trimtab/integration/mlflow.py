"""Logs a study to MLflow: one run for the study, and one nested in it for each trial."""

import contextlib
import functools
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from trimtab.exceptions import needing
from trimtab.execution.attempt import Objective, Restart
from trimtab.execution.probe import Unwind
from trimtab.history import FrozenTrial, TrialState
from trimtab.logging import logger, printable, warn_ignored
from trimtab.space.distributions import is_number

os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")  # or importing it would contact a host that no one named

with needing("MLflowCallback", "MLflow", "mlflow"):
    import mlflow
    from mlflow.entities import Metric, Param, RunTag
    from mlflow.exceptions import MlflowException

RUN_ID = "mlflow_run_id"
_PARENT = "mlflow.parentRunId"
_STATUSES = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}
_LONGEST_KEY, _LONGEST_TEXT = 240, 5000


class MLflowCallback:
    """A callback for `Study.optimize` that logs each trial's parameters, results, named metrics and curve.

    The study's run is noted in its attribute ``mlflow_run_id``, so a resumed study goes on under the same one. Once a
    trial has been logged, trouble with the tracker only gives a warning.

    Args:
        tracking_uri: By default MLflow's current one.
        metric_name: The name of the result, or one for each objective. By default the study's, or else ``"value"``.
        create_experiment: Whether to use an experiment named after the study, and not MLflow's current one.
        mlflow_kwargs: ``experiment_id``, and ``run_name`` and ``tags`` for the trials' runs.
        tag_study_user_attrs: Whether the study's attributes become tags.
        tag_trial_user_attrs: Whether a trial's attributes become tags.
    """

    def __init__(
        self,
        tracking_uri: str | None = None,
        metric_name: str | Sequence[str] | None = None,
        create_experiment: bool = True,
        mlflow_kwargs: Mapping[str, Any] | None = None,
        tag_study_user_attrs: bool = False,
        tag_trial_user_attrs: bool = True,
    ) -> None:
        self._uri, self._metric_name = tracking_uri, metric_name
        self._creates_experiment, self._options = create_experiment, dict(mlflow_kwargs or {})
        self._tags_study, self._tags_trial = tag_study_user_attrs, tag_trial_user_attrs
        for name in self._options.keys() - {"experiment_id", "run_name", "tags", "nested"}:
            warn_ignored("MLflowCallback", f"mlflow_kwargs: {name}")
        self._has_logged = False
        if tracking_uri is not None:
            mlflow.MlflowClient(tracking_uri)  # a mistyped one should not wait for the first trial's end

    def __getstate__(self) -> dict[str, Any]:
        """Opens the tracker before workers do: several that set up one new database at once break its migration."""
        uri = self._uri or mlflow.get_tracking_uri()
        mlflow.MlflowClient(uri)
        return vars(self) | {"_uri": uri}

    def __call__(self, study: Any, trial: FrozenTrial) -> None:
        try:
            self._log(mlflow.MlflowClient(self._uri), study, trial)
            self._has_logged = True
        except Exception as error:
            if not self._has_logged:
                raise
            logger.warning("Trial %d could not be logged to MLflow: %s", trial.number, printable(error))

    def track_in_mlflow(self) -> Callable[[Objective], Objective]:
        """A decorator for the objective, with which its own ``mlflow.log_*`` calls go to the trial's run."""

        def decorate(objective: Objective) -> Objective:
            @functools.wraps(objective)
            def tracked(trial: Any) -> Any:
                if self._uri is not None:
                    mlflow.set_tracking_uri(self._uri)
                client = mlflow.MlflowClient(self._uri)
                run_id = self._trial_run(client, self._experiment(client, trial.study), trial).info.run_id
                trial.set_user_attr(RUN_ID, run_id)
                try:
                    with mlflow.start_run(run_id, nested=True):
                        return objective(trial)
                except (Restart, Unwind):  # this call turned out to be no trial
                    client.delete_run(run_id)
                    raise

            return tracked

        return decorate

    def _experiment(self, client: Any, study: Any) -> str:
        if "experiment_id" in self._options:
            return self._options["experiment_id"]
        if not self._creates_experiment:
            return mlflow.tracking.fluent._get_experiment_id() or "0"
        name = study.study_name
        if client.get_experiment_by_name(name) is None:
            with contextlib.suppress(MlflowException):  # another worker may have been faster
                return client.create_experiment(name)
        found = client.get_experiment_by_name(name)
        return client.create_experiment(name) if found is None else found.experiment_id

    def _trial_run(self, client: Any, experiment: str, trial: Any) -> Any:
        if (run := _noted_run(client, trial)) is None:
            name = self._options.get("run_name", str(trial.number))
            run = client.create_run(experiment, _milliseconds(trial.datetime_start), run_name=name)
        return run

    def _study_run(self, client: Any, study: Any, trial: FrozenTrial) -> Any:
        if (run := _noted_run(client, study)) is None:
            experiment, outer = self._experiment(client, study), mlflow.active_run()
            is_same_tracker = self._uri in (None, mlflow.get_tracking_uri())
            tags = {}
            if outer is not None and is_same_tracker and outer.info.experiment_id == experiment:
                tags[_PARENT] = outer.info.run_id
            run = client.create_run(experiment, _milliseconds(trial.datetime_start), tags, study.study_name)
            study.set_user_attr(RUN_ID, run.info.run_id)
        return run

    def _log(self, client: Any, study: Any, trial: FrozenTrial) -> None:
        names = self._value_names(study)
        parent = self._study_run(client, study, trial)
        parent_id, end = parent.info.run_id, _milliseconds(trial.datetime_complete)
        run = self._trial_run(client, parent.info.experiment_id, trial)

        results = dict(_numbers(trial.metrics)) | dict(_numbers({"constraint": trial.constraints}))
        if trial.state is TrialState.COMPLETE:  # a pruned trial's early value must not rank among the results
            results |= zip(names, trial.values or (), strict=True)
        metrics = [Metric(key, float(value), end, 0) for key, value in _keyed(results)]
        metrics += [Metric("intermediate_value", value, end, step) for step, value in trial.intermediate_values.items()]
        # MLflow refuses a whole batch if it changes a parameter that the objective has logged itself.
        params = [Param(key, _text(value)) for key, value in _keyed(trial.params) if key not in run.data.params]
        tags = [RunTag(key, _text(value)) for key, value in _keyed(self._tags(study, trial))]
        client.log_batch(run.info.run_id, metrics, params, [*tags, RunTag(_PARENT, parent_id)])
        client.set_terminated(run.info.run_id, _STATUSES.get(trial.state), end)

        if len(names) == 1 and (number := study._journal.history.best) is not None:
            best = study.best_trial
            tags = [
                RunTag(key, _text(value)) for key, value in _keyed({"best_trial": number, "best_params": best.params})
            ]
            progress = [
                Metric(key, value, end, trial.number) for key, value in _keyed({f"best_{names[0]}": best.value})
            ]
            client.log_batch(parent_id, progress, (), tags)
        client.set_terminated(parent_id, "FINISHED", end)  # a callback does not learn which trial is the last

    def _value_names(self, study: Any) -> list[str]:
        count, names = len(study.directions), self._metric_name or study.metric_names or "value"
        if isinstance(names, str):
            return [names] if count == 1 else [f"{names}_{index}" for index in range(count)]
        if len(names) != count:
            raise ValueError(f"metric_name needs a name for each of the study's {count} objectives, not {names!r}")
        return list(names)

    def _tags(self, study: Any, trial: FrozenTrial) -> dict[str, Any]:
        attrs = (study.user_attrs if self._tags_study else {}) | (trial.user_attrs if self._tags_trial else {})
        # MLflow's own tags, such as the run's parent, are not for attributes to set.
        tags = {key: value for key, value in attrs.items() if key != RUN_ID and not key.startswith("mlflow.")}
        tags |= {f"{name}_distribution": distribution for name, distribution in trial.distributions.items()}
        tags |= {"fail_reason": trial.fail_reason} if trial.fail_reason else {}
        direction = ", ".join(direction.name for direction in study.directions)
        own = {"number": trial.number, "state": trial.state.name, "direction": direction}
        return tags | own | dict(self._options.get("tags") or {})


def _noted_run(client: Any, owner: Any) -> Any:
    """The run that a study or trial has, unless it was deleted or belongs to another tracker."""
    if (run_id := owner.user_attrs.get(RUN_ID)) is None:
        return None
    try:
        run = client.get_run(run_id)
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return run if run.info.lifecycle_stage == "active" else None


def _numbers(metrics: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in metrics.items():
        if isinstance(value, Mapping):
            yield from _numbers(value, f"{prefix}{name}/")
        elif is_number(value) or isinstance(value, bool):
            yield prefix + name, value


def _keyed(entries: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """With distinct keys that MLflow accepts. Its file store makes paths of them."""
    keyed: dict[str, Any] = {}
    for name, value in entries.items():
        parts = re.sub(r"[^\w\-. /]", "_", name)[:_LONGEST_KEY].split("/")
        key = "/".join(re.sub(r"^\.+|^$", "_", part) for part in parts)
        while key in keyed:
            key += "_"
        keyed[key] = value
    return list(keyed.items())


def _text(value: Any) -> str:
    return str(value)[:_LONGEST_TEXT]


def _milliseconds(moment: datetime | None) -> int:
    return int(1000 * (time.time() if moment is None else moment.timestamp()))
