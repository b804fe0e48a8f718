import os
import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from search_support import CALLS, PLAN, Scripted, X, Y, assert_same_results, library
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

import trimtab as tt
from trimtab import sklearn as ts

KINDS = ["grid", "random", "halving grid", "halving random", "bayes", "search"]


@pytest.fixture(autouse=True)
def no_plan():
    CALLS.clear()
    PLAN.clear()


def make(kind, model, name="a", count=5, **keywords):
    values, keywords = {name: [1.0 + n for n in range(count)]}, {"cv": 3, **keywords}
    spread, seeded = {name: stats.uniform(1, 5)}, {"random_state": 0, **keywords}
    if kind == "grid":
        return ts.GridSearchCV(model, values, **keywords)
    if kind == "random":
        return ts.RandomizedSearchCV(model, spread, n_iter=count, **seeded)
    if kind == "halving grid":
        return ts.HalvingGridSearchCV(model, values, **seeded)
    if kind == "halving random":
        return ts.HalvingRandomSearchCV(model, spread, n_candidates=count, **seeded)
    if kind == "bayes":
        return ts.BayesSearchCV(model, spread, n_iter=count, **seeded)
    return ts.SearchCV(model, spread, n_trials=count, **{"verbose": 0, **seeded})


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("kind", "model", "keywords"),
    [
        ("grid", Ridge(), {}),
        ("random", Ridge(), {}),
        ("halving grid", Ridge(), {"min_resources": 4}),
        ("halving random", Ridge(), {"min_resources": 4}),
        ("bayes", Ridge(), {}),
        ("search", RidgeClassifier(), {}),
    ],
)
def test_scikit_learns_estimator_checks(kind, model, keywords):
    check_estimator(make(kind, model, "alpha", count=1, cv=2, error_score="raise", **keywords))


@pytest.mark.parametrize("kind", KINDS)
def test_an_interrupted_search_keeps_its_results_and_resumes_without_repeating_a_fit(kind, path):
    whole = make(kind, Scripted(), refit=False, count=7).fit(X, Y)
    fits = CALLS.pop("scripted")
    search, PLAN["interrupt"] = make(kind, Scripted(), refit=False, count=7, storage=path), 8
    with pytest.raises(KeyboardInterrupt):
        search.fit(X, Y)
    kept = search.cv_results_["mean_test_score"]
    assert len(kept) >= 2
    np.testing.assert_array_equal(kept, whole.cv_results_["mean_test_score"][: len(kept)])
    assert search.best_score_ == np.nanmax(kept)
    assert not search.study_.get_trials(states=[tt.TrialState.RUNNING])

    resumed = clone(search).fit(X, Y)
    fits = resumed.cv_results_["n_folds"].sum() if kind == "search" else fits
    assert CALLS["scripted"] == fits + 1
    assert resumed.cv_results_["params"][: len(kept) + 1] == whole.cv_results_["params"][: len(kept) + 1]
    if kind not in ("bayes", "search"):  # a retry takes a trial's number, and with it a seed
        assert_same_results(resumed, whole)
    trials = len(resumed.study_.trials)
    assert_same_results(clone(search).fit(X, Y), resumed)
    assert (CALLS["scripted"], len(resumed.study_.trials)) == (fits + 1, trials)


KILLED = """
import os, signal, sys
from search_support import CALLS, Scripted, X, Y
from trimtab.sklearn import GridSearchCV

fit = Scripted.fit
Scripted.fit = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if CALLS["scripted"] == 9 else fit(*given)
GridSearchCV(Scripted(), {"a": [1.0, 2.0, 3.0]}, storage=sys.argv[1]).fit(X, Y)
"""


def test_a_killed_search_resumes_in_another_process(path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", KILLED, path], env=environment).returncode == -signal.SIGKILL
    search = make("grid", Scripted(), count=3, cv=5, storage=path, refit=False).fit(X, Y)
    assert (CALLS["scripted"], search.best_params_) == (6, {"a": 3})
    assert not search.study_.get_trials(states=[tt.TrialState.RUNNING])


def test_an_interrupted_search_does_not_predict_with_an_older_model():
    search = make("grid", SVC(), "C").fit(X, Y).set_params(estimator=make_pipeline(Scripted()))
    PLAN["interrupt"] = 5
    with pytest.raises(KeyboardInterrupt):
        search.set_params(param_grid={"scripted__a": [1, 2]}).fit(X, Y)
    with pytest.raises(NotFittedError):
        search.score(X, Y)


@pytest.mark.parametrize("kind", ["random", "halving random"])
def test_a_stored_search_without_a_seed_draws_the_same_again(kind, path):
    search = make(kind, Scripted(), storage=path, random_state=None, refit=False).fit(X, Y)
    CALLS.clear()
    assert_same_results(clone(search).fit(X, Y), search)
    assert not CALLS


def test_a_stored_grid_can_grow(path):
    for count in (2, 3):
        search = make("grid", Scripted(), count=count, storage=path, refit=False).fit(X, Y)
    assert (CALLS["scripted"], search.best_params_) == (9, {"a": 3})


def test_a_stored_search_refuses_other_data_folds_scorer_or_estimator(path):
    frame = library("pandas").DataFrame(X)
    search = make("search", make_pipeline(StandardScaler(), Ridge()), "ridge__alpha", count=2, storage=path)
    search.set_params(scoring=make_scorer(lambda y, guess: np.mean(y - guess))).fit(frame, Y)
    changes = {
        "folds": {"cv": KFold(3, shuffle=True)},
        "scorer": {"scoring": make_scorer(lambda y, guess: np.mean(y + guess))},
        "estimator": {"estimator__standardscaler__with_mean": False},
    }
    for what, change in changes.items():
        with pytest.raises(ValueError, match=f"as the {what} changed"):
            clone(search).set_params(**change).fit(frame, Y)
    for x, y, weights in (frame + 1e-9, Y, {}), (frame, Y[::-1], {}), (frame, Y, {"ridge__sample_weight": Y + 1}):
        with pytest.raises(ValueError, match="as the data changed"):
            clone(search).fit(x, y, **weights)
    assert len(clone(search).set_params(n_trials=3).fit(frame.copy(), Y.copy()).cv_results_["params"]) == 3
    clone(search).set_params(study_name="other").fit(frame + 1, Y)


@pytest.mark.parametrize("kind", [ts.GridSearchCV, ts.SearchCV])
@pytest.mark.parametrize("edited", ["def scaled(x, by=1): return x / by", "def scaled(x, by=2): return x * by"])
def test_a_stored_search_refuses_a_choice_that_was_edited(kind, edited, path):
    def fit(source):
        exec(source, names := {})
        space = {"functiontransformer__func": [names["scaled"]]}
        kind(make_pipeline(FunctionTransformer(), Ridge()), space, cv=2, storage=path, verbose=0).fit(X, Y)

    for _ in range(2):
        fit("def scaled(x, by=1): return x * by")
    with pytest.raises(ValueError, match="as the choice <scaled> for functiontransformer__func changed"):
        fit(edited)


def test_a_study_made_by_other_means_is_left_alone(path):
    tt.maximize(lambda params: params["a"], {"a": [1, 2]}, n_trials=1, storage=path)
    with pytest.raises(ValueError, match="not made by a search estimator"):
        make("search", Scripted(), storage=path).fit(X, Y)


@pytest.mark.parametrize("kind", ["grid", "search"])
def test_a_fitted_search_unpickles_where_its_storage_is_gone(kind, path):
    search = make(kind, SVC(), "C", count=2, storage=path).fit(X, Y)
    saved = pickle.dumps(search)
    path.unlink()
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(loaded.predict(X), search.predict(X))
    assert loaded.study_.best_params == search.best_params_
    assert not path.exists()


def test_searches_nest():
    inner = make("search", SVC(kernel="precomputed"), "C", count=2, cv=2)
    assert cross_val_score(inner, X @ X.T, Y, cv=2).min() > 0.4
    outer = ts.GridSearchCV(make_pipeline(StandardScaler(), make("grid", SVC(), "C", count=2, cv=2)), {}, cv=2)
    assert outer.set_params(param_grid={"gridsearchcv__estimator__gamma": [0.1, 99]}).fit(X, Y).best_index_ == 0


def test_worker_processes_give_the_same_grid_and_a_repeatable_search():
    model = make_pipeline(StandardScaler(), SVC())
    assert_same_results(*(make("grid", model, "svc__C", n_jobs=n_jobs).fit(X, Y) for n_jobs in (2, None)))
    assert_same_results(*(make("search", model, "svc__C", count=6, n_jobs=2).fit(X, Y) for _ in range(2)))
    with pytest.raises(ValueError, match="'C' parameter"):
        ts.SearchCV(SVC(), {"C": tt.Float(-2, -1)}, n_jobs=2, error_score="raise", verbose=0).fit(X, Y)


@pytest.mark.parametrize("kind", ["grid", "halving grid", "search"])
def test_progress_is_shown_only_on_request(kind, capsys):
    make(kind, Scripted()).fit(X, Y)
    assert capsys.readouterr() == ("", "")
    make(kind, Scripted(), verbose=2).fit(X, Y)
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("New best", "Fold 2 scored", "Ended after 5 trials"))
