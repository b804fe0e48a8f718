"""Files that are not ours, are damaged, or cannot grow."""

import contextlib
import re
import shutil
import sqlite3
from pathlib import Path

import pytest
from support import bowl, random_study, run_program, states

import trimtab as tt
from trimtab.exceptions import StorageError, StudyNotFoundError
from trimtab.history import Event


def execute(path, *statements):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        for statement in statements:
            db.execute(statement)


def ours(path, *statements):
    storage = tt.storage.open_storage(path)
    random_study(storage=storage, study_name="s").optimize(bowl, 3)
    storage.close()
    execute(path, *statements)


def unfinished_write_ahead_log(path):
    code = """
        import sqlite3
        db = sqlite3.connect(sys.argv[1], isolation_level=None)
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE theirs (a); INSERT INTO theirs VALUES (1)")
        os._exit(0)
    """
    run_program(code, path)


def truncated(path):
    ours(path)
    path.write_bytes(path.read_bytes()[:6000])


UNUSABLE = {
    "text": (lambda path: path.write_text("a,b\n1,2\n" * 50), "not a trimtab study"),
    "one byte": (lambda path: path.write_text("\n"), "not a trimtab study"),
    "another database": (lambda path: execute(path, "CREATE TABLE studies (a)"), "not a trimtab study"),
    "another's unfinished log": (unfinished_write_ahead_log, "not a trimtab study"),
    "newer format": (lambda path: ours(path, "PRAGMA user_version = 2"), "newer version"),
    "unknown event": (lambda path: ours(path, """UPDATE trimtab_events SET event = '["Novel"]'"""), "newer version"),
    "cut event": (lambda path: ours(path, "UPDATE trimtab_events SET event = '[' WHERE position = 2"), "damaged"),
    "lost event": (lambda path: ours(path, "DELETE FROM trimtab_events WHERE position = 2"), "damaged"),
    "no events": (lambda path: ours(path, "DELETE FROM trimtab_events"), "damaged"),
    "senseless event": (
        lambda path: ours(path, """UPDATE trimtab_events SET event = '["Finished",99,0,"bad",null,null]'"""),
        "damaged",
    ),
    "truncated": (truncated, "damaged"),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_file_is_explained_and_left_untouched(path, kind):
    make, message = UNUSABLE[kind]
    make(path)
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(StorageError, match=message):
        tt.load_study(storage=path)
    with pytest.raises(StorageError, match=message):
        tt.create_study(storage=path, study_name="s", load_if_exists=True, seed=5)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_reading_never_writes(path):
    with pytest.raises(StudyNotFoundError):
        tt.load_study(storage=path)
    assert not path.exists()
    ours(path)
    before = path.read_bytes()
    assert "3 complete" in tt.load_study(storage=path).summary()
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_an_empty_file_becomes_a_storage(path):
    path.touch()
    ours(path)
    assert tt.get_all_study_names(f"sqlite:///{path}") == ["s"]


def test_a_wrong_address_is_explained(tmp_path):
    for storage, message in [(tmp_path, "is a folder"), (tmp_path / "no" / "runs.db", "does not exist")]:
        with pytest.raises(StorageError, match=message):
            tt.create_study(storage=storage)
    for url in ["mysql://me:hunter2@127.0.0.1/db", "sqlite://runs.db", "", "host=127.0.0.1 password=hunter2"]:
        with pytest.raises(ValueError, match=r"path|file") as raised:
            tt.create_study(storage=url)
        assert "hunter2" not in str(raised.value)


def test_a_full_disk_is_named_and_the_study_opens_whole(path):
    code = """
        import resource
        study = tt.create_study(storage=sys.argv[1], sampler=RANDOM)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, resource.RLIM_INFINITY))
        objective = lambda trial: {"loss": trial.suggest_float("x", 0, 1), "padding": "x" * 3000}
        study = tt.create_study(storage=sys.argv[1], load_if_exists=True, metric="loss")
        study.optimize(objective, 1000, callbacks=[lambda _, trial: print(trial.value)])
    """
    result = run_program(code, path)
    assert "StorageError" in result.stderr
    assert "disk may be full" in result.stderr
    shown = list(map(float, result.stdout.split()))
    study = tt.load_study(storage=path)
    assert shown
    assert [trial.value for trial in study.trials if trial.value is not None] == shown
    study.optimize(bowl, 2)
    assert states(study).count("COMPLETE") == len(shown) + 2


def test_the_first_format_still_opens(path):
    """Never regenerate this file: it stands for the studies that users have."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript(Path(__file__).with_name("format_1.sql").read_text())
    study = tt.load_study(study_name="s", storage=shutil.copy(path, path.with_name("copy.db")))
    assert states(study) == ["COMPLETE", "FAIL", "PRUNED", "RUNNING", "WAITING"]
    best = study.best_trial
    assert (best.params, best.metrics) == ({"x": 0.5, "kind": True, "n": 3}, {"score": 0.5, "size": 3})
    assert (best.intermediate_values, best.user_attrs, study.user_attrs) == ({0: 0.25}, {"a": [1]}, {"owner": "me"})
    assert (study.direction.name, best.constraints) == ("MAXIMIZE", {"size": -1})
    assert study.trials[2].params == {"x": 0.5585471090433725, "kind": 1, "late": 2}
    several = tt.load_study(study_name="several", storage=path)
    assert ([trial.values for trial in several.best_trials], several.space.size) == ([[1, 1], [2, 2]], 3)


def test_the_manual_gives_the_fields_of_every_event():
    manual = (Path(__file__).parents[2] / "docs" / "storage.md").read_text()
    for kind in Event.__args__:
        fields = next(line for line in manual.splitlines() if line.startswith(f"| `{kind.__name__}`")).split("|")[2]
        assert tuple(re.findall(r"\w+", fields)) == kind._fields


def test_a_file_that_is_deleted_during_a_search_is_named_as_the_cause(path):
    with pytest.raises(StorageError, match="moved or deleted"):
        random_study(storage=path).optimize(bowl, n_trials=2, callbacks=[lambda *_: path.unlink()])


def test_learning_a_space_stores_each_range_once(path):
    def objective(trial):
        return sum(trial.suggest_float(f"x{i}", 0, 1) for i in range(20))

    study = random_study(storage=path)
    study.optimize(objective, n_trials=2)
    with contextlib.closing(sqlite3.connect(path)) as db:
        assert sum(text.count('"Float"') for (text,) in db.execute("SELECT event FROM trimtab_events")) == 20
    assert tt.load_study(storage=path).trials == study.trials
