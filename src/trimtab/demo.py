"""Tunes gradient boosting on a data set that comes with scikit-learn. Run it with ``python -m trimtab.demo``."""

from typing import Any, NamedTuple

from trimtab.space import Float, Int
from trimtab.study import Study, minimize

_SPACE = {
    "learning_rate": Float(0.01, 0.5, log=True),
    "n_estimators": Int(20, 200, log=True),
    "max_depth": Int(1, 6),
    "min_samples_leaf": Int(1, 50, log=True),
    "subsample": Float(0.3, 1.0),
    "max_features": Float(0.1, 1.0),
}
_FOLDS = 5


class Comparison(NamedTuple):
    study: Study
    untuned_error: float
    tuned_error: float


def compare(n_trials: int, seed: int, storage: str | None) -> Comparison:
    """Tunes by cross-validation on a training split, and gives each model's RMSE on the rows held out."""
    from sklearn.datasets import load_diabetes
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.metrics import root_mean_squared_error
    from sklearn.model_selection import cross_val_score, train_test_split

    x_train, x_test, y_train, y_test = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.3, random_state=seed
    )

    def model(params: dict[str, Any]) -> Any:
        return GradientBoostingRegressor(**params, random_state=seed)

    def validation_error(params: dict[str, Any]) -> float:
        scores = cross_val_score(model(params), x_train, y_train, cv=_FOLDS, scoring="neg_root_mean_squared_error")
        return -scores.mean()

    def held_out_error(params: dict[str, Any]) -> float:
        return root_mean_squared_error(y_test, model(params).fit(x_train, y_train).predict(x_test))

    study = minimize(validation_error, _SPACE, n_trials=n_trials, seed=seed, storage=storage)
    return Comparison(study, held_out_error({}), held_out_error(study.best_params))


def main(n_trials: int = 30, seed: int = 0, storage: str | None = None) -> None:
    print(f"Tuning gradient boosting on the diabetes data: {n_trials} trials of {_FOLDS}-fold cross-validation\n")
    study, untuned, tuned = compare(n_trials, seed, storage)
    print(f"\n{study.summary()}\n")
    print("Error on held-out rows (RMSE, lower is better)")
    print(f"  untuned  {untuned:.2f}")
    print(f"  tuned    {tuned:.2f}  ({tuned / untuned - 1:+.1%})")


if __name__ == "__main__":
    main()
