import importlib
import inspect
import warnings

import pytest
from libraries import library, quiet_optuna  # noqa: F401
from optuna_scripts import SCRIPTS
from support import bowl, run_program

import trimtab as tt
from trimtab.exceptions import StorageError, TrimtabWarning

MODULES = (
    ". .artifacts .distributions .exceptions .importance .integration .logging .pruners .samplers .samplers.nsgaii"
)
MODULES += " .search_space .storages .storages.journal .study .terminator .trial .visualization"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("script", SCRIPTS)
def test_a_script_shows_the_same_under_both_libraries(optuna, script, tmp_path, monkeypatch):
    shown = []
    for module in (optuna, tt):
        (folder := tmp_path / module.__name__).mkdir()
        monkeypatch.chdir(folder)
        shown.append(list(script(module)))
    assert shown[1] == shown[0] != []


def public_names(module):
    own = (n for n, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__)
    return [name for name in getattr(module, "__all__", own) if not name.startswith("_") or name == "__version__"]


def takes(ours, theirs):
    """The names of Optuna's arguments that ours lacks."""
    ours, theirs = (inspect.signature(function).parameters for function in (ours, theirs))
    is_open = any(parameter.kind is parameter.VAR_KEYWORD for parameter in ours.values())
    return [] if is_open else [name for name in theirs if name not in ours]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", MODULES.split())
def test_each_of_optunas_names_exists_or_says_what_to_use(optuna, path):
    theirs, ours = (importlib.import_module(path, package) for package in ("optuna", "trimtab"))
    unanswered = []
    for name in public_names(theirs):
        try:
            exec(f"from {ours.__name__} import {name}", {})
        except ImportError as error:
            if not str(error).startswith(f"{ours.__name__} has no {name}. "):
                unanswered.append(name)
    assert unanswered == []


@pytest.mark.parametrize("path", ["Study", "Trial", "trial.FrozenTrial", "trial.FixedTrial", "study.StudySummary"])
def test_optunas_methods_are_there_with_their_arguments(optuna, path):
    theirs, ours = (
        eval(path, vars(module) | {n: getattr(module, n) for n in path.split(".")[:1]}) for module in (optuna, tt)
    )
    made = tt.trial.FixedTrial({}) if ours is tt.trial.FixedTrial else ours
    for name, member in inspect.getmembers(theirs, lambda member: True):
        if not name.startswith("_"):
            assert hasattr(made, name) or name in getattr(ours, "__dataclass_fields__", ()), name
            assert not inspect.isfunction(member) or takes(getattr(ours, name), member) == [], name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("package", ["samplers", "pruners"])
def test_samplers_and_pruners_take_all_of_optunas_arguments_at_their_defaults(optuna, package):
    required = {
        "search_space": {"x": [0]},
        "fixed_params": {},
        "base_sampler": tt.samplers.RandomSampler(),
        "wrapped_pruner": None,
        "patience": 1,
        "percentile": 50,
        "upper": 1,
        "inc_popsize": 2,
    }
    ours = getattr(tt, package)
    kinds = [name for name in getattr(optuna, package).__all__ if name in ours.__all__ and name[0] in "CGHMNPQRSTW"]
    assert len(kinds) >= 8
    for name in kinds:
        parameters = inspect.signature(getattr(getattr(optuna, package), name)).parameters.values()
        getattr(ours, name)(**{p.name: required.get(p.name, p.default) for p in parameters})


def test_an_argument_with_no_meaning_warns_once_and_the_rest_apply(monkeypatch, path):
    monkeypatch.setattr(tt.logging, "_ignored", set())
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            sampler = tt.samplers.GPSampler(deterministic_objective=True, n_startup_trials=7)
            storage = tt.storages.RDBStorage(f"sqlite:///{path}", heartbeat_interval=60)
            tt.create_study(sampler=tt.samplers.TPESampler(), storage=storage).optimize(bowl, n_trials=1)
    assert [(str(w.message).split("=")[0], w.category, w.filename) for w in caught] == [
        ("GPSampler(deterministic_objective", TrimtabWarning, __file__),
        ("RDBStorage(heartbeat_interval", TrimtabWarning, __file__),
    ]
    assert sampler.n_startup_trials == 7
    with pytest.raises(TypeError, match="kapa"):
        tt.samplers.GPSampler(kapa=1)


def test_bounds_that_are_not_whole_are_rounded_inwards():
    study = tt.create_study()
    with pytest.warns(TrimtabWarning, match="'half'.*rounded inwards"):
        study.optimize(lambda trial: trial.suggest_int("half", 0.5, 7 / 2), n_trials=9)
    assert sorted(trial.value for trial in study.trials) == [1, 2, 3]


def test_a_record_says_how_to_get_a_changed_one():
    with pytest.raises(AttributeError, match=r"replace\(trial, values="):
        tt.create_trial(value=1).value = 2


def test_an_optuna_journal_names_the_import_command(optuna, tmp_path):
    journal = optuna.storages.journal.JournalFileBackend(str(tmp_path / "old runs.log"))
    optuna.create_study(storage=optuna.storages.JournalStorage(journal))
    with pytest.raises(StorageError, match=r"trimtab from-optuna '.*old runs\.log' "):
        tt.load_study(storage=tmp_path / "old runs.log")


def test_a_name_that_is_left_out_says_what_to_use():
    with pytest.raises(ImportError, match=r"JournalStorage.*storage='runs\.db'"):
        tt.storages.JournalStorage  # noqa: B018
    assert not hasattr(tt.storages, "Misspelt")


@pytest.mark.parametrize(
    "path",
    ["wandb.WeightsAndBiasesCallback", "tfkeras.TFKerasPruningCallback", "sklearn.OptunaSearchCV", "lightgbm.train"],
)
def test_so_does_one_from_the_module_of_its_library(path):
    module, name = path.split(".")
    with pytest.raises(ImportError, match=rf"has no {name}\. \w+"):
        exec(f"from trimtab.integration.{module} import {name}", {})


def test_an_optuna_file_names_the_import_command_and_is_left_alone(optuna, path):
    optuna.create_study(storage=f"sqlite:///{path}", study_name="old")
    before = path.read_bytes()
    for use in (tt.load_study, tt.create_study, tt.get_all_study_names):
        with pytest.raises(StorageError, match=f"trimtab from-optuna sqlite:///{path} "):
            use(storage=f"sqlite:///{path}")
    assert path.read_bytes() == before


def test_an_optuna_server_names_the_import_command_and_can_take_the_copy(optuna, postgres):
    url = postgres.fresh_url()
    theirs = optuna.create_study(storage=url.replace("postgresql:", "postgresql+psycopg:"), study_name="old")
    theirs.optimize(bowl, n_trials=2)
    with pytest.raises(StorageError, match="trimtab from-optuna"):
        tt.create_study(storage=url, study_name="old", load_if_exists=True)
    tt.compat.from_optuna(theirs, url)
    assert tt.create_study(storage=url, study_name="old", load_if_exists=True).best_params == theirs.best_params


def test_a_script_that_has_moved_over_does_not_need_optuna():
    code = """
        sys.modules["optuna"] = None
        sys.path.insert(0, sys.argv[1])
        import optuna_scripts as scripts
        print(len([*scripts.own_sampler(tt), *scripts.own_pruners(tt)]))
    """
    assert run_program(code, inspect.getfile(library).removesuffix("libraries.py")).stdout == "3\n"
