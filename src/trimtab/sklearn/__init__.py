"""Search estimators for scikit-learn, which share work between candidates and keep their results in a study."""

from trimtab.sklearn.bayes import BayesSearchCV
from trimtab.sklearn.ensemble import Ensemble
from trimtab.sklearn.halving import HalvingGridSearchCV, HalvingRandomSearchCV
from trimtab.sklearn.listed import GridSearchCV, RandomizedSearchCV
from trimtab.sklearn.presets import preset
from trimtab.sklearn.search import SearchCV

__all__ = [
    "BayesSearchCV",
    "Ensemble",
    "GridSearchCV",
    "HalvingGridSearchCV",
    "HalvingRandomSearchCV",
    "RandomizedSearchCV",
    "SearchCV",
    "preset",
]
