"""Compares nine samplers, and the untuned model, on LightGBM's cross-validated log loss.

    python examples/compare_tuners.py [data.csv] [--rows 1000] [--n-jobs 4] [--storage runs.db] [--plot page.html]

The CSV file has a header, numbers in its columns, and the class in the last. Without one it uses scikit-learn's
wines. With --storage, the same command goes on where it stopped. Needs LightGBM and pandas.
"""

import argparse

import lightgbm
import pandas as pd
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import trimtab as tt

SPACE = {
    "learning_rate": tt.Float(0.02, 0.5, log=True),
    "num_leaves": tt.Int(2, 128, log=True),
    "max_depth": tt.Int(2, 12),
    "max_bin": tt.Int(15, 255, log=True),
    "min_child_samples": tt.Int(2, 60, log=True),
    "min_child_weight": tt.Float(1e-4, 10, log=True),
    "min_split_gain": tt.Float(1e-5, 1, log=True),
    "subsample": tt.Float(0.4, 1),
    "subsample_freq": tt.Int(1, 5),
    "colsample_bytree": tt.Float(0.1, 1),
    "reg_alpha": tt.Float(1e-4, 10, log=True),
    "reg_lambda": tt.Float(1e-4, 10, log=True),
    "extra_trees": tt.Categorical([False, True]),
}
GRID = {name: [values.value(values.at(unit)) for unit in (0.15, 0.5, 0.85)] for name, values in SPACE.items()}
SAMPLERS = {
    "grid": tt.samplers.GridSampler(GRID),
    "random": tt.samplers.RandomSampler,
    "TPE": tt.samplers.TPESampler,
    "GP (EI)": tt.samplers.GPSampler(n_startup_trials=10),
    "GP (hedge)": tt.samplers.GPSampler(n_startup_trials=10, acquisition="hedge"),
    "forest": tt.samplers.ForestSampler,
    "boosted trees": tt.samplers.BoostingSampler,
    "CMA-ES": tt.samplers.CmaEsSampler,
    "default": tt.samplers.AutoSampler,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("csv", nargs="?")
    parser.add_argument("--rows", type=int, help="tune on only this many, and test on the rest")
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=200, help="the most rounds of boosting")
    parser.add_argument("--n-jobs", type=int)
    parser.add_argument("--storage")
    parser.add_argument("--plot", help="write the curves to this page")
    args = parser.parse_args()

    table = pd.read_csv(args.csv) if args.csv else load_wine(as_frame=True).frame
    x, (y, classes) = table.iloc[:, :-1].to_numpy(float), pd.factorize(table.iloc[:, -1])
    x, x_test, y, y_test = train_test_split(x, y, train_size=args.rows or 0.7, stratify=y, random_state=0)
    fixed = {"objective": "multiclass", "num_class": len(classes), "num_threads": 1, "verbose": -1}

    def cross_validate(trial: tt.Trial) -> float:
        stopping = [lightgbm.early_stopping(10, verbose=False)]
        folds = lightgbm.cv(trial.params | fixed, lightgbm.Dataset(x, y), args.rounds, nfold=3, callbacks=stopping)
        losses = folds["valid multi_logloss-mean"]
        trial.set_user_attr("rounds", len(losses))
        return min(losses)

    def test_loss(best: tt.trial.FrozenTrial) -> float:
        model = lightgbm.train(best.params | fixed, lightgbm.Dataset(x, y), best.user_attrs["rounds"])
        return log_loss(y_test, model.predict(x_test), labels=range(len(classes)))

    result = tt.compare(
        cross_validate,
        SAMPLERS,
        args.seeds,
        args.trials,
        space=SPACE,
        held_out=test_loss,
        baseline=cross_validate,  # its trial has no parameters, so LightGBM keeps its defaults
        n_jobs=args.n_jobs,
        storage=args.storage,
    )
    by_trial = pd.DataFrame({name: pd.Series(curve.mean, curve.x) for name, curve in result.best_by_trial().items()})
    print("Mean best loss by trial", by_trial.iloc[::-5][::-1].round(4).to_string(), sep="\n", end="\n\n")
    print(result.dataframe().sort_values(["sampler", "seed"]).round(4).to_string(index=False), result, sep="\n\n")
    if args.plot:
        tt.visualization.plot_comparison(result).write_html(args.plot)


if __name__ == "__main__":
    main()
