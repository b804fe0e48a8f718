"""The kinds of parameter, under the names that Optuna gives them."""

import json

from trimtab.space import Categorical as CategoricalDistribution
from trimtab.space import Distribution as BaseDistribution
from trimtab.space import Float as FloatDistribution
from trimtab.space import Int as IntDistribution

__all__ = [
    "BaseDistribution",
    "CategoricalChoiceType",
    "CategoricalDistribution",
    "DiscreteUniformDistribution",
    "FloatDistribution",
    "IntDistribution",
    "IntLogUniformDistribution",
    "IntUniformDistribution",
    "LogUniformDistribution",
    "UniformDistribution",
    "check_distribution_compatibility",
    "distribution_to_json",
    "json_to_distribution",
]

CategoricalChoiceType = bool | int | float | str | None


def UniformDistribution(low: float, high: float) -> FloatDistribution:
    """An older spelling of ``Float(low, high)``."""
    return FloatDistribution(low, high)


def LogUniformDistribution(low: float, high: float) -> FloatDistribution:
    """An older spelling of ``Float(low, high, log=True)``."""
    return FloatDistribution(low, high, log=True)


def DiscreteUniformDistribution(low: float, high: float, q: float) -> FloatDistribution:
    """An older spelling of ``Float(low, high, step=q)``."""
    return FloatDistribution(low, high, step=q)


def IntUniformDistribution(low: int, high: int, step: int = 1) -> IntDistribution:
    """An older spelling of ``Int(low, high, step=step)``."""
    return IntDistribution(low, high, step=step)


def IntLogUniformDistribution(low: int, high: int, step: int = 1) -> IntDistribution:
    """An older spelling of ``Int(low, high, log=True)``."""
    return IntDistribution(low, high, log=True, step=step)


def distribution_to_json(dist: BaseDistribution) -> str:
    """The distribution as JSON text in Optuna's format.

    >>> json_to_distribution(distribution_to_json(IntDistribution(1, 64, log=True)))
    Int(1, 64, log=True)
    """
    if isinstance(dist, CategoricalDistribution):
        return json.dumps({"name": "CategoricalDistribution", "attributes": {"choices": dist.choices}})
    if not isinstance(dist, FloatDistribution | IntDistribution):
        raise TypeError(f"Optuna's format cannot hold {dist!r}")
    attributes = {name: getattr(dist, name) for name in ("low", "high", "log", "step")}
    return json.dumps({"name": f"{type(dist).__name__}Distribution", "attributes": attributes})


def json_to_distribution(json_str: str) -> BaseDistribution:
    """Reads both of Optuna's formats: that with ``name`` and ``attributes``, and the short one with ``type``."""
    described = json.loads(json_str)
    if "name" in described:
        name, attributes = described["name"], described["attributes"]
    else:
        name = f"{described.pop('type').capitalize()}Distribution"
        attributes = {key: value for key, value in described.items() if value is not None}
    if name not in __all__ or name == "BaseDistribution" or not name.endswith("Distribution"):
        raise ValueError(f"There is no distribution named {name!r}")
    return globals()[name](**attributes)


def check_distribution_compatibility(dist_old: BaseDistribution, dist_new: BaseDistribution) -> None:
    """Raises ValueError where Optuna would refuse the change. A trimtab study accepts any."""
    if isinstance(dist_old, CategoricalDistribution) or type(dist_old) is not type(dist_new):
        if dist_old != dist_new:
            raise ValueError(f"{dist_old!r} and {dist_new!r} differ in their kind or their choices")
    elif getattr(dist_old, "log", None) != getattr(dist_new, "log", None):
        raise ValueError(f"{dist_old!r} and {dist_new!r} differ in their scale")
