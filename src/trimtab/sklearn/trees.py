"""Models whose first n trees are exactly the model that has n trees."""

import copy
import functools
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

COUNT_NAMES = "n_estimators", "max_iter"
# The names under which LightGBM's free keywords could overrule the count, or the kind of boosting.
_LIGHTGBM_ALIASES = ("num_iter", "n_iter", "num_tree", "num_round", "nrounds", "num_boost", "max_iter", "boost")


class Family(NamedTuple):
    count_name: str
    cut: Callable[[Any, Any, int], None]
    """Given a fitted model, a shallow copy and a count, makes the copy use only that many trees."""
    is_whole: bool = False
    """Whether the copy is right in every attribute, and not only in its predictions."""


def library_of(model: Any) -> str:
    """Told by name, so that no optional library is imported. A user's subclass belongs to none."""
    return type(model).__module__.partition(".")[0]


def stopping_names(model: Any) -> list[str]:
    """The parameters by which a LightGBM or XGBoost model asks for early stopping, where they are set."""
    if library_of(model) not in ("lightgbm", "xgboost"):
        return []
    names = "early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change"
    params = model.get_params(deep=False)
    return [name for name in names if params.get(name)]


def family_of(model: Any) -> Family | None:
    library, kind = library_of(model), type(model).__name__.removesuffix("Classifier").removesuffix("Regressor")
    match library, kind:
        case "sklearn", "RandomForest" | "ExtraTrees":
            return Family("n_estimators", _slice("estimators_"), is_whole=not model.oob_score)
        case "sklearn", "GradientBoosting":
            return Family("n_estimators", _slice("estimators_"))
        case "sklearn", "AdaBoost":
            return Family("n_estimators", _slice("estimators_", "estimator_weights_"))
        case "sklearn", "HistGradientBoosting":
            return Family("max_iter", _slice("_predictors"))
        case "lightgbm", "LGBM" if model.boosting_type in ("gbdt", "goss") and not stopping_names(model):
            if not any(name.startswith(_LIGHTGBM_ALIASES) for name in model.get_params() if name != "boosting_type"):
                return Family("n_estimators", _limit(lambda count: {"num_iteration": count}))
        case "xgboost", "XGB" if model.booster in (None, "gbtree") and not stopping_names(model):
            if not model.callbacks and not any("drop" in name for name in model.get_params()):
                return Family("n_estimators", _limit(lambda count: {"iteration_range": (0, count)}))
    return None


def is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0


def first_trees(model: Any, count: int) -> Any:
    family, smaller = family_of(model), copy.copy(model)
    assert family is not None
    setattr(smaller, family.count_name, count)
    family.cut(model, smaller, int(count))
    return smaller


def _slice(*names: str) -> Callable[[Any, Any, int], None]:
    def cut(model: Any, smaller: Any, count: int) -> None:
        for name in names:
            setattr(smaller, name, getattr(model, name)[:count])

    return cut


def _limit(keywords: Callable[[int], dict[str, Any]]) -> Callable[[Any, Any, int], None]:
    def cut(model: Any, smaller: Any, count: int) -> None:
        for name in ("predict", "predict_proba", "decision_function"):
            if method := getattr(model, name, None):
                setattr(smaller, name, functools.wraps(method)(functools.partial(method, **keywords(count))))

    return cut
