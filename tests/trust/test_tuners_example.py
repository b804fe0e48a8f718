import importlib.util
import runpy
import sys
from pathlib import Path

from conftest import require
from sklearn.datasets import load_iris

import trimtab as tt

SCRIPT = Path(__file__).parents[2] / "examples" / "compare_tuners.py"


def test_the_example_compares_every_sampler_on_a_file(tmp_path, path, monkeypatch, capsys):
    require(importlib.util.find_spec("lightgbm"), "LightGBM")
    require(importlib.util.find_spec("pandas"), "pandas")
    load_iris(as_frame=True).frame.to_csv(tmp_path / "iris.csv", index=False)
    files = [tmp_path / "iris.csv", "--storage", path, "--plot", tmp_path / "page.html"]
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, *map(str, files), "--seeds=2", "--trials=3", "--rounds=5"])
    names = runpy.run_path(str(SCRIPT), run_name="__main__")["SAMPLERS"]
    table = capsys.readouterr().out.partition("lower is better\n")[2].splitlines()
    assert {line.split("  ")[0] for line in table[1:11]} == {*names, "baseline"}
    assert all(line.count("±") == 2 for line in table[1:11])
    assert tt.load_study(storage=path, study_name="compare/baseline/0").best_params == {}
    assert "boosted trees" in (tmp_path / "page.html").read_text()
