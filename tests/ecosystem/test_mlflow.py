import math
import pickle

import pytest
from libraries import library
from support import bowl, random_study

import trimtab as tt
from trimtab import integration


@pytest.fixture(scope="module")
def uri(tmp_path_factory):
    return f"sqlite:///{tmp_path_factory.mktemp('tracker')}/mlflow.db"


@pytest.fixture
def client(uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return library("mlflow").MlflowClient(uri)


def runs_of(client, study):
    """The study's run, and those nested in it by trial number."""
    runs = client.search_runs([client.get_experiment_by_name(study.study_name).experiment_id])
    (parent,) = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    nested = sorted((run for run in runs if run is not parent), key=lambda run: int(run.data.tags["number"]))
    assert {run.data.tags["mlflow.parentRunId"] for run in nested} == {parent.info.run_id}
    return parent, nested


def curve(client, run, key):
    return {metric.step: metric.value for metric in client.get_metric_history(run.info.run_id, key)}


def test_each_trial_is_a_nested_run_also_after_resuming(client, uri, path):
    def objective(trial):
        value = bowl(trial)
        trial.set_user_attr("fold", 3)
        for step in range(3):
            trial.report(value + step, step)
        if trial.number == 1:
            raise tt.TrialPruned
        return {"loss": math.nan if trial.number == 2 else value, "by_class": {"a": 0.5}, "note": "text"}

    for _ in range(2):
        study = random_study(storage=path, study_name="resumed", metric="loss", load_if_exists=True)
        study.optimize(objective, n_trials=2, callbacks=[integration.MLflowCallback(uri)])
    parent, runs = runs_of(client, study)
    assert [run.info.status for run in runs] == ["FINISHED", "KILLED", "FAILED", "FINISHED"]
    for run, trial in zip(runs, study.trials, strict=True):
        assert run.data.params == {"x": str(trial["x"])}
        assert curve(client, run, "intermediate_value") == trial.intermediate_values
        assert (run.data.tags["state"], run.data.tags["fold"]) == (trial.state.name, "3")
        assert run.info.start_time == int(trial.datetime_start.timestamp() * 1000)
    assert runs[3].data.metrics.items() >= {"loss": study.trials[3].value, "by_class/a": 0.5}.items()
    assert "loss" not in runs[1].data.metrics
    assert "NaN" in runs[2].data.tags["fail_reason"]
    assert parent.data.metrics == {"best_loss": study.best_value}
    assert parent.data.tags["best_trial"] == str(study.best_trial.number)


def test_any_names_and_several_objectives_are_logged(client, uri):
    names = ["../up", "a'b", 'a"b', "/root", "", "x" * 400]

    def objective(trial):
        trial.set_user_attr("mlflow.parentRunId", "another")
        return sum(trial.suggest_float(name, 0, 1) for name in names), math.inf

    study = random_study(study_name="it's 100% odd", directions=["minimize"] * 2)
    study.optimize(objective, n_trials=1, callbacks=[integration.MLflowCallback(uri, ["size", "cost (ms)"])])
    (run,) = runs_of(client, study)[1]
    assert sorted(run.data.params.values()) == sorted(map(str, study.trials[0].params.values()))
    assert run.data.metrics.keys() == {"size", "cost _ms_"}
    with pytest.raises(ValueError, match="each of the study's 2"):
        study.optimize(objective, n_trials=1, callbacks=[integration.MLflowCallback(uri, ["one"])])


def test_an_objectives_own_logging_goes_to_its_trials_run(client, uri):
    mlflow, callback = library("mlflow"), integration.MLflowCallback(uri)

    @callback.track_in_mlflow()
    def objective(trial):
        n = trial.suggest_int("n", 1, 2)
        mlflow.log_metric("double", 2 * n)
        return n

    study = random_study(study_name="decorated")
    for _ in range(2):  # the second call only probes the exhausted space
        study.optimize(objective, n_trials=2, callbacks=[callback])
    runs = runs_of(client, study)[1]
    assert [run.data.metrics for run in runs] == [{"value": t["n"], "double": 2 * t["n"]} for t in study.trials]
    assert mlflow.active_run() is None


def test_a_tracker_that_breaks_later_does_not_end_the_study(client, uri, monkeypatch, capsys):
    def refuse(*arguments):
        raise OSError("The tracker is down")

    study, callback = random_study(study_name="outage"), integration.MLflowCallback(uri)
    study.optimize(bowl, n_trials=1, callbacks=[callback])
    monkeypatch.setattr(type(client), "log_batch", refuse)
    study.optimize(bowl, n_trials=2, callbacks=[callback])
    assert len(study.trials) == 3
    assert "Trial 2 could not be logged to MLflow: The tracker is down" in capsys.readouterr().err


def test_a_parameter_that_the_objective_has_logged_is_left_as_it_is(client, uri):
    mlflow, callback = library("mlflow"), integration.MLflowCallback(uri)

    @callback.track_in_mlflow()
    def objective(trial):
        mlflow.log_param("x", "rounded")
        return bowl(trial)

    study = random_study(study_name="own")
    study.optimize(objective, n_trials=1, callbacks=[callback])
    (run,) = runs_of(client, study)[1]
    assert (run.data.params, run.data.metrics) == ({"x": "rounded"}, {"value": study.best_value})


def test_the_current_tracker_and_run_are_those_of_the_search(client, uri):
    mlflow, study = library("mlflow"), random_study()
    mlflow.set_tracking_uri("sqlite:///never-used.db")
    experiment = client.create_experiment("inside")
    callback = integration.MLflowCallback(mlflow_kwargs={"experiment_id": experiment, "nested": True})
    mlflow.set_tracking_uri(uri)
    with mlflow.start_run(experiment_id=experiment) as outer:
        study.optimize(bowl, n_trials=1, callbacks=[callback])
    assert client.get_parent_run(study.user_attrs["mlflow_run_id"]).info.run_id == outer.info.run_id


def test_a_new_database_is_set_up_before_workers_can_race_to_do_it(client, tmp_path):
    library("mlflow").set_tracking_uri(f"sqlite:///{tmp_path}/new.db")
    pickle.dumps(integration.MLflowCallback())
    assert (tmp_path / "new.db").stat().st_size > 0
