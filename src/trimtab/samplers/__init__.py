"""Search methods. Each reads the history and proposes a point."""

from trimtab.samplers.base import Context, Exhausted, Proposal, Sampler
from trimtab.samplers.bayesian import AutoSampler, BoostingSampler, ForestSampler, GPSampler
from trimtab.samplers.cma_es import CmaEsSampler
from trimtab.samplers.genetic import GeneticSampler, NSGAIISampler
from trimtab.samplers.gradient import GradientSampler
from trimtab.samplers.grid import BruteForceSampler, GridSampler
from trimtab.samplers.partial_fixed import PartialFixedSampler
from trimtab.samplers.qmc import QMCSampler
from trimtab.samplers.random import RandomSampler
from trimtab.samplers.swarm import PSOSampler
from trimtab.samplers.tpe import TPESampler

__all__ = [
    "AutoSampler",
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
]
