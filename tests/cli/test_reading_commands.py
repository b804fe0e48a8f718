import contextlib
import csv
import http.client
import importlib.util
import io
import json
import math
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from cli_support import command_fixture, files  # noqa: F401
from conftest import require
from support import random_study

import trimtab as tt

HOSTILE = "\x1b]0;title\x07\x9b2J\u202e\r\nforged"
COMMANDS = [
    "demo",
    "run",
    "studies",
    "best",
    "trials",
    "advise",
    "report",
    "dashboard",
    "export",
    "ask",
    "tell",
    "delete",
    "from-optuna",
    "to-optuna",
]


def objective(trial):
    x = trial.suggest_float("x", -1, 1)
    if trial.suggest_categorical("kind", ["plain", "deep"]) == "deep":
        trial.suggest_int("depth", 1, 9)
    if trial.number == 2:
        raise KeyError("no such column")
    return {"score": x, "size": trial.number}


@pytest.fixture
def study(path):
    study = random_study(storage=path, study_name="first", direction="maximize", metric="score")
    study.optimize(objective, 8, catch=KeyError)
    return study


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(trimtab, command):
    assert command in trimtab("--help").out
    helped = trimtab(command, "--help")
    assert helped.status == 0
    assert helped.out.startswith(f"usage: trimtab {command}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "usage:"),
        ("bset runs.db", "Did you mean 'best'?"),
        ("best", "STORAGE"),
        ("best runs.db --jsno", "Did you mean '--json'?"),
        ("trials runs.db --top 0", "from 1 up"),
        ("run space.toml ./train --rate {rate}", "after --"),
        ("run space.toml --trial-timeout soon -- x", "such as 90, 10m"),
    ],
)
def test_a_wrong_command_line_exits_with_2(trimtab, line, message):
    trimtab(line).refused(message, status=2)


def test_best(trimtab, study):
    best = trimtab("best runs.db --json").json
    expected = max((t for t in study.trials if t.values), key=lambda t: t.params["x"])
    assert (best["number"], best["value"], best["params"]) == (expected.number, expected.value, expected.params)
    assert f"from trial {expected.number}" in trimtab("best sqlite:///runs.db").out


def test_best_of_several_objectives_is_the_front(trimtab, path):
    study = random_study(storage=path, directions=["minimize", "minimize"], space={"x": tt.Int(0, 3)})
    study.optimize(lambda trial: (trial["x"], abs(trial["x"] - 2)))
    assert sorted(t["values"] for t in trimtab("best runs.db --json").json) == [[0, 2], [1, 1], [2, 0]]
    assert "values_0,values_1" in trimtab("export runs.db").out
    trimtab("trials runs.db --top 1").refused("one objective")


def test_a_study_without_results(trimtab, path):
    tt.create_study(storage=path)
    trimtab("best runs.db --json").refused("No trial is complete")
    assert trimtab("trials runs.db --json").json == trimtab("export runs.db --json").json == []
    assert trimtab("studies runs.db --json").json[0]["best_value"] is None


def test_a_name_is_needed_only_among_several(trimtab, study, path):
    tt.create_study(storage=path, study_name="second")
    trimtab("best runs.db").refused("--study", "'first', 'second'")
    trimtab("best runs.db --study frist").refused("Did you mean 'first'?")
    assert trimtab("best runs.db --study first --json").json["value"] == study.best_value
    first, second = trimtab("studies runs.db --json").json
    assert (first["trials"], first["states"]["FAIL"], first["best_value"]) == (8, 1, study.best_value)
    assert trimtab("studies runs.db").out.splitlines()[2].split() == [second["name"], "minimize", "0"]


def test_trials_are_filtered_ranked_and_shown_in_full(trimtab, study):
    def numbers(options):
        return [trial["number"] for trial in trimtab(f"trials runs.db --json {options}").json]

    assert numbers("") == list(range(8))
    assert numbers("--state fail") == [2]
    assert numbers("--last 2") == [6, 7]
    assert numbers("--top 3") == sorted({*range(8)} - {2}, key=lambda n: -study.trials[n].value)[:3]
    header, *rows = trimtab("trials runs.db").out.splitlines()
    assert header.split() == ["number", "state", "score", "seconds", "x", "kind", "depth", "failure"]
    assert rows[2][header.index("failure") :] == "KeyError: 'no such column'"
    assert 'raise KeyError("no such column")' in trimtab("trials runs.db 2").out
    trimtab("trials runs.db 8").refused("no trial 8")


def test_exports_hold_the_exact_values(trimtab, study):
    assert trimtab("export runs.db -o out.json").status == trimtab("export runs.db -o out.csv").status == 0
    assert [t["params"] for t in json.loads(Path("out.json").read_text())] == [t.params for t in study.trials]
    assert Path("out.csv").read_text() == trimtab("export runs.db").out
    for row, trial in zip(csv.DictReader(io.StringIO(Path("out.csv").read_text())), study.trials, strict=True):
        assert float(row["params_x"]) == trial.params["x"]
        assert row["params_depth"] == str(trial.params.get("depth", ""))
        assert row["value"] == ("" if trial.value is None else repr(trial.value))
        assert row["fail_reason"] == (trial.fail_reason or "")


def test_values_that_json_lacks_are_still_valid_json(trimtab, path):
    study = random_study(storage=path, space={"odd": [{(1, 2): b"x"}], "function": [len]})
    study.optimize(lambda trial: math.inf)
    best = trimtab("best runs.db --json").json
    assert float(best["value"]) == math.inf
    assert best["params"] == {"odd": {"(1, 2)": "b'x'"}, "function": "<builtins.len>"}


def test_no_cell_is_a_formula(trimtab, path):
    formulas = ["=1+1", "+1", "-2+3", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", "a\n=1", 'a;"=1']
    study = random_study(storage=path, space={"=name": formulas})
    study.optimize(lambda trial: trial.set_user_attr("a;=b", trial["=name"]) or -1.5)
    text = trimtab("export runs.db").out
    for delimiter in ",;":
        cells = {cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row}
        assert {cell for cell in cells if cell.strip().startswith(tuple("=+-@"))} <= {"-1.5"}
    rows = list(csv.DictReader(io.StringIO(text)))
    assert {row["value"] for row in rows} == {"-1.5"}
    assert "'=1+1" in {row["params_=name"] for row in rows}


def test_text_cannot_drive_the_terminal(trimtab, path):
    def hostile(trial):
        trial.set_user_attr(HOSTILE, HOSTILE)
        if trial.number == 0:
            raise RuntimeError(HOSTILE)
        return {HOSTILE: trial["x"], "other": HOSTILE}

    study = random_study(storage=path, space={HOSTILE: [HOSTILE], "x": tt.Float(0, 1)}, metric=HOSTILE)
    study.optimize(hostile, 3, catch=RuntimeError)
    for line in ("best", "trials", "trials 0", "trials 1", "export", "export --json", "ask", "studies", "advise"):
        command, *options = line.split()
        ran = trimtab(command, "runs.db", *options)
        assert ran.status == 0
        assert ran.out.replace("\n", "").isprintable()
        assert command == "export" or "\nforged" not in ran.out
    assert trimtab("best", HOSTILE).err.removesuffix("\n").isprintable()
    assert trimtab("best runs.db --json").json["params"][HOSTILE] == HOSTILE


READERS = ["studies", "best", "trials", "export", "advise"]


def test_reading_changes_no_file(trimtab, study):
    Path("notes.txt").write_text("no study")
    before = files()
    for command in READERS:
        assert trimtab(command, "runs.db").status == 0
    for command in [*READERS, "report", "dashboard", "ask", "delete"]:
        trimtab(command, "missing.db").refused("missing.db does not exist")
    for command in READERS:
        trimtab(command, "notes.txt").refused("not a trimtab study file")
    trimtab("export runs.db -o ./runs.db").refused("the storage itself")
    trimtab("report runs.db -o ./runs.db").refused("the storage itself")
    trimtab("export runs.db -o nowhere/out.csv").refused("nowhere/out.csv: No such file")
    assert files() == before


def test_advice_is_printed_and_written_as_a_space_file(trimtab, path):
    study = random_study(storage=path, space={"x": tt.Float(0, 1, limits=(0, 9))}, metric="loss")
    study.optimize(lambda trial: -trial["x"], 40)
    advice = study.advise()
    assert trimtab("advise runs.db -o next.toml").out == f"{advice}\n"
    assert trimtab("advise runs.db --json --objective loss").json == advice.to_json()
    assert tomllib.loads(Path("next.toml").read_text())["x"]["high"] == advice.space["x"].high > 1
    trimtab("advise runs.db --objective 1").refused("objective")


def test_report(trimtab, study, path):
    before = path.read_bytes()
    assert trimtab("report runs.db --output out.html").status == 0
    assert f"{study.best_value:.6g}" in Path("out.html").read_text(encoding="utf-8")
    assert path.read_bytes() == before
    trimtab("report runs.db -o nowhere/out.html").refused("nowhere")
    assert trimtab("report runs.db --json").json == {"report": "report.html"}


def test_a_dash_is_standard_output_and_no_file(trimtab, path):
    random_study(storage=path, space={"x": tt.Int(0, 5)}).optimize(lambda trial: trial["x"], 1)
    assert trimtab("report runs.db -o -").out.startswith("<!doctype html>")
    assert trimtab("advise runs.db -o -").out == "[x]\nlow = 0\nhigh = 5\n"
    trimtab("export runs.db -o trials.xlsx").refused("would hold CSV")
    assert not any(Path(name).exists() for name in ("-", "trials.xlsx"))


def test_a_state_may_be_named_as_summaries_name_it(trimtab, study):
    assert {trial["state"] for trial in trimtab("trials runs.db --state failed --json").json} == {"FAIL"}


def test_the_demo_as_json(trimtab):
    require(importlib.util.find_spec("sklearn"), "scikit-learn")
    best = trimtab("demo --trials 1 --json").json
    assert best["number"] == 0
    assert best["held_out"]["tuned"] == pytest.approx(best["held_out"]["untuned"], rel=0.05)


@pytest.mark.parametrize(("options", "opening"), [([], "The dashboard"), (["--json"], '{"address": "http')])
def test_the_dashboard_serves_until_ctrl_c(study, path, options, opening):
    require(importlib.util.find_spec("flask"), "Flask")
    command = [sys.executable, "-m", "trimtab", "dashboard", path, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith(opening)
            port = int(re.search(r"127.0.0.1:(\d+)", line)[1])
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("GET", "/")
                assert connection.getresponse().status in (200, 302)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_best_imports_no_heavy_library(study, path):
    code = "import sys; from trimtab.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, "best", path], text=True)
    assert "Best value" in printed
    assert not {"scipy", "sklearn", "plotly", "pandas", "flask", "optuna"} & set(printed.split())


def test_a_closed_pipe_ends_it_quietly(study, path):
    command = [sys.executable, "-m", "trimtab", "trials", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
