"""Spaces for common models. Where a range is only a guess, its limits say how far refinement may move it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from trimtab.sklearn.pipelines import steps_of
from trimtab.sklearn.trees import stopping_names
from trimtab.space import Float, Int

Declared = dict[str, Any]
_MOST_ROUNDS, _PATIENCE = 2000, 30
_WRAPPED = {
    "CalibratedClassifierCV": "estimator",
    "MultiOutputClassifier": "estimator",
    "MultiOutputRegressor": "estimator",
    "OneVsOneClassifier": "estimator",
    "OneVsRestClassifier": "estimator",
    "TransformedTargetRegressor": "regressor",
}


class Setting(NamedTuple):
    n_rows: int
    early_stopping: bool
    takes_validation_rows: bool
    """Whether a search can reach the model's ``fit``, to give it rows for early stopping."""


def preset(estimator: Any, *, n_rows: int = 10_000, early_stopping: bool = True) -> Declared:
    """The space that `SearchCV` uses when it is given none. For a pipeline, that of its last step.

    Args:
        estimator: A model, a pipeline, or a wrapper such as `TransformedTargetRegressor`.
        n_rows: How many rows it will be fitted on, which bounds leaf sizes and numbers of neighbours.
        early_stopping: Whether boosters stop early. If not, their number of rounds is searched.

    >>> from sklearn.linear_model import Ridge
    >>> list(preset(Ridge()))
    ['alpha']
    """
    return _preset(estimator, Setting(n_rows, early_stopping, True), "")


def _preset(model: Any, setting: Setting, prefix: str) -> Declared:
    inner = _WRAPPED.get(type(model).__name__)
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        is_open = setting.takes_validation_rows and bool(steps_of(model)[-1].path)
        return _preset(last, setting._replace(takes_validation_rows=is_open), f"{prefix}{name}__")
    if inner and getattr(model, inner) is not None:
        return _preset(getattr(model, inner), setting._replace(takes_validation_rows=False), f"{prefix}{inner}__")
    for kind in type(model).__mro__:
        make = _PRESETS.get(kind.__name__.removesuffix("Classifier").removesuffix("Regressor"))
        if make and not type(model).__name__.endswith("CV"):
            is_own = setting.takes_validation_rows and kind is type(model)
            space = make(model, setting._replace(takes_validation_rows=is_own))
            return {prefix + name: entry for name, entry in space.items()}
    raise ValueError(
        f"There is no preset for {type(model).__name__}, so give a space. There are presets for LightGBM, XGBoost, and "
        "scikit-learn's trees, forests, gradient boosting, SVMs, linear models, neighbours and MLP."
    )


def _scale(low: float, high: float, limits: tuple[float, float] | None = None) -> Float:
    return Float(low, high, log=True, limits=limits or (low / 1e4, high * 1e4))


def _rows(low: int, high: int, setting: Setting) -> Int:
    most = max(low + 1, setting.n_rows // 4)
    return Int(low, min(high, most), log=True, limits=(1, most))


def _share(low: float) -> Float:
    return Float(low, 1.0, limits=(0.05, 1.0))


def _rounds(name: str, stopping: Declared | None) -> Declared:
    rate = {"learning_rate": _scale(0.02, 0.3, limits=(1e-3, 1.0))}
    if stopping is None:
        return rate | {name: Int(50, 500, log=True, limits=(5, 5000))}
    return rate | {name: _MOST_ROUNDS, **stopping}


def _booster_rounds(model: Any, setting: Setting, can_stop: bool) -> Declared:
    if not (can_stop and setting.early_stopping and setting.takes_validation_rows):
        return _rounds("n_estimators", None)
    return _rounds("n_estimators", {} if stopping_names(model) else {"early_stopping_rounds": _PATIENCE})


def _lightgbm(model: Any, setting: Setting) -> Declared:
    is_goss = "goss" in (model.boosting_type, model.get_params().get("data_sample_strategy"))
    return {
        **_booster_rounds(model, setting, can_stop=model.boosting_type in ("gbdt", "goss")),
        "num_leaves": Int(4, 128, log=True, limits=(2, 4096)),
        "min_child_samples": _rows(2, 100, setting),
        **({} if is_goss else {"subsample": _share(0.5), "subsample_freq": 1}),  # at 0, subsample has no effect
        "colsample_bytree": _share(0.2),
        "reg_alpha": _scale(1e-3, 10),
        "reg_lambda": _scale(1e-3, 30),
    }


def _xgboost(model: Any, setting: Setting) -> Declared:
    penalties = {"reg_alpha": _scale(1e-3, 10), "reg_lambda": _scale(1e-2, 30)}
    if model.booster == "gblinear":
        return _rounds("n_estimators", None) | penalties
    return {
        **_xgboost_forest(model, setting),
        **_booster_rounds(model, setting, can_stop=model.booster != "dart"),
        "colsample_bytree": _share(0.2),
        **penalties,
    }


def _xgboost_forest(model: Any, setting: Setting) -> Declared:
    return {"max_depth": Int(2, 12, limits=(1, 30)), "min_child_weight": _scale(0.1, 30), "subsample": _share(0.5)}


def _gradient_boosting(model: Any, setting: Setting) -> Declared:
    return {
        **_rounds("n_estimators", {"n_iter_no_change": _PATIENCE} if setting.early_stopping else None),
        "max_depth": Int(2, 8, limits=(1, 30)),
        "min_samples_leaf": _rows(1, 50, setting),
        "subsample": _share(0.5),
        "max_features": _share(0.1),
    }


def _histogram_boosting(model: Any, setting: Setting) -> Declared:
    stopping = {"early_stopping": True, "n_iter_no_change": _PATIENCE}
    return {
        **_rounds("max_iter", stopping if setting.early_stopping else None),
        "max_leaf_nodes": Int(4, 128, log=True, limits=(2, 4096)),
        "min_samples_leaf": _rows(2, 100, setting),
        "l2_regularization": _scale(1e-3, 30),
        "max_features": _share(0.2),
    }


def _tree(model: Any, setting: Setting) -> Declared:
    criterion = {"criterion": ["gini", "entropy"]} if is_classifier(model) else {}
    return {"max_depth": Int(2, 30, log=True, limits=(1, 200)), "min_samples_leaf": _rows(1, 60, setting), **criterion}


def _forest(model: Any, setting: Setting) -> Declared:
    """More trees never hurt, so their number stays as given."""
    space: Declared = {"max_features": _scale(0.03, 1.0, limits=(1e-4, 1.0)), "min_samples_leaf": _rows(1, 20, setting)}
    if is_classifier(model):
        space["criterion"] = ["gini", "entropy"]
    needs_bootstrap = model.oob_score or model.max_samples is not None
    return space if needs_bootstrap else space | {"bootstrap": [True, False]}


def _svm(model: Any, setting: Setting) -> Declared:
    params = model.get_params()
    kernel = params.get("kernel", "linear")
    space: Declared = {"nu": Float(0.02, 0.7, limits=(1e-3, 1.0))} if "nu" in params else {}
    if type(model).__name__ != "NuSVC":
        space["C"] = _scale(1e-3, 1e2) if kernel == "linear" else _scale(1e-1, 1e3)
    if kernel in ("rbf", "poly", "sigmoid"):
        space["gamma"] = _scale(1e-4, 1.0)
    if kernel == "poly":
        space["degree"] = Int(2, 4, limits=(1, 8))
    if "epsilon" in params and "nu" not in params:
        space["epsilon"] = _scale(1e-3, 1.0)
    return space


def _elastic_net(model: Any, setting: Setting) -> Declared:
    mix = {"l1_ratio": Float(0.05, 1.0, limits=(0.01, 1.0))} if "l1_ratio" in model.get_params() else {}
    return {"alpha": _scale(1e-4, 10), **mix}


def _neighbours(model: Any, setting: Setting) -> Declared:
    power = {"p": [1, 2]} if model.metric == "minkowski" else {}
    return {"n_neighbors": _rows(1, 50, setting), "weights": ["uniform", "distance"], **power}


def _perceptron(model: Any, setting: Setting) -> Declared:
    return {
        "hidden_layer_sizes": [(32,), (100,), (256,), (64, 64), (128, 128), (256, 128, 64)],
        "activation": ["relu", "tanh"],
        "alpha": _scale(1e-6, 1.0),
        **({} if model.solver == "lbfgs" else {"learning_rate_init": _scale(1e-4, 3e-2, limits=(1e-6, 1.0))}),
    }


# By class name without "Classifier" or "Regressor", so that no optional library is imported.
_PRESETS: dict[str, Callable[[Any, Setting], Declared]] = {
    "LGBM": _lightgbm,
    "XGB": _xgboost,
    "XGBRF": _xgboost_forest,
    "GradientBoosting": _gradient_boosting,
    "HistGradientBoosting": _histogram_boosting,
    "DecisionTree": _tree,
    "RandomForest": _forest,
    "ExtraTrees": _forest,
    **dict.fromkeys(["SVC", "SVR", "NuSVC", "NuSVR", "LinearSVC", "LinearSVR"], _svm),
    "LogisticRegression": lambda *_: {"C": _scale(1e-3, 1e3)},
    "Ridge": lambda *_: {"alpha": _scale(1e-3, 1e3)},
    "ElasticNet": _elastic_net,
    "Huber": lambda *_: {"alpha": _scale(1e-5, 1e2), "epsilon": Float(1.05, 3.0, limits=(1.0, 100.0))},
    "SGD": lambda *_: {"alpha": _scale(1e-6, 1e-1), "penalty": "elasticnet", "l1_ratio": Float(0.0, 1.0)},
    **dict.fromkeys(["Poisson", "Gamma", "Tweedie"], lambda *_: {"alpha": _scale(1e-5, 1e2)}),
    "KNeighbors": _neighbours,
    "MLP": _perceptron,
}
