"""Tune LightGBM in parallel on a declared space, with GP-UCB against TPE, and log every trial to MLflow.

    pip install lightgbm mlflow pandas
    python examples/parallel_search.py [data.csv] [--trials 40] [--jobs 2]

The CSV needs a numeric column named "target". Without one, this uses scikit-learn's diabetes data.
"""

import argparse

import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.datasets import load_diabetes
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import cross_validate, train_test_split

import trimtab as tt

CONSTANTS = {"n_estimators": 200, "subsample_freq": 1, "random_state": 0, "n_jobs": 1, "verbose": -1}
SPACE = {
    "learning_rate": tt.Float(0.005, 0.5, log=True),
    "max_depth": tt.Int(2, 12),
    "num_leaves": 127,
    "min_child_samples": tt.Int(2, 100, log=True),
    "subsample": tt.Float(0.4, 1.0),
    "colsample_bytree": tt.Float(0.4, 1.0),
    "reg_alpha": tt.Float(1e-3, 10, log=True),
    "reg_lambda": tt.Float(1e-3, 10, log=True),
    **CONSTANTS,
}
SAMPLERS = {"GP-UCB": tt.samplers.GPSampler(acquisition="ucb", kappa=4.5), "TPE": tt.samplers.TPESampler()}
SCORING = {"mse": "neg_mean_squared_error", "mae": "neg_mean_absolute_error", "r2": "r2"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("csv", nargs="?")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--jobs", type=int, default=2, help="how many trials run at once")
    parser.add_argument("--tracker", default="sqlite:///mlflow.db", help="MLflow's tracking URI")
    options = parser.parse_args()

    table = pd.read_csv(options.csv) if options.csv else load_diabetes(as_frame=True).frame
    x, y = pd.get_dummies(table.drop(columns="target")).to_numpy(float), table["target"].to_numpy(float)
    x_train, x_test, y_train, y_test = train_test_split(x, y, test_size=0.2, random_state=0)

    def validate(params: dict) -> dict[str, float]:
        scores = cross_validate(LGBMRegressor(**params), x_train, y_train, cv=3, scoring=SCORING)
        return {"mse": -scores["test_mse"].mean(), "mae": -scores["test_mae"].mean(), "r2": scores["test_r2"].mean()}

    results = {"untuned": (validate(CONSTANTS)["mse"], CONSTANTS)}
    for name, sampler in SAMPLERS.items():
        study = tt.minimize(
            validate,
            SPACE,
            n_trials=options.trials,
            metric="mse",
            sampler=sampler,
            seed=0,
            study_name=name,
            n_jobs=options.jobs,
            deterministic=True,
            callbacks=[tt.integration.MLflowCallback(options.tracker)],
        )
        results[name] = study.best_value, study.best_params

    print(f"{'':8}  validation MSE  test MSE")
    for name, (mse, params) in results.items():
        predicted = LGBMRegressor(**params).fit(x_train, y_train).predict(x_test)
        print(f"{name:8}  {mse:14.4f}  {mean_squared_error(y_test, predicted):8.4f}")
    print(f"See the trials with: mlflow ui --backend-store-uri {options.tracker}")


if __name__ == "__main__":
    main()
