"""Tunes TF-IDF and a random forest by grid, random, halving and Bayesian search, and with `SearchCV`.

    python examples/text_pipeline.py [reviews.csv] [--rows 2000] [--trees 90] [--n-jobs 4]

The CSV file has a header, a column named "text", and the class in the last. Without one it makes up some reviews.
"""

import argparse
import csv
import time

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline

from trimtab.sklearn import (
    BayesSearchCV,
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
    SearchCV,
)


def read_reviews(path: str) -> tuple[list[str], list[str]]:
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return [row[header.index("text")] for row in rows], [row[-1] for row in rows]


def made_up_reviews(count: int = 600) -> tuple[list[str], list[str]]:
    rng, filler = np.random.default_rng(0), [f"word{number}" for number in range(300)]
    moods = {"good": ["lovely", "soft", "fits", "fine"], "bad": ["itchy", "torn", "returned", "fine"]}
    labels = rng.choice(list(moods), count).tolist()
    return [" ".join([*rng.choice(filler, 12), *rng.choice(moods[label], 2)]) for label in labels], labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("csv", nargs="?")
    parser.add_argument("--rows", type=int, help="tune on only this many, and test on the rest")
    parser.add_argument("--trees", type=int, default=90, help="the largest forest")
    parser.add_argument("--trials", type=int, default=9)
    parser.add_argument("--n-jobs", type=int)
    args = parser.parse_args()

    texts, labels = read_reviews(args.csv) if args.csv else made_up_reviews()
    x, x_test, y, y_test = train_test_split(texts, labels, train_size=args.rows or 0.7, stratify=labels, random_state=0)
    model = Pipeline([("words", TfidfVectorizer()), ("forest", RandomForestClassifier(args.trees, random_state=0))])
    space = {"words__ngram_range": [(1, 1), (1, 2)], "forest__min_samples_leaf": [1, 3, 9]}
    vocabulary = {"words__max_features": [300, 2700]}
    trees = {"forest__n_estimators": [args.trees // 3, 2 * args.trees // 3, args.trees]}
    whole = space | vocabulary | trees

    common = {"cv": 3, "n_jobs": args.n_jobs, "verbose": 1}
    seeded = {"random_state": 0, **common}
    by_trees = {"resource": "forest__n_estimators", "max_resources": args.trees}
    by_vocabulary = {"resource": "words__max_features", "min_resources": 675, "max_resources": 2700, "factor": 2}
    searches = {
        "grid": GridSearchCV(model, whole, **common),
        "random": RandomizedSearchCV(model, whole, n_iter=args.trials, **seeded),
        "halving grid, by trees": HalvingGridSearchCV(model, space | vocabulary, **by_trees, **seeded),
        "halving grid, by vocabulary": HalvingGridSearchCV(model, space, **by_vocabulary, **seeded),
        "halving random, by rows": HalvingRandomSearchCV(
            model, whole, n_candidates=args.trials, min_resources=len(x) // 3, aggressive_elimination=True, **seeded
        ),
        "Bayesian": BayesSearchCV(model, whole, n_iter=args.trials, **seeded),
        "SearchCV": SearchCV(model, whole, n_trials=args.trials, **seeded),
    }
    for name, search in searches.items():
        began = time.perf_counter()
        search.fit(x, y)
        seconds, rows = time.perf_counter() - began, len(search.cv_results_["params"])
        print(
            f"{name:28} {rows:3} results in {seconds:5.1f} s, cross-validated {search.best_score_:.3f}, "
            f"held out {search.best_estimator_.score(x_test, y_test):.3f}, {search.best_params_}"
        )


if __name__ == "__main__":
    main()
