import importlib.util
import io
from pathlib import Path

import pytest
from cli_support import command_fixture, files  # noqa: F401
from conftest import require
from support import bowl, random_study, states

import trimtab as tt


@pytest.fixture
def ask(trimtab):
    Path("space.toml").write_text("[x]\nlow = 0\nhigh = 99\n")
    return lambda options="": trimtab(f"ask runs.db --space space.toml --json {options}").json


def test_asking_and_telling_finds_the_optimum(trimtab, address):
    Path("space.toml").write_text("[x]\nlow = 0\nhigh = 99\n")
    for number in range(12):
        creating = [] if number else ["--space", "space.toml", "--maximize", "--seed", "0"]
        trial = trimtab("ask", address, "--json", *creating).json
        assert trial["number"] == number
        assert trimtab("tell", address, number, f"{-((trial['params']['x'] - 30) ** 2):e}").status == 0
    assert trimtab("best", address, "--json").json["params"]["x"] == pytest.approx(30, abs=2)


def test_asking_a_study_whose_space_was_learned(trimtab, path):
    study = random_study(storage=path)
    trimtab("ask runs.db").refused("--space")
    study.optimize(bowl, 2)
    asked = trimtab("ask runs.db --json").json
    assert "the best so far" in trimtab("tell runs.db 2 -1").out
    assert study.best_params == asked["params"]
    assert list(asked["params"]) == ["x"]


def test_a_slip_leaves_the_trial_open(trimtab, ask, path):
    ask("--metric loss")
    trimtab("tell runs.db 0 0,5").refused("'0,5' is neither")
    trimtab("tell runs.db 0").refused("--state fail")
    trimtab("tell runs.db 0 1 2").refused("2 values")
    trimtab("tell runs.db 0", '{"los": 1}').refused("Did you mean 'los'?")
    trimtab("tell runs.db 0 1 --state fail").refused("cannot be told a value")
    trimtab("tell runs.db 1 1").refused("no trial 1")
    told = trimtab("tell runs.db 0 --json", '{"loss": 0.5, "size": 3}').json
    assert (told["value"], told["metrics"]) == (0.5, {"loss": 0.5, "size": 3})
    trimtab("tell runs.db 0 0.1").refused("not running")


@pytest.mark.filterwarnings("always::trimtab.exceptions.TrimtabWarning")
def test_other_endings(trimtab, ask, path):
    for number, ending in enumerate(["--state fail", "--state pruned", "nan", "-inf", "inf"]):
        ask()
        assert trimtab(f"tell runs.db {number} {ending}").status == 0
    assert states(tt.load_study(storage=path)) == ["FAIL", "PRUNED", "FAIL", "FAIL", "COMPLETE"]


def test_several_objectives(trimtab, ask):
    trimtab("ask runs.db --space space.toml --metric a --metric b").refused("one direction for each")
    ask("--minimize --maximize")
    assert trimtab("tell runs.db 0 -1e-3 --json 2").json["values"] == [-0.001, 2]
    trimtab("ask runs.db --maximize").refused("cannot be resumed")


def test_delete_needs_a_name_or_a_yes(trimtab, path, monkeypatch):
    def answer(text):
        terminal = io.StringIO(text)
        terminal.isatty = lambda: True
        monkeypatch.setattr("sys.stdin", terminal)

    for name in "abc":
        tt.create_study(storage=path, study_name=name)
    trimtab("delete runs.db --yes").refused("--study")
    assert trimtab("delete runs.db --study a --json").json == {"deleted": "a"}
    with monkeypatch.context() as monkeypatch:
        answer("\n")
        trimtab("delete runs.db --study b").refused("Nothing was deleted")
        answer("y\n")
        assert trimtab("delete runs.db --study b").status == 0
    trimtab("delete runs.db").refused("--yes")
    assert tt.get_all_study_names(path) == ["c"]
    assert trimtab("delete runs.db --yes").status == 0
    assert tt.get_all_study_names(path) == []


def test_a_study_is_not_deleted_under_a_running_search(trimtab, path):
    study = random_study(storage=path)
    study.optimize(bowl, 1, callbacks=[lambda *_: trimtab("delete runs.db --yes").refused("is running")])
    assert len(study.trials) == 1


@pytest.mark.parametrize("theirs", ["sqlite:///optuna.db", "odd name?.db", "optuna.log"])
def test_a_study_goes_to_optuna_and_back(trimtab, path, theirs):
    require(importlib.util.find_spec("optuna"), "Optuna")
    study = random_study(storage=path, study_name="bowl", direction="maximize")
    study.optimize(bowl, 3)
    assert trimtab("to-optuna runs.db --json", theirs).json == {"name": "bowl", "trials": 3}
    before = files()
    assert Path(theirs.removeprefix("sqlite:///")) in before
    trimtab("from-optuna", theirs, "runs.db").refused("--as")
    trimtab("from-optuna missing.db new.db").refused("does not exist")
    trimtab("from-optuna runs.db new.db").refused("not a database of Optuna's")
    trimtab("to-optuna runs.db runs.db").refused("not a database of Optuna's")
    assert trimtab("from-optuna", theirs, "new.db", "--as", "copy").status == 0
    copy = tt.load_study(storage="new.db", study_name="copy")
    assert [(t.params, t.value) for t in copy.trials] == [(t.params, t.value) for t in study.trials]
    assert copy.best_value == study.best_value
    assert before.items() <= files().items()
