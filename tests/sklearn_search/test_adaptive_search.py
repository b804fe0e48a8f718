import numpy as np
import pytest
from scipy import stats
from search_support import CALLS, Counted, Scripted, X, Y, library
from sklearn import ensemble, linear_model, neighbors, svm
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import trimtab as tt
from trimtab.sklearn import BayesSearchCV, SearchCV, preset
from trimtab.sklearn.racing import outlook


@pytest.fixture(autouse=True)
def no_calls():
    CALLS.clear()


def search(model, space=None, **keywords):
    return SearchCV(model, space, **{"random_state": 0, "verbose": 0, "cv": 3, **keywords})


def test_racing_saves_fits_and_a_dropped_candidate_has_no_mean():
    sampler = tt.samplers.RandomSampler()
    whole = search(Scripted(), {"a": tt.Float(0, 9)}, n_trials=20, cv=5, sampler=sampler, racing=False).fit(X, Y)
    assert CALLS.pop("scripted") == 101
    raced = clone(whole).set_params(racing=True).fit(X, Y)
    results = raced.cv_results_
    assert (raced.best_params_, raced.best_score_) == (whole.best_params_, whole.best_score_)
    assert CALLS["scripted"] == results["n_folds"].sum() + 1 < 50
    dropped = results["n_folds"] < 5
    np.testing.assert_array_equal(np.isnan(results["mean_test_score"]), dropped)
    assert results["rank_test_score"][dropped].min() > results["rank_test_score"][~dropped].max()
    for trial, full in zip(raced.study_.trials, whole.study_.trials, strict=True):
        assert (trial.state == tt.TrialState.PRUNED) == dropped[trial.number]
        assert trial.value == pytest.approx(full.value)  # the fold's effect is taken out of a partial score


def test_racing_seldom_drops_a_clear_winner_however_much_folds_differ():
    rng, dropped = np.random.default_rng(0), {2.0: 0, -3.0: 0}
    for lead in list(dropped) * 200:
        effects = 10 * rng.normal(size=5)
        complete = [effects + rng.normal(size=5) - gap for gap in (0, 0.5, 1, 2)]
        scores = effects + rng.normal(size=5) + lead
        dropped[lead] += not all(outlook(scores[:done], range(done), complete).can_win for done in (1, 2, 3))
    assert dropped[2.0] < 12
    assert dropped[-3.0] > 180


def test_the_sampler_homes_in_although_most_candidates_are_dropped():
    found = search(Scripted(), {"a": tt.Float(0, 50)}, n_trials=20).fit(X, Y)
    assert found.best_params_["a"] == pytest.approx(3, abs=0.2)
    assert (found.cv_results_["n_folds"] == 1).sum() > 10


def test_a_refit_function_chooses_among_complete_candidates():
    plain = search(Scripted(), {"a": tt.Float(0, 9)}, n_trials=8, sampler=tt.samplers.RandomSampler()).fit(X, Y)
    assert np.isnan(plain.cv_results_["mean_test_score"][: plain.best_index_]).any()
    own = clone(plain).set_params(refit=lambda results: np.argmax(results["mean_test_score"])).fit(X, Y)
    assert (own.best_index_, own.best_params_) == (plain.best_index_, plain.best_params_)


def test_refinement_moves_a_range_within_its_limits():
    space = {"a": tt.Float(5, 9, limits=(4, 20))}
    assert 4 <= search(Scripted(), space, n_trials=40, refine=True, cv=2).fit(X, Y).best_params_["a"] < 5


@pytest.mark.filterwarnings("ignore:One or more of the")
@pytest.mark.parametrize(("error_score", "n_folds"), [(np.nan, 1), (-99, 3)])
def test_a_failing_candidate_is_dropped_unless_its_score_is_to_be_a_number(error_score, n_folds):
    with pytest.warns(FitFailedWarning):
        found = search(Scripted(fails_above=5), {"a": [0, 6]}, error_score=error_score).fit(X, Y).cv_results_
    np.testing.assert_array_equal([found["mean_test_score"][1], found["n_folds"][1]], [error_score, n_folds])


def test_the_estimator_as_given_is_first_unless_outside_a_space_of_ones_own():
    found = search(svm.SVC(C=1e5), n_trials=3).fit(X, Y).cv_results_
    assert found["params"][0] == {"C": 1e5, "gamma": "scale"}
    assert found["mean_test_score"][0] == cross_val_score(svm.SVC(C=1e5), X, Y, cv=3).mean()
    assert search(svm.SVC(C=2), {"C": tt.Float(1, 9)}, n_trials=1).fit(X, Y).best_params_ == {"C": 2}
    assert search(svm.SVC(C=2), {"C": [5, 6]}, n_trials=9).fit(X, Y).cv_results_["param_C"].min() == 5


def test_a_timeout_ends_the_search():
    assert len(search(Scripted(), {"a": tt.Float(0, 9)}, timeout=0).fit(X, Y).cv_results_["params"]) == 1


def test_steps_are_choices_with_parameters_of_their_own():
    model = Pipeline([("first", Counted()), ("model", svm.SVC())])
    tree, bayes = DecisionTreeClassifier(random_state=0), GaussianNB()
    kernels = {"kernel": ["linear", "poly"], "degree": tt.Int(2, 3, when={"kernel": "poly"})}
    depths = {"max_depth": [1, 2], "max_leaf_nodes": tt.Dependent("max_depth", lambda depth: [2**depth])}
    space = {"first": ["passthrough", Counted()], "first__power": [1, 3]}
    space["model"] = [(svm.SVC(), kernels), (tree, depths), bayes]
    found = search(model, space, n_trials=99, racing=False, refit=False, cv=2).fit(X, Y).cv_results_
    assert len(found["params"]) == 3 * (3 + 2 + 1)
    assert CALLS["first"] == 2 * 2
    for params, score in zip(found["params"], found["mean_test_score"], strict=True):
        assert ("model__degree" in params) == (params.get("model__kernel") == "poly")
        assert cross_val_score(clone(model).set_params(**clone(params, safe=False)), X, Y, cv=2).mean() == score
    assert not hasattr(tree, "tree_")


def test_a_list_of_spaces_and_presets_for_choices():
    model = Pipeline([("model", svm.SVC())])
    spaces = [{"model__C": [1, 2]}, {"model": [(neighbors.KNeighborsClassifier(), "preset")]}]
    tried = search(model, spaces, n_trials=4).fit(X, Y).cv_results_["params"]
    assert tried[0] == {"model__C": 1}
    assert any("model__n_neighbors" in params for params in tried)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"space": {"gama": [1]}}, "Did you mean 'gamma'"),
        ({"space": {"C": (1, 10)}}, "ambiguous"),
        ({"space": "C"}, "A space is a dict"),
        ({"n_trials": 0}, "n_trials"),
        ({"timeout": -1}, "timeout"),
        ({"cache_size": -1}, "cache_size"),
        ({"estimator": GaussianNB()}, "no preset for GaussianNB"),
        ({"ensemble": True, "refit": False}, "needs refit"),
    ],
)
def test_bad_arguments(keywords, message):
    with pytest.raises(ValueError, match=message):
        search(svm.SVC()).set_params(**keywords).fit(X, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(2, max_samples=0.9),
        ensemble.ExtraTreesRegressor(2),
        ensemble.GradientBoostingRegressor(),
        ensemble.HistGradientBoostingRegressor(),
        DecisionTreeClassifier(),
        svm.SVR(kernel="poly", max_iter=99),
        svm.NuSVC(),
        svm.LinearSVR(),
        linear_model.LogisticRegression(max_iter=5),
        linear_model.Lasso(),
        linear_model.ElasticNet(),
        linear_model.SGDClassifier(),
        linear_model.HuberRegressor(),
        linear_model.PoissonRegressor(),
        neighbors.KNeighborsRegressor(),
        MLPClassifier(max_iter=2),
        make_pipeline(StandardScaler(), TransformedTargetRegressor(linear_model.Ridge())),
    ],
    ids=lambda model: type(model).__name__,
)
def test_both_corners_of_each_preset_can_be_fitted(model):
    space = tt.Space(preset(model, n_rows=len(Y), early_stopping=False))
    for unit in (0.0, 1.0):
        params = {name: space[name].value(cell) for name, cell in space.point_at([unit] * len(space), {}).items()}
        params |= {name: 2 for name in ("n_estimators", "max_iter") if name in params}
        assert np.isfinite(clone(model).set_params(**params).fit(X, Y).score(X, Y))


def test_lightgbms_preset_makes_subsample_count():
    model = library("lightgbm").LGBMRegressor(verbose=-1, n_jobs=1)
    constants = {name: value for name, value in preset(model, early_stopping=False).items() if isinstance(value, int)}
    model.set_params(**constants, n_estimators=3)
    assert len({clone(model).set_params(subsample=share).fit(X, Y).score(X, Y) for share in (0.6, 1.0)}) == 2


def booster(name, **params):
    if name == "lightgbm":
        return library(name).LGBMRegressor(verbose=-1, n_jobs=1, **params)
    return library(name).XGBRegressor(n_jobs=1, **params)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
@pytest.mark.parametrize("cv", [KFold(2), GroupKFold(2), TimeSeriesSplit(2)], ids=lambda cv: type(cv).__name__)
def test_boosters_stop_on_transformed_rows_of_the_training_fold(name, cv, monkeypatch):
    model, seen = booster(name, n_estimators=500, early_stopping_rounds=2), []
    x, groups = np.column_stack([np.arange(90), X]), np.arange(90) % 9 if isinstance(cv, GroupKFold) else None
    fit = type(model).fit

    def watched(self, x, y, eval_set=None, **keywords):
        if eval_set:
            weights = keywords.get("eval_sample_weight") or keywords["sample_weight_eval_set"]
            np.testing.assert_array_equal(weights[0], 1 - eval_set[0][0][:, 0])
            seen.append((set(-x[:, 0]), set(-eval_set[0][0][:, 0])))
        return fit(self, x, y, eval_set=eval_set, **keywords)

    monkeypatch.setattr(type(model), "fit", watched)
    pipeline = Pipeline([("negate", FunctionTransformer(np.negative)), ("model", model)])
    found = search(pipeline, {"model__max_depth": [2]}, cv=cv)
    found.fit(x, Y, groups=groups, model__sample_weight=1 + x[:, 0])
    for (train, _), (fitted, valid) in zip(cv.split(x, Y, groups), seen, strict=True):
        assert valid
        assert sorted([*fitted, *valid]) == list(train)
        assert groups is None or not {row % 9 for row in fitted} & {row % 9 for row in valid}
        assert not isinstance(cv, TimeSeriesSplit) or max(fitted) < min(valid)
    assert found.best_estimator_[-1].n_estimators == found.best_params_["model__n_estimators"] < 500


@pytest.mark.parametrize("name", ["lightgbm", "xgboost"])
def test_a_boosters_preset_stops_early_but_for_the_estimator_as_given(name):
    x, y = make_regression(420, 3, noise=90, random_state=0)
    found = search(booster(name, n_estimators=2), n_trials=2, cv=2).fit(x, y)
    first, second = found.cv_results_["params"]
    assert first["n_estimators"] == 2 < second["n_estimators"] < 500
    assert found.best_params_ == second


def test_lightgbm_stops_at_the_same_round_whatever_the_classes_are_called():
    model = library("lightgbm").LGBMClassifier(early_stopping_rounds=3, min_child_samples=5, verbose=-1, n_jobs=1)
    found = [search(model, {"max_depth": [2]}).fit(X, y).best_params_ for y in (Y, np.array(["a", "b", "c"])[Y])]
    assert found[0] == found[1]


def test_an_ensemble_beats_its_members_and_scores_as_it_says():
    x, y = make_regression(150, 5, noise=5, random_state=0)
    space = {"random_state": [0, 1, 2, 3]}
    found = search(DecisionTreeRegressor(max_features=2), space, ensemble=True, racing=False)
    found.set_params(scoring="neg_mean_squared_error").fit(x, y)
    assert found.ensemble_score_ > 0.8 * found.best_score_
    again = cross_val_score(found.best_estimator_, x, y, cv=3, scoring="neg_mean_squared_error").mean()
    assert found.ensemble_score_ == pytest.approx(again)
    members = [(clone(found.estimator).set_params(**params).fit(x, y), weight) for params, weight in found.ensemble_]
    expected = sum(weight * model.predict(x + 1) for model, weight in members)
    assert found.score(x + 1, y) == pytest.approx(-mean_squared_error(y, expected))


def test_an_ensemble_of_classifiers_with_votes_and_text_labels_resumes(path):
    y = np.array(["a", "b", "c"])[Y]
    space = {"model": [svm.SVC(C=0.01), *(DecisionTreeClassifier(max_features=2, random_state=n) for n in range(4))]}
    found = search(Pipeline([("model", svm.SVC())]), space, ensemble=True, racing=False, storage=path).fit(X, y)
    assert found.ensemble_score_ > found.best_score_
    assert found.ensemble_score_ == pytest.approx(cross_val_score(found.best_estimator_, X, y, cv=3).mean())
    np.testing.assert_array_equal(found.classes_[found.predict_proba(X).argmax(axis=1)], found.predict(X))
    assert clone(found).fit(X, y).ensemble_score_ == found.ensemble_score_


def test_votes_that_lose_to_the_best_model_give_way_to_it():
    found = search(svm.SVC(), {"C": [1, 2, 3]}, ensemble=True, racing=False, scoring="roc_auc").fit(X, Y == 1)
    assert (found.ensemble_, found.ensemble_score_) == ([(found.best_params_, 1.0)], found.best_score_)
    assert isinstance(found.best_estimator_, svm.SVC)


@pytest.mark.parametrize(
    ("scoring", "cause"), [(None, "score method of its own"), (lambda model, x, y: model.coef_[0], "coef_")]
)
def test_the_best_model_is_kept_where_the_score_does_not_apply_to_an_ensemble(scoring, cause):
    with pytest.warns(UserWarning, match=cause):
        found = search(linear_model.PoissonRegressor(), {"alpha": [1, 2]}, ensemble=True, scoring=scoring).fit(X, Y)
    assert (found.ensemble_, found.ensemble_score_) == ([(found.best_params_, 1.0)], found.best_score_)


@pytest.mark.filterwarnings("ignore:One or more of the")
def test_bayes_takes_distributions_two_choices_and_a_candidate_that_always_fails():
    space = {"a": [10, 30], "fails_above": stats.uniform(15, 1)}
    with pytest.warns(FitFailedWarning, match="a is too large"):
        found = BayesSearchCV(Scripted(), space, n_iter=6, cv=2, error_score=-999, random_state=0).fit(X, Y)
    results = found.cv_results_
    assert (set(results["param_a"]), found.best_params_["a"]) == ({10, 30}, 10)
    assert set(results["mean_test_score"][results["param_a"] == 30]) == {-999}


def test_bayes_gives_each_space_its_own_count_and_reads_tuples():
    spaces = [({"C": (1e-2, 1e2, "log-uniform"), "degree": (1, 3)}, 3), {"kernel": ("linear", "poly", "rbf")}]
    options = {"base_estimator": "RF", "acq_func": "LCB", "acq_func_kwargs": {"kappa": 3}, "n_initial_points": 2}
    found = BayesSearchCV(svm.SVC(), spaces, options, n_iter=2, cv=2, random_state=0).fit(X, Y)
    assert [sorted(params) for params in found.cv_results_["params"]] == 3 * [["C", "degree"]] + 2 * [["kernel"]]
    assert found.total_iterations == 5
    assert list(found.study_.trials[0].distributions.values())[1:] == [tt.Float(1e-2, 1e2, log=True), tt.Int(1, 3)]
    assert min(result.fun for result in found.optimizer_results_) == -found.best_score_


def test_bayes_stops_when_a_callback_says_so():
    found = BayesSearchCV(Scripted(), {"a": (0.0, 9.0)}).fit(X, Y, callback=lambda result: len(result.x_iters) == 3)
    assert len(found.cv_results_["params"]) == 3
