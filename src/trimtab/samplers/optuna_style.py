"""What lets the built-in samplers stand in for Optuna's: its further arguments, and its methods."""

import functools
import math
from typing import Any

from trimtab.history import FrozenTrial, TrialState
from trimtab.history.records import user_values
from trimtab.history.replica import history_of
from trimtab.logging import warn_ignored
from trimtab.samplers.base import Context
from trimtab.samplers.stepwise import shared_distributions
from trimtab.seeds import keyed_rng
from trimtab.space import Distribution, Space

_ONE_METHOD = dict.fromkeys(["independent_sampler", "warn_independent_sampling"], "one method covers every parameter")
_STRATEGIES = ("after_trial_strategy", "child_generation_strategy", "elite_population_selection_strategy")
_IGNORED = {
    "BruteForceSampler": {"avoid_premature_stop": "the search never stops while a running trial could show more"},
    "CmaEsSampler": {
        **_ONE_METHOD,
        "with_margin": "integers and choices always get a margin",
        "source_trials": "use create_study(warm_start=...)",
        **dict.fromkeys(["consider_pruned_trials", "lr_adapt", "use_separable_cma"], ""),
    },
    "GPSampler": {**_ONE_METHOD, "deterministic_objective": "the noise is estimated"},
    "NSGAIISampler": dict.fromkeys(
        ["crossover", "mutation", *_STRATEGIES],
        "the operators are fixed. Optuna's own sampler can be passed to create_study",
    ),
    "QMCSampler": {
        "warn_asynchronous_seeding": "all workers share the study's seed",
        "warn_independent_sampling": "the sequence covers every parameter",
    },
    "TPESampler": {
        "group": "each branch is always modelled as a whole",
        "warn_independent_sampling": "one method covers every parameter",
        **dict.fromkeys(["consider_prior", "consider_magic_clip", "consider_endpoints"], ""),
    },
}


class _Methods:
    """A custom sampler may hand parameters on to a built-in one, or derive from it."""

    def infer_relative_search_space(self, study: Any, trial: FrozenTrial) -> dict[str, Distribution]:
        history_of(study)
        shared = shared_distributions(study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,)))
        return {name: distribution for name, distribution in shared.items() if not distribution.single()}

    def sample_relative(self, study: Any, trial: FrozenTrial, search_space: dict[str, Distribution]) -> dict[str, Any]:
        return _sample(self, study, trial, search_space) if search_space else {}

    def sample_independent(self, study: Any, trial: FrozenTrial, param_name: str, param_distribution: Any) -> Any:
        return _sample(self, study, trial, {param_name: param_distribution})[param_name]

    def before_trial(self, study: Any, trial: FrozenTrial) -> None:
        pass

    def after_trial(self, study: Any, trial: FrozenTrial, state: TrialState, values: Any) -> None:
        pass

    def reseed_rng(self) -> None:
        pass


_METHODS = {name: method for name, method in vars(_Methods).items() if callable(method)}


@functools.lru_cache(maxsize=1024)
def _space(entries: tuple[tuple[str, Distribution], ...]) -> Space:
    return Space(dict(entries))  # the same object each time, as samplers key their caches by it


def _sample(sampler: Any, study: Any, trial: FrozenTrial, distributions: dict[str, Distribution]) -> dict[str, Any]:
    history = history_of(study)
    seed = history.settings["seed"] if sampler.seed is None else sampler.seed
    context = Context(trial.number, seed, keyed_rng(seed, trial.number, *distributions), {}, lambda point: True)
    point = sampler.sample(_space(tuple(distributions.items())), history, context).point
    return user_values(point, {label: o for d in distributions.values() for label, o in d.objects.items()})


def stand_in_for_optuna(kind: type[Any]) -> None:
    """Kept out of the classes, so that their signatures list only what has an effect."""
    for name, method in _METHODS.items():
        setattr(kind, name, method)
    if not (ignored := _IGNORED.get(kind.__name__)):
        return
    construct = kind.__init__

    @functools.wraps(construct)
    def lenient(self: Any, *arguments: Any, **keywords: Any) -> None:
        for name in [name for name in keywords if name in ignored]:
            if keywords.pop(name) is not getattr(kind, name, None):
                warn_ignored(kind.__name__, name, ignored[name])
        construct(self, *arguments, **keywords)

    kind.__init__ = lenient


def hyperopt_parameters() -> dict[str, Any]:
    """Arguments with which `TPESampler` is nearest to Hyperopt's TPE."""
    return {"n_startup_trials": 20, "n_ei_candidates": 24, "multivariate": False, "gamma": _hyperopts_gamma}


def _hyperopts_gamma(trials: int) -> int:
    return min(math.ceil(math.sqrt(trials) / 4), 25)


def overrides_optunas_methods(sampler: Any) -> bool:
    """Whether a class derived from a built-in sampler expects to be called as Optuna would call it."""
    inherited = {getattr(base, "sample_independent", None) for base in type(sampler).__mro__}
    return _Methods.sample_independent in inherited and any(
        getattr(type(sampler), name) is not method for name, method in _METHODS.items()
    )
