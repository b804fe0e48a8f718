import importlib
import importlib.util
from collections import Counter

import numpy as np
from conftest import require
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.datasets import make_classification

X, Y = make_classification(90, 8, n_informative=5, n_classes=3, flip_y=0.1, random_state=0)
CALLS = Counter()
PLAN = {}


def library(name):
    require(importlib.util.find_spec(name), name)
    return importlib.import_module(name)


class Counted(TransformerMixin, BaseEstimator):
    """Counts its fits, and refuses rows that another fit has marked."""

    def __init__(self, name="first", power=1):
        self.name, self.power = name, power

    def fit(self, x, y=None):
        CALLS[self.name] += 1
        self.mean_ = x.mean(axis=0)
        return self

    def transform(self, x):
        return (x - self.mean_) ** self.power


class Scripted(ClassifierMixin, BaseEstimator):
    """Scores best at a = 3, with a strong effect of the fold. `PLAN` can interrupt it."""

    def __init__(self, a=0.0, fails_above=np.inf):
        self.a, self.fails_above = a, fails_above

    def fit(self, x, y):
        CALLS["scripted"] += 1
        if CALLS["scripted"] == PLAN.get("interrupt"):
            raise KeyboardInterrupt
        if self.a > self.fails_above:
            raise ArithmeticError("a is too large")
        self.classes_ = np.unique(y)
        return self

    def score(self, x, y):
        return x.mean() - (self.a - 3) ** 2


def assert_same_results(ours, theirs, ranks=True):
    assert set(ours.cv_results_) == set(theirs.cv_results_)
    for name, expected in theirs.cv_results_.items():
        found = ours.cv_results_[name]
        if name.startswith("param"):
            assert repr(list(found)) == repr(list(expected)), name
        elif not name.endswith("_time") and (ranks or not name.startswith("rank")):
            np.testing.assert_array_equal(found, expected, err_msg=name)
    assert getattr(ours, "best_index_", None) == getattr(theirs, "best_index_", None)
