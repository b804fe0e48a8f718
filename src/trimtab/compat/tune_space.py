"""Ray Tune's nested configurations, as flat spaces."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from ray.tune.search import sample
from ray.tune.search.variant_generator import assign_value, parse_spec_vars

from trimtab.space import Categorical, Distribution, Float, Int, Space
from trimtab.space.declare import as_distribution, naming
from trimtab.space.quantiles import Quantiles

_Path = tuple[Any, ...]
_LEVELS = 1000


def leaves(nested: Any, path: _Path = ()) -> Iterator[tuple[str, Any]]:
    """Every entry at any depth, with its keys joined by slashes."""
    if type(nested) in (list, tuple):
        nested = dict(enumerate(nested))
    for key, value in nested.items() if isinstance(nested, Mapping) else ():
        yield _name((*path, key)), value
        yield from leaves(value, (*path, key))


class TuneSpace:
    """A nested Tune configuration, as a flat space and back."""

    def __init__(self, template: Mapping[str, Any]) -> None:
        self._template = dict(template)
        self._computed: list[tuple[_Path, Any]] = []
        _, domains, grids = parse_spec_vars(self._template)
        if grids:
            raise ValueError(f"Parameter {_name(grids[0][0])!r}: a searcher cannot use grid_search. Use tune.choice")
        declared = {name: value for name, value in template.items() if isinstance(value, Distribution)}
        self._paths: dict[str, _Path] = {name: (name,) for name in declared}
        for path, domain in domains:
            if domain.is_function():
                self._computed.append((path, domain))
                continue
            with naming(_name(path)):
                declared[_name(path)] = _converted(domain)
            self._paths[_name(path)] = path
        if not declared:
            raise ValueError("The space has nothing to search. Give it domains, such as tune.uniform(0, 1)")
        self.space = Space(declared)

    def filled(self, params: Mapping[str, Any]) -> dict[str, Any]:
        config = _copy_of_containers(self._template)
        for name, path in self._paths.items():
            if name in params:
                assign_value(config, path, params[name])
            else:
                del config[name]  # one of ours, whose when= does not hold
        for path, function in self._computed:
            assign_value(config, path, function.sample(config))
        return config

    def params(self, config: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in leaves(config) if name in self._paths}


def _copy_of_containers(value: Any) -> Any:
    """Constants may be large, or refer to things that cannot be copied."""
    if isinstance(value, dict):
        return {key: _copy_of_containers(item) for key, item in value.items()}
    return type(value)(map(_copy_of_containers, value)) if type(value) in (list, tuple) else value


def _name(path: _Path) -> str:
    return "/".join(map(str, path))


def _converted(domain: Any) -> Distribution:
    if isinstance(domain, sample.Categorical):
        if any(parse_spec_vars({"choices": domain.categories})[1:]):
            raise ValueError("a choice cannot hold further domains. Use trimtab's, with when=")
        return Categorical(domain.categories)
    if not isinstance(domain, sample.Float | sample.Integer):
        raise ValueError(f"{type(domain).__name__} is not one of Tune's own domains")
    sampler, q = domain.get_sampler(), None
    if isinstance(sampler, sample.Quantized):
        sampler, q = sampler.sampler, sampler.q
    log = isinstance(sampler, sample.LogUniform)
    if isinstance(sampler, sample.Normal):
        from scipy.stats import norm

        spread = as_distribution(norm(sampler.mean, sampler.sd))
        return spread if q is None else _rounded(spread, float(q))
    if isinstance(domain, sample.Float):
        if log and q is not None:
            return _rounded(Float(domain.lower, domain.upper, log=True), float(q))
        return Float(domain.lower, domain.upper, log=log, step=q)
    if q in (None, 1):
        return Int(domain.lower, domain.upper - 1, log=log)  # Tune includes the upper bound only with a step
    low, high = math.ceil(domain.lower / q) * q, domain.upper // q * q
    return _rounded(Float(low, high, log=True), q) if log else Int(low, high, step=q)


def _rounded(spread: Distribution, q: float) -> Distribution:
    """Multiples of `q`, with the odds of `spread`."""
    multiples = (round(float(spread.at(level / _LEVELS)) / q) for level in range(_LEVELS + 1))
    return Quantiles([type(q)(multiple * Decimal(repr(q))) for multiple in multiples], discrete=True)
