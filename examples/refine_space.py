"""Predict rents from a space whose first guesses are wrong, and let the search repair it.

    python examples/refine_space.py [rents.csv] [--trials 300] [--rows 3000]

The CSV's last column is the rent. Without one, listings are generated. Needs pandas and XGBoost.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import mean_absolute_percentage_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

import trimtab as tt

# 435,600 points. Each range is a guess, and its limits say what would still be valid.
SPACE = {
    "trim": tt.Float(0.05, 0.15, step=0.01, limits=(0.0, 0.5)),  # the share of dear training rows to leave out
    "pca": [False, True],
    "components": tt.Int(1, 5, when={"pca": True}),
    "encoder": ["ordinal", "target"],
    "smoothing": tt.Int(20, 110, step=10, limits=(0, 300), when={"encoder": "target"}),
    "model": ["forest", "xgboost"],
    "rate": tt.Float(0.2, 0.6, step=0.1, limits=(0.01, 1.0), when={"model": "xgboost"}),
    "trees": tt.Int(5, 50, step=5, limits=(5, 150)),
    "depth": tt.Int(1, 5, limits=(1, 16)),
    "log_target": [False, True],
}


def listings(path: str | None, rows: int) -> pd.DataFrame:
    if path:
        return pd.read_csv(path).sample(frac=1, random_state=0).head(rows)
    rng = np.random.default_rng(0)
    city, area, rooms = rng.zipf(1.3, rows) % 200, rng.lognormal(6.7, 0.4, rows), rng.integers(1, 5, rows)
    rent = rng.lognormal(0, 0.4, 200)[city] * area**0.6 * (18 + rooms) * rng.lognormal(0, 0.15, rows)
    other = {"floor": rng.integers(0, 9, rows), "pets": rng.choice(["yes", "no"], rows)}
    return pd.DataFrame({"city": city.astype(str), "area": area, "rooms": rooms, **other, "rent": rent})


def encoded(rows: pd.DataFrame, known: pd.DataFrame, target: pd.Series, params: dict[str, Any]) -> np.ndarray:
    """Each category as its place in the alphabet, or as its mean target, drawn towards the mean of all."""
    columns = {name: rows[name] for name in rows.columns[:-1]}
    for name in known.select_dtypes(exclude="number"):
        groups = target.groupby(known[name]).agg(["sum", "size"])
        codes = pd.Series(range(len(groups)), groups.index)
        if params["encoder"] == "target":
            codes = (groups["sum"] + params["smoothing"] * target.mean()) / (groups["size"] + params["smoothing"])
        columns[name] = rows[name].map(codes)
    return np.column_stack(list(columns.values()))


def objective_for(data: pd.DataFrame) -> Callable[[dict[str, Any]], float]:
    """Trains on half the rows, and gives the mean error on the others in percent."""
    train, held_out = data.iloc[::2], data.iloc[1::2]

    def error(params: dict[str, Any]) -> float:
        kept = train[train.iloc[:, -1] <= train.iloc[:, -1].quantile(1 - params["trim"])]
        target = np.log(kept.iloc[:, -1]) if params["log_target"] else kept.iloc[:, -1]
        size = {"n_estimators": params["trees"], "max_depth": params["depth"], "random_state": 0, "n_jobs": 1}
        model = make_pipeline(
            SimpleImputer(),
            *([StandardScaler(), PCA(params["components"])] if params["pca"] else []),
            XGBRegressor(learning_rate=params["rate"], **size) if "rate" in params else RandomForestRegressor(**size),
        )
        rents = model.fit(encoded(kept, kept, target, params), target).predict(encoded(held_out, kept, target, params))
        return 100 * mean_absolute_percentage_error(
            held_out.iloc[:, -1], np.exp(rents) if params["log_target"] else rents
        )

    return error


def main(arguments: list[str] | None = None) -> tt.Study:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("csv", nargs="?")
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--rows", type=int, default=3000)
    args = parser.parse_args(arguments)

    study = tt.minimize(objective_for(listings(args.csv, args.rows)), SPACE, n_trials=args.trials, refine=True, seed=0)

    print(study.summary())
    print("Importances:", ", ".join(f"{name} {share:.0%}" for name, share in study.importances().items()))
    print(advice := study.advise())
    print("The next space:", advice.space)
    return study


if __name__ == "__main__":
    main()
