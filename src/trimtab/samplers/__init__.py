"""Search methods. Each reads the history and proposes a point."""

from typing import TYPE_CHECKING

from trimtab.exceptions import left_out
from trimtab.samplers import nsgaii
from trimtab.samplers.base import Context, Exhausted, Proposal, Sampler
from trimtab.samplers.bayesian import AutoSampler, BoostingSampler, ForestSampler, GPSampler
from trimtab.samplers.cma_es import CmaEsSampler
from trimtab.samplers.genetic import GeneticSampler, NSGAIISampler
from trimtab.samplers.gradient import GradientSampler
from trimtab.samplers.grid import BruteForceSampler, GridSampler
from trimtab.samplers.optuna_style import hyperopt_parameters, stand_in_for_optuna
from trimtab.samplers.partial_fixed import PartialFixedSampler
from trimtab.samplers.qmc import QMCSampler
from trimtab.samplers.random import RandomSampler
from trimtab.samplers.stepwise import BaseSampler
from trimtab.samplers.swarm import PSOSampler
from trimtab.samplers.tpe import TPESampler

__all__ = [
    "AutoSampler",
    "BaseSampler",
    "BoostingSampler",
    "BruteForceSampler",
    "CmaEsSampler",
    "Context",
    "Exhausted",
    "ForestSampler",
    "GPSampler",
    "GeneticSampler",
    "GradientSampler",
    "GridSampler",
    "NSGAIISampler",
    "PSOSampler",
    "PartialFixedSampler",
    "Proposal",
    "QMCSampler",
    "RandomSampler",
    "Sampler",
    "TPESampler",
    "nsgaii",
]

for _kind in (
    BruteForceSampler,
    CmaEsSampler,
    GPSampler,
    GridSampler,
    NSGAIISampler,
    QMCSampler,
    RandomSampler,
    TPESampler,
):
    stand_in_for_optuna(_kind)

if not TYPE_CHECKING:
    TPESampler.hyperopt_parameters = staticmethod(hyperopt_parameters)
    __getattr__ = left_out(
        __name__,
        {
            "BaseGASampler": "Derive from Optuna's own: create_study takes its samplers as they are.",
            "MOTPESampler": "Use TPESampler, which handles several objectives.",
            "NSGAIIISampler": "Use the default sampler or NSGAIISampler, or pass Optuna's own to create_study.",
            "IntersectionSearchSpace": "It is in trimtab.search_space.",
            "intersection_search_space": "It is in trimtab.search_space.",
        },
    )
