"""Distributions, values and the keys of system attributes, between trimtab and Optuna."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import optuna

from trimtab.history.records import listed_constraints
from trimtab.space import Categorical, Distribution, Float, Int
from trimtab.space.labels import value_of

EXTRAS = "trimtab"
"""The system attribute, of a trial or a study, with what Optuna has no other place for."""
ROUNDS = "trimtab:rounds"
METRIC_NAMES = "study:metric_names"
CONSTRAINTS = "constraints"


def our_distribution(theirs: Any) -> Distribution:
    if isinstance(theirs, optuna.distributions.CategoricalDistribution):
        return Categorical(theirs.choices)
    is_int = isinstance(theirs, optuna.distributions.IntDistribution)
    return _range(Int if is_int else Float, theirs.low, theirs.high, theirs.log, theirs.step)


@lru_cache(maxsize=4096)
def _range(kind: type[Float | Int], *arguments: Any) -> Distribution:
    return kind(*arguments)


@lru_cache(maxsize=4096)
def their_distribution(ours: Distribution) -> Any:
    """The nearest that Optuna has. A choice that is an object becomes its label."""
    if isinstance(ours, Categorical):
        return their_choices(map(value_of, ours.labels))
    kinds = optuna.distributions
    with warnings.catch_warnings(action="ignore"):  # of steps that do not divide a range
        if isinstance(ours, Float | Int):
            kind = kinds.IntDistribution if isinstance(ours, Int) else kinds.FloatDistribution
            return kind(ours.low, ours.high, log=ours.log, step=ours.step)
        if isinstance(ours.size, int):
            return their_choices(ours.cells())
        return kinds.FloatDistribution(ours.at(0), ours.at(1))


def their_choices(choices: Iterable[Any]) -> Any:
    with warnings.catch_warnings(action="ignore"):  # of choices other than numbers and strings
        return optuna.distributions.CategoricalDistribution(list(choices))


def our_constraints(system_attrs: Mapping[str, Any]) -> dict[str, float]:
    """Optuna keeps those of a ``constraints_func`` as one list, and those of ``set_constraint`` a key each."""
    prefix = f"{CONSTRAINTS}:"
    named = {key.removeprefix(prefix): value for key, value in system_attrs.items() if key.startswith(prefix)}
    return listed_constraints(system_attrs) | named


def with_constraints(system_attrs: Mapping[str, Any], constraints: Mapping[str, float]) -> dict[str, Any]:
    listed = listed_constraints(system_attrs)
    kept = {key: value for key, value in system_attrs.items() if not key.startswith(f"{CONSTRAINTS}:")}
    return kept | {f"{CONSTRAINTS}:{name}": value for name, value in constraints.items() if name not in listed}


@contextlib.contextmanager
def optuna_quietened() -> Iterator[None]:
    """Or it announces each study that it makes."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
