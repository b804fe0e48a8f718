import runpy
import sys
from pathlib import Path

from libraries import library

SCRIPT = Path(__file__).parents[2] / "examples" / "parallel_search.py"


def test_the_example_compares_both_samplers_and_logs_every_trial(tmp_path, monkeypatch, capsys):
    mlflow, tracker = library("mlflow"), f"sqlite:///{tmp_path}/mlflow.db"
    library("lightgbm")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(SCRIPT), "--trials", "3", "--tracker", tracker])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    rows = {line.split()[0]: float(line.split()[1]) for line in capsys.readouterr().out.splitlines()[1:4]}
    assert list(rows) == ["untuned", "GP-UCB", "TPE"]

    client = mlflow.MlflowClient(tracker)
    for name in ("GP-UCB", "TPE"):
        runs = client.search_runs([client.get_experiment_by_name(name).experiment_id], "tags.state = 'COMPLETE'")
        assert [run.data.metrics.keys() for run in runs] == [{"mse", "mae", "r2"}] * 3
        assert round(min(run.data.metrics["mse"] for run in runs), 4) == rows[name]
