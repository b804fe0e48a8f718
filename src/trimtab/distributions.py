"""The kinds of parameter, under the names that Optuna gives them."""

from trimtab.space import Categorical as CategoricalDistribution
from trimtab.space import Distribution as BaseDistribution
from trimtab.space import Float as FloatDistribution
from trimtab.space import Int as IntDistribution

__all__ = ["BaseDistribution", "CategoricalDistribution", "FloatDistribution", "IntDistribution"]
