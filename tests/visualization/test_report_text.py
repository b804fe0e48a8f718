import ast
import html
import re

import pytest
from shown_studies import trade_off_study
from support import bowl, random_study

import trimtab as tt
from trimtab.visualization.panels import View
from trimtab.visualization.report import report_html


def words(markup):
    without_code = re.sub(r"<(script|style)\b.*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", without_code)).split())


@pytest.mark.parametrize(
    ("direction", "values", "gain"),
    [
        ("minimize", [4, 5, 1], "first trial 3 (75.0%) trial 0 gave 4"),
        ("maximize", [-4, -5, -1], "first trial 3 (75.0%) trial 0 gave -4"),
        ("maximize", [-4, 2], "first trial 6 trial 0 gave -4"),
        ("minimize", [0, -2], "first trial 2 trial 0 gave 0"),
        ("minimize", [float("nan"), 4, 2], "first result 2 (50.0%) trial 1 gave 4"),
        ("minimize", [1, 2], "first trial none"),
    ],
)
def test_the_gain(direction, values, gain):
    study = random_study(direction=direction)
    study.optimize(lambda trial: 0 * bowl(trial) + values[trial.number], len(values))
    assert f"Gain over the {gain}" in words(study._repr_html_())


def test_the_answer_comes_before_the_plots():
    def objective(trial):
        return trial.suggest_int("depth", 1, 4) + bowl(trial) + trial.seed % 10 / 1e4

    study = random_study()
    study.optimize(objective, 30)
    verdict = study.confirm(objective, top=2, repeats=3).verdict
    text = words(report_html(study))
    pieces = ["30 complete", f"{study.best_value:.6g}", "depth 1", "Warning", verdict, "Advice", "Optimisation history"]
    assert sorted(pieces, key=text.index) == pieces


def test_several_objectives_open_with_the_front():
    study = trade_off_study()
    text = words(report_html(study))
    assert f"Best trade-offs {len(study.best_trials)}" in text
    assert "Pareto front" in text
    assert "Advice" not in text


def test_a_report_does_not_grow_with_the_study():
    study = random_study(space={"x": tt.Float(0, 1), "y": tt.Float(0, 1)})
    sizes = []
    for total in (2000, 6000):
        study.optimize(lambda params: params["x"], total_trials=total)
        sizes.append(len(text := report_html(study)))
    assert "Shows 1,000 of 6,000 trials" in text
    assert sizes[1] - sizes[0] < 50_000


def test_a_wrong_path_is_refused_and_the_storage_is_safe(path):
    study = random_study(storage=path)
    for wrong, message in ((path, "holds the study"), (path.parent, "is a folder"), (path.parent / "a/b", "not exist")):
        with pytest.raises((OSError, ValueError), match=message):
            study.save_report(wrong)
    assert tt.get_all_study_names(path) == [study.study_name]
    study.save_report(path.with_name("report.html"))
    assert "No trial is complete yet" in path.with_name("report.html").read_text(encoding="utf-8")


def test_the_best_settings_can_be_copied_exactly():
    study = random_study(space={"it's": tt.Float(1e6, 1e6 + 1), "kind": tt.Categorical(["<a>\n", "1"])})
    study.optimize(lambda trial: trial["it's"], 3)
    code = re.search(r"exact values</summary><pre>(.*?)</pre>", study._repr_html_(), re.DOTALL)[1]
    assert ast.literal_eval(html.unescape(code)) == study.best_params


@pytest.mark.parametrize(
    ("direction", "offset", "worst", "is_far"),
    [
        ("maximize", -9, -1e8, True),
        ("minimize", -9, 1e30, True),
        ("minimize", 1, 1e30, True),
        ("minimize", 1, 4, False),
    ],
)
def test_a_diverged_trial_does_not_flatten_the_plots(direction, offset, worst, is_far):
    study = random_study(direction=direction)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 1) + (offset if trial.number else worst), 12)
    panels = View(study._journal.read(), {}).panels()
    for key in ("history-0", "slices-0"):
        drawn = {trace["name"]: list(trace.get("customdata", ())) for trace in panels[key].draw().sketch["data"]}
        assert drawn.get("off scale", []) == [0] * is_far
        assert drawn["Trials"] == list(range(is_far, 12))
    others = [trial.value for trial in study.trials[1:]]
    assert panels["edf"].draw().sketch["layout"]["xaxis"].get("range") == (
        [min(others), max(others)] if is_far else None
    )
