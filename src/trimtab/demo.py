"""Tunes gradient boosting on a data set that comes with scikit-learn. Run it with ``trimtab demo``."""

import shlex
from typing import Any, NamedTuple

from trimtab.logging import printable
from trimtab.space import Float, Int
from trimtab.study import Study, minimize

# The defaults are scikit-learn's own, so the first trial is the untuned model.
_SPACE = {
    "learning_rate": Float(0.01, 0.5, log=True, default=0.1, limits=(0.001, 1.0)),
    "n_estimators": Int(20, 200, log=True, default=100, limits=(1, 1000)),
    "max_depth": Int(1, 6, default=3, limits=(1, 12)),
    "min_samples_leaf": Int(1, 50, log=True, default=1, limits=(1, 100)),
    "subsample": Float(0.3, 1.0, default=1.0, limits=(0.1, 1.0)),
    "max_features": Float(0.1, 1.0, default=1.0, limits=(0.1, 1.0)),
}
_FOLDS = 5
TRIALS = 30


class Tuning(NamedTuple):
    study: Study
    untuned_error: float
    tuned_error: float


def tune(n_trials: int, seed: int, storage: str | None = None) -> Tuning:
    """Tunes by cross-validation on half of the rows, and gives each model's RMSE on the other half."""
    from sklearn.datasets import load_diabetes
    from sklearn.ensemble import GradientBoostingRegressor
    from sklearn.metrics import root_mean_squared_error
    from sklearn.model_selection import cross_val_score, train_test_split

    x_train, x_test, y_train, y_test = train_test_split(
        *load_diabetes(return_X_y=True), test_size=0.5, random_state=seed
    )

    def model(params: dict[str, Any]) -> Any:
        return GradientBoostingRegressor(**params, random_state=seed)

    def validation_error(params: dict[str, Any]) -> float:
        scores = cross_val_score(model(params), x_train, y_train, cv=_FOLDS, scoring="neg_root_mean_squared_error")
        return -scores.mean()

    def held_out_error(params: dict[str, Any]) -> float:
        return root_mean_squared_error(y_test, model(params).fit(x_train, y_train).predict(x_test))

    study = minimize(
        validation_error,
        _SPACE,
        total_trials=n_trials,
        seed=seed,
        storage=storage,
        study_name="demo",
        load_if_exists=True,
    )
    return Tuning(study, held_out_error({}), held_out_error(study.best_params))


def main(n_trials: int | None = None, seed: int = 0, storage: str | None = None) -> None:
    n_trials = n_trials or TRIALS
    print(f"Tuning gradient boosting on the diabetes data: {n_trials} trials of {_FOLDS}-fold cross-validation.")
    print("Trial 0 is the untuned model. Each value is an RMSE, so lower is better.\n", flush=True)
    study, untuned, tuned = tune(n_trials, seed, storage)
    print(f"\n{study.summary()}\n")
    shares = study.importances() if n_trials > 1 else {}
    print("What mattered: " + (", ".join(f"{name} {share:.0%}" for name, share in shares.items()) or "not known yet"))
    print(f"\nWhere to search next\n{study.advise()}\n")
    print("Error on held-out rows, which the search never saw")
    print(f"  untuned  {untuned:.2f}")
    print(f"  tuned    {tuned:.2f}  ({tuned / untuned - 1:+.1%})\n")
    if storage is None:
        print("To keep the study and look at its plots: trimtab demo --storage demo.db")
    else:
        where = "URL" if "://" in storage else printable(shlex.quote(storage))  # a URL may hold a password
        print("Now try:", *(f"  trimtab {command} {where}" for command in ("trials", "report", "dashboard")), sep="\n")


if __name__ == "__main__":
    main()
