import csv
import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_search_in_the_example_learns_from_a_csv_file(tmp_path, monkeypatch, capsys):
    example, path = runpy.run_path(str(ROOT / "examples" / "text_pipeline.py")), tmp_path / "reviews.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "stars"), *zip(*example["made_up_reviews"](150), strict=True)])
    monkeypatch.setattr("sys.argv", ["text_pipeline.py", str(path), "--trees", "6", "--trials", "3"])
    example["main"]()
    shown = capsys.readouterr()
    scores = [float(score) for score in re.findall(r"held out ([\d.]+)", shown.out)]
    assert len(scores) == 7
    assert min(scores) > 0.6
    assert "New best" in shown.err


def test_the_manual_page_runs_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/scikit-learn.md").read_text(), re.DOTALL)), names)
    assert names["grid"].best_score_ > 0.9
    assert names["search"].ensemble_score_ >= names["search"].best_score_ > 0.9
