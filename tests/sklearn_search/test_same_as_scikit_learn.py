import warnings

import joblib
import numpy as np
import pytest
import sklearn
from scipy import sparse, stats
from search_support import CALLS, Counted, X, Y, assert_same_results, library
from sklearn import ensemble
from sklearn import model_selection as reference
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, KernelPCA
from sklearn.exceptions import FitFailedWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, mean_squared_error
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from trimtab import sklearn as ours
from trimtab.sklearn.sharing import PrefixCache

TREE = DecisionTreeClassifier(random_state=0)
WEIGHTS = np.random.default_rng(0).random(len(Y))


@pytest.fixture(autouse=True)
def no_calls():
    CALLS.clear()


def compare(model, grid, x=X, y=Y, fit=None, kind="GridSearchCV", **keywords):
    keywords = {"cv": 3, **keywords}
    mine, theirs = (getattr(m, kind)(model, grid, **keywords).fit(x, y, **(fit or {})) for m in (ours, reference))
    if hasattr(theirs, "all_cv_results_"):  # from scikit-learn 1.10, its cv_results_ has only the last rung
        theirs.best_index_ += len(theirs.all_cv_results_["iter"]) - len(theirs.cv_results_["iter"])
        theirs.cv_results_ = theirs.all_cv_results_ | {"rank_test_score": None}
        assert mine.all_cv_results_ is mine.cv_results_
    assert_same_results(mine, theirs, ranks="Halving" not in kind)
    return mine, theirs


def test_a_text_pipeline_with_both_kinds_of_sharing():
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(0, 20, 8) + 3 * label) for label in Y]
    model = Pipeline([("words", TfidfVectorizer()), ("forest", ensemble.RandomForestClassifier(random_state=0))])
    grid = {"words__ngram_range": [(1, 1), (1, 2)], "forest__n_estimators": [2, 5, 3]}
    scoring = {"hits": "accuracy", "loss": "neg_log_loss"}
    mine, theirs = compare(model, grid, texts, scoring=scoring, refit="loss", return_train_score=True)
    np.testing.assert_array_equal(mine.predict_proba(texts), theirs.predict_proba(texts))
    assert mine.score(texts, Y) == theirs.score(texts, Y)
    assert mine.study_.best_params == mine.best_params_
    assert mine.study_.best_value == mine.best_score_


def booster(name):
    if name.startswith("LGBM"):
        bagging = {"subsample": 0.7, "subsample_freq": 1, "colsample_bytree": 0.5}
        return getattr(library("lightgbm"), name)(min_child_samples=3, verbose=-1, n_jobs=1, random_state=0, **bagging)
    if name.startswith("XGB"):
        return getattr(library("xgboost"), name)(subsample=0.7, colsample_bytree=0.5, n_jobs=1, random_state=0)
    return getattr(ensemble, name)(random_state=0)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("name", "settings", "fits"),
    [
        ("ExtraTreesRegressor", {}, 2),
        ("RandomForestClassifier", {"class_weight": "balanced_subsample", "max_samples": 0.5}, 2),
        ("GradientBoostingClassifier", {"subsample": 0.6, "max_features": 2}, 2),
        ("GradientBoostingRegressor", {"n_iter_no_change": 1, "learning_rate": 0.9}, 2),
        ("HistGradientBoostingClassifier", {"min_samples_leaf": 3, "max_features": 0.5}, 2),
        ("AdaBoostClassifier", {}, 2),
        ("AdaBoostRegressor", {}, 2),
        ("LGBMClassifier", {}, 2),
        ("LGBMRegressor", {}, 2),
        ("LGBMRegressor", {"boosting_type": "dart", "drop_rate": 0.5, "skip_drop": 0}, 4),
        ("LGBMRegressor", {"num_iterations": 3}, 4),
        ("XGBClassifier", {}, 2),
        ("XGBRegressor", {"booster": "dart", "rate_drop": 0.5}, 4),
        ("XGBRFRegressor", {}, 4),
    ],
)
def test_numbers_of_trees_share_a_fit_only_where_that_is_exact(name, settings, fits, monkeypatch):
    model = booster(name).set_params(**settings)
    grid = {"max_iter" if name.startswith("Hist") else "n_estimators": [2, 5]}
    keywords = {"cv": 2, "refit": False, "scoring": ["accuracy", "neg_log_loss"] if "Classifier" in name else None}
    theirs = reference.GridSearchCV(model, grid, **keywords).fit(X, Y)
    fit = type(model).fit
    monkeypatch.setattr(type(model), "fit", lambda self, *given: CALLS.update(["model"]) or fit(self, *given))
    assert_same_results(ours.GridSearchCV(model, grid, **keywords).fit(X, Y), theirs)
    assert CALLS["model"] == fits


CHAIN = Pipeline([("a", Counted("a")), ("b", Counted("b")), ("tree", TREE)])
CHAIN_GRID = {"a__power": [1, 3], "b__power": [1, 2], "tree__max_depth": [1, 3]}


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_each_prefix_is_fitted_once_a_fold_and_setting(n_jobs):
    with joblib.parallel_config(backend="threading"):
        mine = ours.GridSearchCV(CHAIN, CHAIN_GRID, cv=3, refit=False, n_jobs=n_jobs).fit(X, Y)
    assert CALLS == {"a": 2 * 3, "b": 4 * 3}
    assert_same_results(mine, reference.GridSearchCV(CHAIN, CHAIN_GRID, cv=3, refit=False).fit(X, Y))


@pytest.mark.parametrize("megabytes", [0, 0.001, 0.013, 0.025])
def test_the_cache_keeps_to_its_bound_and_results_do_not_depend_on_it(megabytes, monkeypatch):
    put, sizes = PrefixCache.put, [0]
    monkeypatch.setattr(PrefixCache, "put", lambda self, *given: put(self, *given) or sizes.append(self.size))
    mine = ours.GridSearchCV(CHAIN, CHAIN_GRID, cv=3, refit=False, cache_size=megabytes).fit(X, Y)
    assert max(sizes) <= megabytes * 2**20
    assert (CALLS["a"] < 24) == (megabytes > 0.01)
    assert_same_results(mine, reference.GridSearchCV(CHAIN, CHAIN_GRID, cv=3, refit=False).fit(X, Y))


def test_steps_that_work_in_place_do_not_change_what_is_shared():
    model = make_pipeline(PCA(4), StandardScaler(copy=False), LinearRegression(copy_X=False))
    compare(model, {"standardscaler__with_std": [True, False], "linearregression__fit_intercept": [True, False]})


def test_steps_as_choices_in_a_nested_pipeline():
    model = Pipeline([("scale", StandardScaler()), ("rest", Pipeline([("reduce", PCA(2)), ("model", TREE)]))])
    grids = [
        {"scale": ["passthrough", MaxAbsScaler()], "rest__reduce": [None, PCA(3)], "rest__model__max_depth": [1, 3]},
        {"rest__model": [SVC(), GaussianNB()]},
        {"rest": [make_pipeline(PCA(2), SVC())], "rest__pca__n_components": [1, 4]},
        {},
    ]
    compare(model, grids)


def test_a_scorer_of_ones_own_gets_the_whole_pipeline_and_raw_rows():
    def scorer(model, x, y):
        assert x.shape[1] == 8
        return {"fit": model.score(x, y), "trees": len(model[-1].estimators_), "spread": model[0].singular_values_[0]}

    model = Pipeline([("pca", PCA(3)), ("forest", ensemble.ExtraTreesClassifier(random_state=0))])
    mine, _ = compare(model, {"forest__n_estimators": [1, 3]}, scoring=scorer, refit="trees")
    assert mine.best_score_ == 3


def test_data_frames_and_an_encoder_that_cross_fits():
    frame = library("pandas").DataFrame({"kind": (X[:, 0] // 1).astype(str), "size": X[:, 1]})
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        columns = make_column_transformer((TargetEncoder(shuffle=False), ["kind"]), remainder="passthrough")
        model = make_pipeline(columns, Ridge())
        mine, _ = compare(model, {"ridge__alpha": [1, 9]}, frame, X[:, 2], return_train_score=True)
    assert list(mine.feature_names_in_) == ["kind", "size"]


def test_sparse_rows_kernels_and_no_targets():
    compare(make_pipeline(MaxAbsScaler(), TREE), {"decisiontreeclassifier__max_depth": [1, 2]}, sparse.coo_matrix(X))
    compare(SVC(kernel="precomputed"), {"C": [0.01, 1]}, X @ X.T)
    compare(make_pipeline(KernelPCA(3, kernel="precomputed"), SVC()), {"svc__C": [0.01, 1]}, X @ X.T)
    compare(make_pipeline(PCA(3), KMeans(n_init=1, random_state=0)), {"kmeans__n_clusters": [2, 3]}, y=None)


def test_groups_and_weights():
    groups = {"groups": np.arange(len(Y)) % 7}
    compare(Ridge(), {"alpha": [1, 9]}, fit={"sample_weight": WEIGHTS, **groups}, cv=reference.GroupKFold(3))
    weights = {"standardscaler__sample_weight": WEIGHTS, "ridge__sample_weight": WEIGHTS**2}
    compare(make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1, 9]}, fit=weights)


@pytest.mark.parametrize("weighs_scores", [False, True])
def test_metadata_routing(weighs_scores):
    with sklearn.config_context(enable_metadata_routing=True):
        scale = StandardScaler().set_fit_request(sample_weight="scaling")
        model = make_pipeline(scale, Ridge().set_fit_request(sample_weight=True))
        scorer = make_scorer(mean_squared_error).set_score_request(sample_weight=weighs_scores)
        metadata = {"scaling": WEIGHTS, "sample_weight": WEIGHTS**3, "groups": np.arange(len(Y)) % 7}
        compare(model, {"ridge__alpha": [1, 9]}, fit=metadata, scoring=scorer, cv=reference.GroupKFold(3))


@pytest.mark.filterwarnings("ignore:One or more of the", "ignore:Scoring failed")
@pytest.mark.parametrize("error_score", [np.nan, -1])
def test_failures_in_a_prefix_a_model_and_scoring(error_score):
    model = Pipeline([("first", PCA()), ("forest", ensemble.ExtraTreesClassifier(random_state=0))])
    grid = {"first": [PCA(2), PCA(50), OneHotEncoder()], "forest__n_estimators": [0, 1, 2]}
    with pytest.warns(FitFailedWarning, match="15 fits failed out of a total of 27"):
        mine, _ = compare(model, grid, error_score=error_score, return_train_score=True)
    assert "n_components=50" in "".join(trial.fail_reason or "" for trial in mine.study_.trials)


def test_errors_that_end_a_search():
    with pytest.raises(ValueError, match="n_components=50"):
        ours.GridSearchCV(make_pipeline(PCA(50), SVC()), {"svc__C": [1, 2]}, error_score="raise").fit(X, Y)
    with pytest.raises(ValueError, match="All the 5 fits failed"):
        ours.GridSearchCV(SVC(), {"C": [-1]}).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'D'"):
        ours.GridSearchCV(make_pipeline(PCA(), SVC()), {"svc__D": [1, 2]}).fit(X, Y)
    with pytest.raises(ValueError, match="refit must be set"):
        ours.GridSearchCV(SVC(), {"C": [1]}, scoring=["accuracy", "f1_macro"]).fit(X, Y)


def test_refit_by_a_function():
    mine, _ = compare(TREE, {"max_depth": [1, 4]}, refit=lambda results: results["mean_test_score"].argmin())
    assert mine.best_estimator_.max_depth == 1
    assert not hasattr(mine, "best_score_")


def test_random_search_draws_the_same_candidates():
    space = {"C": stats.expon(), "degree": stats.randint(1, 4), "kernel": ["rbf", "poly"]}
    compare(SVC(), space, kind="RandomizedSearchCV", n_iter=4, random_state=1)
    compare(SVC(), [space, {"C": stats.uniform(1, 2)}], kind="RandomizedSearchCV", n_iter=4, random_state=1)


ALPHAS = {"alpha": list(np.logspace(-1, 3, 7))}


@pytest.mark.parametrize(
    ("kind", "model", "space", "keywords"),
    [
        ("Grid", RidgeClassifier(), ALPHAS, {}),
        ("Grid", Ridge(), ALPHAS, {"factor": 2, "min_resources": 40, "aggressive_elimination": True}),
        ("Random", Ridge(), {"alpha": stats.loguniform(1, 99)}, {"min_resources": 14, "factor": 2.5}),
        ("Random", Ridge(), {"alpha": stats.loguniform(1, 99)}, {"n_candidates": 4, "min_resources": "exhaust"}),
        (
            "Grid",
            make_pipeline(PCA(), Ridge()),
            {"ridge__alpha": [1, 30, 100, 900]},
            {"resource": "pca__n_components", "max_resources": 8, "factor": 2},
        ),
    ],
)
def test_halving_follows_the_same_schedule_and_its_winner_has_rank_1(kind, model, space, keywords):
    mine, theirs = compare(model, space, kind=f"Halving{kind}SearchCV", random_state=0, cv=2, **keywords)
    for name in ["n_resources", "n_candidates", "n_remaining_candidates", "min_resources", "best_score"]:
        assert getattr(mine, f"{name}_") == getattr(theirs, f"{name}_"), name
    assert mine.cv_results_["rank_test_score"][mine.best_index_] == 1
    assert mine.study_.best_value == mine.best_score_
    assert len(mine.study_.trials) == mine.n_candidates_[0]


@pytest.mark.filterwarnings("ignore:One or more of the", "ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("sizes", [[2, 3, 4, 50], [2, 50], [50, 99]])
def test_a_candidate_that_fails_on_a_small_rung_gets_a_larger_one(sizes):
    x = np.random.default_rng(0).normal(size=(540, 52))
    model, grid, y = make_pipeline(PCA(), Ridge()), {"pca__n_components": sizes}, x.sum(axis=1)
    search = ours.HalvingGridSearchCV(model, grid, min_resources=60, cv=3, random_state=0).fit(x, y)
    assert search.best_params_ == {"pca__n_components": 50}
    assert search.best_score_ > 0.8
    assert search.cv_results_["rank_test_score"][search.best_index_] == 1
    assert search.study_.best_value == search.best_score_


class ScoredByItsValidationRows(ensemble.ExtraTreesClassifier):
    def fit(self, x, y, X_val=None):
        self.level_ = float(np.mean(X_val))
        return super().fit(x, y)

    def score(self, x, y):
        return self.level_


def test_validation_rows_reach_the_model_as_the_pipeline_passes_them():
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    model = Pipeline([("scale", StandardScaler()), ("trees", ScoredByItsValidationRows(2))])
    compare(model, {"trees__max_depth": [1, 2]}, X + 50, fit={"trees__X_val": X[:7] + 50})
